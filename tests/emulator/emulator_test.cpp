// Each fault that the emulator claims to catch is planted here. These kernels never run on a card.
#include <unistd.h>

#include <cstdlib>
#include <numeric>
#include <thread>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "tests/support/catch.hpp"
#include "tests/support/setting.hpp"

namespace pqrsa::test {
namespace {

using namespace kernels::cuda;
using kernels::Buffer;

constexpr unsigned kBlockThreads = 64;

template <class Body>
struct Kernel {
  static constexpr unsigned kThreads = kBlockThreads;
  Limb* out;
  Body body;
  void operator()() const { body(out); }
};

/// Runs body(out) in each thread, with a limb of `out` and of shared memory per thread of a block.
template <class Body>
std::vector<Limb> run(Body body, std::uint64_t blocks = 1,
                      std::size_t shared_bytes = kBlockThreads * kLimbBytes,
                      unsigned threads = kBlockThreads) {
  Stream stream(open_card(0));
  const Buffer out = allocate(stream.card(), kBlockThreads);
  launch(stream, Kernel<Body>{out.span().address, body}, blocks, shared_bytes, threads);
  std::vector<Limb> limbs(kBlockThreads);
  stream.download(std::as_writable_bytes(std::span(limbs)), out.span().address);
  return limbs;
}

void nothing(Limb* /*out*/) {}

Limb first_limb(kernels::Backend& backend, const Buffer& buffer) {
  Limb limb = 0;
  backend.download({&limb, 1}, buffer.span().subspan(0, 1));
  return limb;
}

}  // namespace

TEST_CASE("a divergent shuffle or barrier fails", "[emulator]") {
  CHECK_THROWS_WITH(run([](Limb*) {
                      if (lane_index() != 5) shuffle(1, 0);
                    }),
                    mentions("divergent warp"));
  const auto two_lines = [](Limb*) {
    if (lane_index() < 16) ballot(true);
    if (lane_index() >= 16) ballot(false);
  };
  CHECK_THROWS_WITH(run(two_lines), mentions("divergent warp"));
  const auto one_warp = [](Limb*) {
    if (warp_index() == 1) sync_block();
  };
  CHECK_THROWS_WITH(run(one_warp), mentions("divergent barrier"));
}

TEST_CASE("a missing barrier gives wrong results, within a warp too", "[emulator]") {
  const unsigned distance = GENERATE(1, 32);
  const bool barrier = GENERATE(false, true);
  const std::vector<Limb> out = run([=](Limb* limbs) {
    shared_memory<Limb>()[thread_index() ^ distance] = thread_index() ^ distance;
    if (barrier) distance < kWarpLanes ? sync_warp() : sync_block();
    limbs[thread_index()] = shared_memory<Limb>()[thread_index()];
  });
  std::vector<Limb> expected(kBlockThreads);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK((out == expected) == barrier);
}

TEST_CASE("the seed changes the order of blocks and threads", "[emulator]") {
  const auto last_writer = [](Limb* out) { out[block_index() % 2] = global_thread(); };
  const std::vector<Limb> first = run(last_writer, 100);
  CHECK(run(last_writer, 100) == first);
  const Setting seed("PQRSA_EMULATED_SEED", "2");
  CHECK(run(last_writer, 100) != first);
}

TEST_CASE("memory starts poisoned, and writes outside it fail", "[emulator]") {
  CHECK(run(nothing)[0] == 0xA5A5A5A5A5A5A5A5);
  CHECK(run([](Limb* out) { out[0] = ++shared_memory<Limb>()[thread_index()]; }, 3)[0] == 0xA5A5A5A5A5A5A5A6);
  CHECK_THROWS_WITH(run([](Limb* out) { out[thread_index() + 1] = 0; }), mentions("outside an allocation"));
  CHECK_THROWS_WITH(run([](Limb* out) { out[-1] = 0; }), mentions("outside an allocation"));
  CHECK_THROWS_WITH(run([](Limb*) { shared_memory<Limb>()[kBlockThreads] = 0; }), mentions("outside shared"));
}

TEST_CASE("the host cannot read a card's memory", "[emulator]") {
  const auto backend = open(0);
  const Buffer buffer = backend->allocate(1);
  backend->zero(buffer.span());
  const Limb on_host = first_limb(*backend, buffer);
  // A system call reports what would otherwise be a crash.
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  CHECK(write(ends[1], &on_host, kLimbBytes) == kLimbBytes);
  CHECK(write(ends[1], buffer.span().address, kLimbBytes) == -1);
  for (const int end : ends) close(end);
}

TEST_CASE("the limits of the hardware hold", "[emulator]") {
  CHECK_THROWS_WITH(run(nothing, std::uint64_t{1} << 32), mentions("4294967296 blocks"));
  CHECK_THROWS_WITH(run(nothing, 1, 0, 2 * kBlockThreads), mentions("128 threads"));
  CHECK_THROWS_WITH(run(nothing, 1, 0, 33), mentions("33 threads"));
  CHECK_NOTHROW(run(nothing, 1, 64 << 10));
  CHECK_THROWS_WITH(run(nothing, 1, 65 << 10), mentions("shared memory"));
}

TEST_CASE("interleaved carry chains fail", "[emulator]") {
  const auto interleaved = [](Limb*) {
    CarryChain first;
    CarryChain second;
    first.add(second.add(1, 2), 3);
  };
  CHECK_THROWS_WITH(run(interleaved), mentions("carry chain"));
  CHECK_THROWS_WITH(run([](Limb*) {
                      CarryChain chain;
                      chain.add(shuffle(1U, 0), 0);
                    }),
                    mentions("carry chain"));
}

TEST_CASE("a tile product needs its whole warp", "[emulator]") {
  const auto multiply_in = [](unsigned lanes) {
    run([=](Limb*) {
      SumFragment sums[1][kRightTiles] = {};
      const RightTile rights[kRightTiles] = {};
      const auto left = [](unsigned, unsigned) { return LeftFragment{}; };
      if (lane_index() < lanes) multiply_tiles<1>(sums, left, rights, 1);
    });
  };
  CHECK_NOTHROW(multiply_in(kWarpLanes));
  CHECK_THROWS_WITH(multiply_in(kWarpLanes - 1), mentions("divergent warp"));
}

TEST_CASE("work waits until its stream is synchronised", "[emulator]") {
  const auto writer = open(0);
  const auto reader = writer->fork();
  Buffer buffer = writer->allocate(1);
  writer->zero(buffer.span());
  CHECK(first_limb(*reader, buffer) != 0);
  writer->synchronize();
  CHECK(first_limb(*reader, buffer) == 0);

  writer->zero(buffer.span());
  buffer = {};
  CHECK_THROWS_WITH(writer->synchronize(), mentions("freed before"));
}

TEST_CASE("cards have separate memory, of a set size", "[emulator]") {
  const Setting devices("PQRSA_EMULATED_DEVICES", "2");
  const Setting memory("PQRSA_EMULATED_MEMORY_MIB", "3");
  const auto first = open(0);
  const auto second = open(1);
  CHECK(second->info().memory_bytes == 3 << 20);
  const Buffer buffer = first->allocate(1 << 18);
  CHECK_THROWS_WITH(first->allocate(1 << 18), mentions("GPU 0 (emulated GPU, sm_89) is out of memory"));
  CHECK_NOTHROW(second->allocate(1 << 18));
  CHECK_THROWS_WITH(second->zero(buffer.span()), mentions("another device"));
  CHECK_THROWS_WITH(first_limb(*second, buffer), mentions("cudaMemcpyAsync") && mentions("stream.cpp:"));

  Limb limb = 1;
  std::thread([&] {
    first->zero(buffer.span().subspan(0, 1));
    limb = first_limb(*first, buffer);
  }).join();
  CHECK(limb == 0);
}

TEST_CASE("a card that cannot be used names the reason and the fix", "[emulator]") {
  const auto open_with = [](const char* name, const char* value) {
    const Setting setting(name, value);
    open(0);
  };
  CHECK_THROWS_WITH(open_with("PQRSA_EMULATED_DRIVER", "0"), mentions("no NVIDIA driver"));
  CHECK_THROWS_WITH(open_with("PQRSA_EMULATED_DRIVER", "12040"), mentions("12.4") && mentions("update"));
  CHECK_THROWS_WITH(open_with("PQRSA_EMULATED_DEVICES", "0"), mentions("CUDA_VISIBLE_DEVICES"));
  CHECK_THROWS_WITH(open_with("PQRSA_EMULATED_ARCHITECTURE", "70"), mentions("sm_70) is too old"));
  CHECK_THROWS_WITH(open_with("PQRSA_EMULATED_ARCHITECTURE", "120"),
                    mentions("emulated GPU") && mentions("-DCMAKE_CUDA_ARCHITECTURES=120"));
  CHECK_THROWS_WITH(open(1), mentions("no GPU 1"));
}

}  // namespace pqrsa::test
