// A wave is as many numbers as the card works on at once, with one block on each multiprocessor. A batch is
// done wave by wave. Between launches, all the state of a wave lies in the workspace.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/card.hpp"
#include "kernels/cuda/rns/layout.hpp"
#include "kernels/rns/steps.hpp"

namespace pqrsa::kernels::cuda::residues {

/// Two warps for each scheduler leave each thread 255 registers.
inline constexpr unsigned kBlockWarps = 8;
/// Every look-up reads the whole table from the card's memory, which outweighs the steps that four bits save.
inline constexpr unsigned kWindowBits = 3;

/// The shared memory that a channel takes.
inline constexpr unsigned kColumnBytes = kQuadBytes;

/// The shared memory of a group that is on the chip: one base and a spare tile.
constexpr unsigned chip_quads(const Layout& layout) { return layout.side_quads() + kTileQuads; }

/// How a card takes numbers of one size. The length of a batch has no say in this, so the few numbers of a
/// self-test run the same kernel as a full batch.
struct Placement {
  /// Whether the accumulators stay on the chip during a launch, with one base in registers and the other in
  /// shared memory. Otherwise both stay in the workspace.
  bool on_chip;
  /// A block takes a group for each warp, or up to two fewer if that keeps them on the chip.
  unsigned block_groups;
  /// A block's shared memory holds, in this order: two panels, the Columns of W and of V, and the groups that
  /// are on the chip. Without groups that is at most 51 KiB, which every supported card has.
  std::size_t shared_bytes;

  static Placement of(const Card& card, const Layout& layout) {
    const std::size_t panels = std::size_t{2} * layout.panel_quads() * kQuadBytes;
    const std::size_t columns = std::size_t{2} * layout.strips * kStripChannels * kColumnBytes;
    for (unsigned groups = kBlockWarps; layout.chunks == 1 && groups >= kBlockWarps - 2; --groups) {
      const std::size_t bytes = panels + columns + std::size_t{groups} * chip_quads(layout) * kQuadBytes;
      if (bytes <= card.max_shared_bytes) return {true, groups, bytes};
    }
    return {false, kBlockWarps, panels + columns};
  }
};

/// The most numbers in a wave.
inline std::uint64_t wave_capacity(const Card& card, const Layout& layout) {
  return std::uint64_t{card.multiprocessors} * Placement::of(card, layout).block_groups * kGroupNumbers;
}

/// The workspace of a group for a ladder with so many slots: the accumulator and those, and scratch space.
constexpr std::uint64_t group_limbs(const rns::Shape& shape, unsigned slots) {
  const std::uint64_t slot_limbs = 2 * Layout::of(shape).side_quads() * kQuadBytes / kLimbBytes;
  return (slots + 1) * slot_limbs + kGroupNumbers * rns::scratch_limbs(shape);
}

/// What all waves of a batch have in common. Addresses are on the card.
struct Job {
  rns::Tables tables;
  Layout layout;
  const rns::Word* matrices[2];  ///< For the conversion from each side.
  bool folded;                   ///< The matrix from W contains the one modulus of the batch.
  Limb* memory;                  ///< Aligned, with group_limbs for each group of a wave.
};

/// The workspace holds the accumulators of all groups, then each slot of all groups, and then scratch space.
/// An accumulator or a slot has a group's words of W and then those of V.
struct Wave : Job {
  Wave(const Job& job, unsigned numbers)
      : Job(job),
        count(numbers),
        groups(static_cast<unsigned>(ceil_div(numbers, kGroupNumbers))),
        slot_quads(groups * 2 * layout.side_quads()) {}

  unsigned count;  ///< Of numbers. The rest of the last group repeats the last number.
  unsigned groups;
  unsigned slot_quads;  ///< Of the accumulators or one slot of all groups.
};

}  // namespace pqrsa::kernels::cuda::residues
