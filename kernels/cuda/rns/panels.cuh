// Streams the two matrices through a block's shared memory, panel by panel and in the order of their use. The
// block so reads each matrix from the L2 cache once in a step, for all its numbers.
#pragma once

#include "kernels/cuda/rns/quad.cuh"

namespace pqrsa::kernels::cuda::residues {

inline constexpr unsigned kBlockThreads = kBlockWarps * kWarpLanes;

/// Every thread of the block makes every call. Shared memory has two places: while the current panel is used
/// in one, the next is on its way to the other.
class Panels {
 public:
  /// Starts at the first panel of the matrix from W.
  PQRSA_DEVICE Panels(const Job& job, const Layout& layout)
      : job_(job), quads_(layout.panel_quads()), matrix_panels_(layout.chunks * layout.strips) {
    fetch();
    advance();
  }

  [[nodiscard]] PQRSA_DEVICE const RightTile* current() const {
    return reinterpret_cast<const RightTile*>(shared_memory<Quad>() + current_);
  }

  /// Gives up the current panel, and waits until all warps have done so and the next one is here.
  PQRSA_DEVICE void advance() {
    close();
    sync_block_anywhere();
    current_ = quads_ - current_;
    fetch();
  }

  /// Must come before the kernel returns.
  PQRSA_DEVICE void close() { finish_copies(); }

 private:
  static constexpr unsigned kThreadQuads = ceil_div(kMaxChunkStrips * kStripQuads, kBlockThreads);

  PQRSA_DEVICE void fetch() {
    const bool from_w = fetched_ < matrix_panels_;
    const Quad* const from = reinterpret_cast<const Quad*>(from_w ? job_.matrices[kW] : job_.matrices[kV]) +
                             ((from_w ? fetched_ : fetched_ - matrix_panels_) * quads_ + thread_index());
    Quad* const to = shared_memory<Quad>() + (quads_ - current_ + thread_index());
#pragma unroll
    for (unsigned first = 0; first < kThreadQuads * kBlockThreads; first += kBlockThreads) {
      // The first test is the same for all threads, so a constant length leaves only the last round to test.
      if (first + kBlockThreads <= quads_ || first + thread_index() < quads_)
        start_copy(to + first, from + first);
    }
    fetched_ = fetched_ + 1 == 2 * matrix_panels_ ? 0 : fetched_ + 1;
  }

  const Job& job_;
  unsigned quads_;          ///< In a panel.
  unsigned matrix_panels_;  ///< In each matrix.
  unsigned fetched_ = 0;    ///< How many panels of the current step have been asked for.
  unsigned current_ = 0;    ///< Where the current panel starts in shared memory, in quads.
};

}  // namespace pqrsa::kernels::cuda::residues
