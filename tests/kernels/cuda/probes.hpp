// Kernels that only expose the operations of kernels/cuda/device.cuh.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/cuda/stream.hpp"

namespace pqrsa::test {

inline constexpr unsigned kProbeThreads = 96;

/// What one thread is given, and what it makes of it.
struct ThreadProbe {
  std::uint64_t left, right, addend;
  std::uint32_t source, lanes;

  std::uint64_t thread, block, blocks;
  std::uint64_t shuffled_left, shuffled_word, odd_lefts, mirrored_left, ticket;
  std::uint64_t high, high_of_words, minimum, leading_zeros;
  /// left + (the low word of addend) + (right << 64) + (the product of right's words << 32), as one chain.
  std::array<std::uint32_t, 5> chain;
};
/// Runs blocks of kProbeThreads.
std::vector<ThreadProbe> probe_threads(kernels::cuda::Stream& stream, std::vector<ThreadProbe> threads);

/// What one thread copies to shared memory, of which it wants only the first `wanted` items.
struct alignas(16) CopyProbe {
  static constexpr unsigned kItems = 3;
  using Item = std::array<std::uint32_t, 4>;
  std::array<Item, kItems> items;
  std::array<Item, kItems> arrived;  ///< Shared memory afterwards. It held zeros before.
  std::uint32_t wanted;
};
/// Runs one block of kProbeThreads.
std::vector<CopyProbe> probe_copies(kernels::cuda::Stream& stream, std::vector<CopyProbe> threads);

/// Plain matrices, as arrays of rows.
struct TileProbe {
  static constexpr unsigned kRows = 64;
  static constexpr unsigned kColumns = 32;
  static constexpr unsigned kDepth = 64;
  std::array<std::array<std::uint8_t, kDepth>, kRows> left;
  std::array<std::array<std::uint8_t, kColumns>, kDepth> right;
  std::array<std::array<std::uint32_t, kColumns>, kRows> sum;
};
/// Adds left * right to sum with four warps.
TileProbe probe_tile(kernels::cuda::Stream& stream, const TileProbe& matrices);

}  // namespace pqrsa::test
