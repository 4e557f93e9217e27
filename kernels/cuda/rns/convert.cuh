// The two conversions of a step, each with the channel arithmetic that follows it.
//
// A conversion is linear, so each chunk of the source is converted alone and the results are added. Only the
// estimate is not linear: each chunk subtracts its whole part, and passes the fraction on to the next. The
// parts so add up to exactly the estimate of kernels/rns/tables.hpp.
#pragma once

#include <cstdint>

#include "kernels/cuda/rns/panels.cuh"
#include "kernels/cuda/rns/products.cuh"

namespace pqrsa::kernels::cuda::residues {

/// The multiples of W or V to subtract from a lane's four numbers.
class Estimates {
 public:
  PQRSA_DEVICE explicit Estimates(Side from) {
    const Word rounding = from == kW ? 0 : Word{1} << (kWordBits - 1);
#pragma unroll
    for (unsigned i = 0; i < kLaneNumbers; ++i) fractions_[i] = rounding;
  }

  /// Takes a chunk's sums for the last strip. This is a warp operation.
  PQRSA_DEVICE void update(const StripSums& sums) {
    // Of the four lanes that share a number, the last has the last channel, in words 2 and 3 of its quads.
    constexpr unsigned kLanes = 4;
#pragma unroll
    for (unsigned i = 0; i < kLaneNumbers; ++i) {
      const std::uint64_t total = sums.joined(i / 2, 2 + i % 2) + fractions_[i];
      fractions_[i] = static_cast<Word>(total);
      wholes_[i] = shuffle(static_cast<Word>(total >> kWordBits), kLanes - 1, kLanes);
    }
  }

  /// That of the latest chunk, for a word of a quad.
  PQRSA_DEVICE Word operator()(unsigned tile, unsigned word) const { return wholes_[tile * 2 + word % 2]; }

 private:
  static constexpr unsigned kLaneNumbers = 2 * kGroupTiles;
  Word wholes_[kLaneNumbers] = {};
  Word fractions_[kLaneNumbers];
};

/// From W, turns q in W and x in V into r in V. From V, copies r to W, and if `goes_on`, turns that into the
/// q of the next step. `factor` belongs to the step whose channel products are done here.
///
/// Every thread of the block calls this. On the chip, `source` already holds q, and is left holding r in V.
template <Side From, bool OnChip>
PQRSA_DEVICE void convert(const Group<OnChip>& group, Chunk& source, Panels& panels, const Factor& factor,
                          bool goes_on = true) {
  constexpr Side kTo = From == kW ? kV : kW;
  const Layout& layout = group.layout();
  Quad* const target = group.accumulator(kTo);
  Estimates estimates(From);

  const auto finish_strip = [&](unsigned chunk, unsigned strip, const StripSums& sums,
                                const Channels<kTo, OnChip>& channels) {
    if (strip == layout.strips - 1) estimates.update(sums);
    const ColumnPair columns = group.columns(kTo, strip);
    Strip value = Strip::of([&](unsigned tile, unsigned word) {
      const Column& column = columns[word];
      const std::uint64_t correction = std::uint64_t{estimates(tile, word)} * column.correction;
      return column.reduced(column.divided(sums.joined(tile, word) + correction));
    });
    if constexpr (kTo == kV) {
      value = channels.result(columns, Strip::load(target, strip), factor, value, chunk == 0);
    } else {
      if (chunk > 0) {
        const Strip earlier = Strip::load(target, strip);
        value = Strip::of([&](unsigned tile, unsigned word) {
          return columns[word].reduced(value(tile, word) + earlier(tile, word));
        });
      }
      if (goes_on && chunk == layout.chunks - 1) value = channels.quotient(columns, value, factor);
    }
    value.store(target, strip);
  };

#pragma unroll 1
  for (unsigned chunk = 0; chunk < layout.chunks; ++chunk) {
    if (group.exists() && !(OnChip && From == kW)) {
      source.load(group.accumulator(From) + chunk * layout.chunk_strips * kStripQuads);
    }
    // The last strip goes first, since the others need its estimates.
#pragma unroll 1
    for (unsigned strip = layout.strips; strip-- > 0;) {
      const Channels<kTo, OnChip> channels(group, strip);
      StripSums sums;
      if (group.exists()) source.multiply_add(sums, panels.current());
      // The halves of the block meet half a turn apart, so one has the tensor cores while the other has the
      // integer units.
      if (group.in_second_half()) panels.advance();
      if (group.exists()) finish_strip(chunk, strip, sums, channels);
      if (!group.in_second_half()) panels.advance();
    }
  }
}

}  // namespace pqrsa::kernels::cuda::residues
