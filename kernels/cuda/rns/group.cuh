// Where a warp finds its group of numbers. A lane reads and writes only its own quads, so no barrier guards
// them.
#pragma once

#include "kernels/cuda/rns/strip.cuh"

namespace pqrsa::kernels::cuda::residues {

/// What a step needs of a channel. Its modulus m is below 2^31, so a word can hold any value below 2m.
struct alignas(kColumnBytes) Column {
  Word modulus;
  Word negated_inverse;  ///< -1 / m mod 2^32
  Word radix;            ///< 2^32 mod m, which stands for 1.
  Word correction;       ///< Of the conversion into this channel.

  static PQRSA_DEVICE Column of(const rns::Channel& channel, Word correction) {
    return {channel.modulus, 0 - channel.inverse, channel.radix, correction};
  }

  /// A word below 2m that is value / 2^32 modulo m, for a value below m 2^32, such as 2 m^2.
  [[nodiscard]] PQRSA_DEVICE Word divided(std::uint64_t value) const {
    const Word quotient = static_cast<Word>(value) * negated_inverse;
    return static_cast<Word>((value + std::uint64_t{quotient} * modulus) >> kWordBits);
  }

  /// Takes a word below 2m to below m.
  [[nodiscard]] PQRSA_DEVICE Word reduced(Word value) const { return minimum(value, value - modulus); }
};
static_assert(sizeof(Column) == kColumnBytes);

/// The two channels that a lane has in one strip.
struct ColumnPair {
  Column columns[2];

  /// That of a word of a quad.
  PQRSA_DEVICE const Column& operator[](unsigned word) const { return columns[word / 2]; }
};

/// Pointers are to this lane's first quad.
template <bool OnChip>
class Group {
 public:
  /// Every thread of the block calls this. The Columns may be read after the next barrier.
  /// `layout` is that of the wave, with constants wherever the kernel knows them.
  PQRSA_DEVICE Group(const Wave& wave, const Layout& layout) : wave_(wave), layout_(layout) {
    const unsigned channels = layout.strips * kStripChannels;
#pragma unroll 1
    for (unsigned i = thread_index(); i < channels; i += block_threads()) {
      const unsigned correction = layout.corrections_offset() + i;
      all_columns()[i] = Column::of(wave.tables.channels[kW][i], wave.matrices[kV][correction]);
      all_columns()[channels + i] = Column::of(wave.tables.channels[kV][i], wave.matrices[kW][correction]);
    }
  }

  [[nodiscard]] PQRSA_DEVICE const Layout& layout() const { return layout_; }
  [[nodiscard]] PQRSA_DEVICE bool folded() const { return wave_.folded; }
  /// A warp that has no group only helps to fetch the panels.
  [[nodiscard]] PQRSA_DEVICE bool exists() const { return index_ < wave_.groups; }
  /// Each of a multiprocessor's four schedulers has one warp from each half of the block.
  [[nodiscard]] PQRSA_DEVICE bool in_second_half() const { return warp_ >= kBlockWarps / 2; }

  /// The strip that has value(place in the wave) in every word of each number. This is a warp operation.
  template <class Value>
  [[nodiscard]] PQRSA_DEVICE Strip by_number(Value value) const {
    static_assert(kGroupNumbers == kWarpLanes);
    const Word own = value(number_in(wave_, index_, lane_index()));
    const auto from = [&](unsigned tile, unsigned word) {
      return shuffle(own, number_at(lane_index(), tile, word));
    };
    const Word values[kGroupTiles][2] = {{from(0, 0), from(0, 1)}, {from(1, 0), from(1, 1)}};
    return Strip::of([&](unsigned tile, unsigned word) { return values[tile][word % 2]; });
  }

  [[nodiscard]] PQRSA_DEVICE ColumnPair columns(Side side, unsigned strip) const {
    const Column* pair =
        all_columns() + (side * layout().strips + strip) * kStripChannels + channel_at(lane_index(), 0);
    return {{pair[0], pair[1]}};
  }

  /// The accumulator in the workspace.
  [[nodiscard]] PQRSA_DEVICE Quad* home(Side side) const { return accumulators(wave_) + offset(side); }
  [[nodiscard]] PQRSA_DEVICE Quad* slot(unsigned index, Side side) const {
    return slots(wave_, index) + offset(side);
  }

  /// The accumulator during a launch. On the chip both sides have one place, and take turns in it. W
  /// starts one tile later than V, for Chunk::exchange.
  [[nodiscard]] PQRSA_DEVICE Quad* accumulator(Side side) const {
    if constexpr (!OnChip) return home(side);
    Column* const end = all_columns() + 2 * layout().strips * kStripChannels;
    return reinterpret_cast<Quad*>(end) +
           (warp_ * chip_quads(layout()) + (side == kW ? kTileQuads : 0) + lane_index());
  }

 private:
  [[nodiscard]] PQRSA_DEVICE Column* all_columns() const {
    return reinterpret_cast<Column*>(shared_memory<Quad>() + 2 * layout().panel_quads());
  }
  [[nodiscard]] PQRSA_DEVICE unsigned offset(Side side) const {
    return (2 * index_ + side) * layout().side_quads() + lane_index();
  }

  const Wave& wave_;
  Layout layout_;
  /// The shuffle tells the compiler that all lanes agree, so that it treats branches on this as uniform.
  unsigned warp_ = shuffle(warp_index(), 0);
  /// Groups are dealt to the blocks in turn, so that a small wave is spread evenly.
  unsigned index_ = static_cast<unsigned>(warp_ * grid_blocks() + block_index());
};

}  // namespace pqrsa::kernels::cuda::residues
