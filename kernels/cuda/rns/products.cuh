// The arithmetic of a step that goes channel by channel, and the choice of its second factor.
#pragma once

#include "kernels/cuda/rns/group.cuh"

namespace pqrsa::kernels::cuda::residues {

/// Copies each number's entry of the table to kFactorSlot. The digits are secret, so it reads every entry.
template <bool OnChip>
PQRSA_DEVICE void look_up(const Group<OnChip>& group, const Strip& digits) {
  // The strips of V follow those of W.
#pragma unroll 1
  for (unsigned strip = 0; strip < 2 * group.layout().strips; ++strip) {
    Strip chosen{};
#pragma unroll 4
    for (unsigned entry = 0; entry < 1U << kWindowBits; ++entry) {
      const Strip offered = Strip::load(group.slot(rns::kTableSlot + entry, kW), strip);
      chosen = Strip::of([&](unsigned tile, unsigned word) {
        return chosen(tile, word) | (offered(tile, word) & rns::mask_if<Word>(digits(tile, word) == entry));
      });
    }
    chosen.store(group.slot(rns::kFactorSlot, kW), strip);
  }
}

/// The second factor y of a step: a slot, or else x itself, doubled in the words where `doubling` is 1.
struct Factor {
  bool squares;
  unsigned slot;
  Strip doubling;
};

/// The arithmetic in one strip of one base.
template <Side In, bool OnChip>
class Channels {
 public:
  /// This starts to fetch -1 / N or N, so that work which follows hides the latency.
  PQRSA_DEVICE Channels(const Group<OnChip>& group, unsigned strip) : group_(group), strip_(strip) {
    if (group.exists() && !group.folded()) moduli_ = Strip::load(group.slot(rns::kModulusSlot, In), strip);
  }

  /// In W: q = -x y / N, or x y if the matrix will do the rest. Its words are below 2m, which is enough for
  /// a conversion.
  [[nodiscard]] PQRSA_DEVICE Strip quotient(const ColumnPair& columns, const Strip& x,
                                            const Factor& factor) const {
    const auto times = [&](const Strip& left, const Strip& right) {
      return Strip::of([&](unsigned tile, unsigned word) {
        return columns[word].divided(std::uint64_t{left(tile, word)} * right(tile, word));
      });
    };
    const Strip product = times(x, second_factor(x, factor));
    return group_.folded() ? product : times(product, moduli_);
  }

  /// In V: r = x y + q N, where a folded matrix has already multiplied by N. Unless `first`, x is such a sum
  /// for an earlier part of q, and y is 1.
  [[nodiscard]] PQRSA_DEVICE Strip result(const ColumnPair& columns, const Strip& x, const Factor& factor,
                                          const Strip& q, bool first) const {
    const Strip one = Strip::of([&](unsigned, unsigned word) { return columns[word].radix; });
    const Strip y = first ? second_factor(x, factor) : one;
    const Strip moduli = group_.folded() ? one : moduli_;
    return Strip::of([&](unsigned tile, unsigned word) {
      const Column& column = columns[word];
      return column.reduced(column.divided(std::uint64_t{x(tile, word)} * column.reduced(y(tile, word)) +
                                           std::uint64_t{q(tile, word)} * moduli(tile, word)));
    });
  }

 private:
  /// Its words are below 2m.
  [[nodiscard]] PQRSA_DEVICE Strip second_factor(const Strip& x, const Factor& factor) const {
    if (!factor.squares) return Strip::load(group_.slot(factor.slot, In), strip_);
    return Strip::of(
        [&](unsigned tile, unsigned word) { return x(tile, word) << factor.doubling(tile, word); });
  }

  const Group<OnChip>& group_;
  unsigned strip_;
  Strip moduli_{};
};

}  // namespace pqrsa::kernels::cuda::residues
