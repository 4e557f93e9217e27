#include "tests/kernels/cuda/probes.hpp"

#include "kernels/cuda/launch.cuh"

namespace pqrsa::test {
namespace {

using namespace kernels::cuda;

struct ProbeThread {
  static constexpr unsigned kThreads = kProbeThreads;
  ThreadProbe* probes;

  PQRSA_DEVICE void operator()() const {
    ThreadProbe& probe = probes[global_thread()];
    const auto low = [](std::uint64_t value) { return static_cast<Word>(value); };
    const auto high = [](std::uint64_t value) { return static_cast<Word>(value >> kWordBits); };
    probe.thread = thread_index();
    probe.block = block_index();
    probe.blocks = grid_blocks();
    probe.shuffled_left = shuffle(probe.left, probe.source, probe.lanes);
    probe.shuffled_word = shuffle(low(probe.right), probe.source);
    probe.odd_lefts = ballot(probe.left % 2 == 1);
    probe.high = multiply_high(probe.left, probe.right);
    probe.high_of_words = multiply_high(low(probe.left), low(probe.right));
    probe.minimum = minimum(low(probe.left), low(probe.right));
    probe.leading_zeros = leading_zeros(low(probe.left));

    std::array<Word, 5> words{low(probe.left), high(probe.left), low(probe.right), high(probe.right)};
    const Word addend = low(probe.addend);
    CarryChain chain;
    words[0] = chain.add(words[0], addend);
    chain.multiply_add(words[1], words[2], words[2], words[3]);
    words[3] = chain.add(words[3], 0);
    words[4] = chain.carry();
    probe.chain = words;

    auto* const lefts = shared_memory<std::uint64_t>();
    auto* const tickets = reinterpret_cast<Word*>(lefts + kThreads);
    lefts[thread_index()] = probe.left;
    if (thread_index() == 0) *tickets = 0;
    sync_block();
    probe.mirrored_left = lefts[block_threads() - 1 - thread_index()];
    probe.ticket = atomic_add(tickets, 1);
  }
};

struct ProbeCopy {
  static constexpr unsigned kThreads = kProbeThreads;
  CopyProbe* probes;

  struct alignas(16) Item {
    CopyProbe::Item words;
  };

  PQRSA_DEVICE void operator()() const {
    CopyProbe& probe = probes[thread_index()];
    Item* const places = shared_memory<Item>() + std::size_t{thread_index()} * CopyProbe::kItems;
    for (unsigned i = 0; i < CopyProbe::kItems; ++i) places[i] = {};
    sync_block();
    for (unsigned i = 0; i < probe.wanted; ++i)
      start_copy(places + i, reinterpret_cast<const Item*>(&probe.items) + i);
    finish_copies();
    for (unsigned i = 0; i < CopyProbe::kItems; ++i) probe.arrived[i] = places[i].words;
  }
};

/// Deals the matrices to the warps and lanes as device.cuh says that they lie.
struct ProbeTile {
  static constexpr unsigned kThreads = TileProbe::kRows / 16 * kWarpLanes;
  static constexpr unsigned kSteps = TileProbe::kDepth / 32;
  TileProbe* matrices;

  PQRSA_DEVICE void operator()() const {
    auto* const rights = shared_memory<RightTile>();
    for (unsigned i = thread_index(); i < TileProbe::kDepth * TileProbe::kColumns; i += kThreads) {
      const unsigned k = i / TileProbe::kColumns;
      const unsigned n = i % TileProbe::kColumns;
      rights[k / 32 * kRightTiles + n / 8].bytes[k % 32 / 16][n % 8][k % 16] = matrices->right[k][n];
    }
    finish_copies();
    sync_block_anywhere();

    const unsigned g = warp_index() * 16 + lane_index() / 4;
    const unsigned t = lane_index() % 4;
    const auto entry = [&](unsigned i) -> Word& {
      return matrices->sum[g + 8 * (i % 4 / 2)][i / 4 * 8 + 2 * t + i % 2];
    };
    LeftFragment lefts[kSteps] = {};
    SumFragment sums[1][kRightTiles];
#pragma unroll
    for (unsigned i = 0; i < kSteps * 4; ++i) {
      const auto& row = matrices->left[g + 8 * (i % 2)];
      for (unsigned byte = 0; byte < sizeof(Word); ++byte)
        lefts[i / 4].words[i % 4] |= Word{row[i / 2 * 16 + 4 * t + byte]} << 8 * byte;
    }
#pragma unroll
    for (unsigned i = 0; i < kRightTiles * 4; ++i) sums[0][i / 4].words[i % 4] = entry(i);
    const auto left = [&](unsigned step, unsigned) -> const LeftFragment& { return lefts[step]; };
    multiply_tiles<kSteps>(sums, left, rights, kSteps);
#pragma unroll
    for (unsigned i = 0; i < kRightTiles * 4; ++i) entry(i) = sums[0][i / 4].words[i % 4];
  }
};

template <class Kernel, class Data>
std::vector<Data> run(Stream& stream, std::vector<Data> data, std::uint64_t blocks,
                      std::size_t shared_bytes) {
  const kernels::Buffer buffer = stream.upload_table(data);
  launch(stream, Kernel{reinterpret_cast<Data*>(buffer.span().address)}, blocks, shared_bytes);
  stream.download(std::as_writable_bytes(std::span(data)), buffer.span().address);
  return data;
}

}  // namespace

std::vector<ThreadProbe> probe_threads(Stream& stream, std::vector<ThreadProbe> threads) {
  const std::uint64_t blocks = threads.size() / kProbeThreads;
  // More shared memory than a kernel gets unasked.
  return run<ProbeThread>(stream, std::move(threads), blocks, stream.card().max_shared_bytes);
}

std::vector<CopyProbe> probe_copies(Stream& stream, std::vector<CopyProbe> threads) {
  return run<ProbeCopy>(stream, std::move(threads), 1, kProbeThreads * sizeof(CopyProbe::items));
}

TileProbe probe_tile(Stream& stream, const TileProbe& matrices) {
  return run<ProbeTile>(stream, std::vector{matrices}, 1, sizeof matrices.right).front();
}

}  // namespace pqrsa::test
