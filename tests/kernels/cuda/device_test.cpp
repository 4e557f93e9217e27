// kernels/cuda/device.cuh and the emulator's model of it must both give these results.
#include <set>

#include "tests/kernels/cuda/probes.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/numbers.hpp"

namespace pqrsa::test {
namespace {

constexpr std::uint64_t kLowWord = 0xFFFFFFFF;

std::vector<ThreadProbe> probed_threads() {
  Random random(1);
  const auto draw = [&] { return to_limbs(random.runs(200) >> random.below(200), 1)[0]; };
  std::vector<ThreadProbe> threads(4 * kProbeThreads);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i].left = draw();
    threads[i].right = draw();
    threads[i].addend = draw();
    threads[i].source = static_cast<std::uint32_t>(random.below(70)) - 3;
    threads[i].lanes = 1U << i / 32 % 6;
  }
  threads[0].left = threads[0].right = threads[0].addend = ~Limb{0};
  threads[1].left = 0;
  kernels::cuda::Stream stream(kernels::cuda::open_card(0));
  return probe_threads(stream, threads);
}

}  // namespace

TEST_CASE("threads know their place, and share memory across a barrier", "[device]") {
  const std::vector<ThreadProbe> threads = probed_threads();
  std::set<std::uint64_t> tickets;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const ThreadProbe& probe = threads[i];
    REQUIRE(probe.thread == i % kProbeThreads);
    REQUIRE(probe.block == i / kProbeThreads);
    REQUIRE(probe.blocks == threads.size() / kProbeThreads);
    REQUIRE(probe.mirrored_left == threads[i + kProbeThreads - 1 - 2 * probe.thread].left);
    REQUIRE(probe.ticket < kProbeThreads);
    REQUIRE(tickets.insert(probe.block * kProbeThreads + probe.ticket).second);
  }
}

TEST_CASE("shuffles wrap within their group, and ballots collect a warp", "[device]") {
  const std::vector<ThreadProbe> threads = probed_threads();
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const ThreadProbe& probe = threads[i];
    const ThreadProbe* const warp = &threads[i - i % 32];
    REQUIRE(probe.shuffled_left == threads[i - i % probe.lanes + probe.source % probe.lanes].left);
    REQUIRE(probe.shuffled_word == (warp[probe.source % 32].right & kLowWord));
    std::uint64_t odd_lefts = 0;
    for (unsigned lane = 0; lane < 32; ++lane) odd_lefts |= warp[lane].left % 2 << lane;
    REQUIRE(probe.odd_lefts == odd_lefts);
  }
}

TEST_CASE("high products and carry chains agree with GMP", "[device]") {
  for (const ThreadProbe& probe : probed_threads()) {
    const mpz_class left = probe.left;
    const mpz_class right = probe.right;
    CHECK(probe.high == left * right >> 64);
    CHECK(probe.high_of_words == (left & kLowWord) * (right & kLowWord) >> 32);
    CHECK(probe.minimum == std::min(probe.left & kLowWord, probe.right & kLowWord));
    CHECK(probe.leading_zeros == 32 - std::bit_width(probe.left & kLowWord));
    mpz_class chain = 0;
    for (unsigned word = 0; word < probe.chain.size(); ++word)
      chain += mpz_class(probe.chain[word]) << 32 * word;
    CHECK(chain ==
          left + (probe.addend & kLowWord) + (right << 64) + ((right & kLowWord) * (right >> 32) << 32));
  }
}

TEST_CASE("a copy to shared memory brings the wanted items and no others", "[device]") {
  std::vector<CopyProbe> threads(kProbeThreads);
  for (std::uint32_t i = 0; i < threads.size(); ++i) {
    threads[i].wanted = i % (CopyProbe::kItems + 1);
    for (std::uint32_t item = 0; item < CopyProbe::kItems; ++item)
      threads[i].items[item] = {i, item, ~i, ~item};
  }
  kernels::cuda::Stream stream(kernels::cuda::open_card(0));
  for (const CopyProbe& probe : probe_copies(stream, threads)) {
    for (unsigned item = 0; item < CopyProbe::kItems; ++item) {
      REQUIRE(probe.arrived[item] == (item < probe.wanted ? probe.items[item] : CopyProbe::Item{}));
    }
  }
}

TEST_CASE("a tile product is the plain product of matrices of unsigned bytes", "[device]") {
  // Bytes from 128 up would all be negative if they were taken as signed.
  const unsigned lowest = GENERATE(0, 128, 255);
  CAPTURE(lowest);
  Random random(2);
  const auto fill = [&](auto& matrix, std::uint64_t from, std::uint64_t below) {
    for (auto& row : matrix) {
      for (auto& entry : row) entry = from + random.below(below - from);
    }
  };
  TileProbe before{};
  fill(before.left, lowest, 256);
  fill(before.right, lowest, 256);
  fill(before.sum, 0, kLowWord + 1);
  before.sum[0][0] = kLowWord;

  auto expected = before.sum;
  for (unsigned row = 0; row < TileProbe::kRows; ++row) {
    for (unsigned column = 0; column < TileProbe::kColumns; ++column) {
      for (unsigned k = 0; k < TileProbe::kDepth; ++k)
        expected[row][column] += before.left[row][k] * before.right[k][column];
    }
  }
  kernels::cuda::Stream stream(kernels::cuda::open_card(0));
  CHECK(probe_tile(stream, before).sum == expected);
}

}  // namespace pqrsa::test
