// Everything that only a GPU can do. Kernels use no other intrinsic, so the tests can run their source on the
// CPU against a model of this one file; tests/kernels/cuda/device_test.cpp holds both to the same results.
//
// All 32 lanes of a warp must reach each warp operation together, at the same line, and all threads of a
// block each sync_block. A thread that has returned counts as absent. Only sync_warp and sync_block order
// memory.
#pragma once

#include <cstdint>

namespace pqrsa::kernels::cuda {

using Word = std::uint32_t;
inline constexpr unsigned kWordBits = 32;
inline constexpr unsigned kWarpLanes = 32;

// The tensor cores multiply tiles of unsigned bytes: sum (16 x 8) += left (16 x 32) * right (32 x 8). Each
// lane of a warp holds a fragment of the sum and of the left tile. Below, g is the lane's index divided by 4
// and t is the remainder, and a word's lowest byte comes first. The layouts are those of the PTX ISA for
// mma.m16n8k32.

/// Word i holds row g + 8 (i % 2), in the four columns from 4 t + 16 (i / 2).
struct alignas(16) LeftFragment {
  Word words[4];
};

/// It lies in shared memory. The entry in row k and column n is bytes[k / 16][n][k % 16].
struct alignas(16) RightTile {
  std::uint8_t bytes[2][8][16];
};

/// Word i is the entry in row g + 8 (i / 2) and column 2 t + i % 2. Sums wrap around at 2^32.
struct SumFragment {
  Word words[4];
};

/// A left tile is multiplied by so many right tiles at once, which stand side by side.
inline constexpr unsigned kRightTiles = 4;

}  // namespace pqrsa::kernels::cuda

#ifdef PQRSA_EMULATED
#include "tests/emulator/device_model.hpp"
#else

#include <type_traits>

#define PQRSA_DEVICE __device__ __forceinline__
#define PQRSA_HOST_DEVICE __host__ __device__ __forceinline__

namespace pqrsa::kernels::cuda {

template <class Kernel, class = void>
inline constexpr unsigned kMinBlocksOf = 1;
template <class Kernel>
inline constexpr unsigned kMinBlocksOf<Kernel, std::void_t<decltype(Kernel::kMinBlocks)> > =
    Kernel::kMinBlocks;

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, kMinBlocksOf<Kernel>)
    run_kernel(const __grid_constant__ Kernel kernel) {
  kernel();
}

/// What the runtime knows a kernel by.
template <class Kernel>
const void* entry_point() {
  return reinterpret_cast<const void*>(&run_kernel<Kernel>);
}

PQRSA_DEVICE unsigned thread_index() { return threadIdx.x; }
PQRSA_DEVICE unsigned block_threads() { return blockDim.x; }
PQRSA_DEVICE std::uint64_t block_index() { return blockIdx.x; }
PQRSA_DEVICE std::uint64_t grid_blocks() { return gridDim.x; }

/// The block's shared memory, aligned to 128 bytes. Its contents start undefined.
template <class T>
PQRSA_DEVICE T* shared_memory() {
  extern __shared__ __align__(128) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

PQRSA_DEVICE void sync_block() { __syncthreads(); }
/// Like sync_block, but different warps may call it from different places.
PQRSA_DEVICE void sync_block_anywhere() { asm volatile("barrier.sync 0;" ::: "memory"); }
PQRSA_DEVICE void sync_warp() { __syncwarp(); }

/// The `value`, of 4 or 8 bytes, of lane `source % lanes` of the caller's group. A warp is cut into groups of
/// `lanes` neighbours, a power of two.
template <class T>
PQRSA_DEVICE T shuffle(T value, unsigned source, unsigned lanes = kWarpLanes) {
  return __shfl_sync(~0U, value, static_cast<int>(source), static_cast<int>(lanes));
}

/// Bit i is lane i's `predicate`.
PQRSA_DEVICE Word ballot(bool predicate) { return __ballot_sync(~0U, predicate); }

PQRSA_DEVICE Word multiply_high(Word left, Word right) { return __umulhi(left, right); }
PQRSA_DEVICE std::uint64_t multiply_high(std::uint64_t left, std::uint64_t right) {
  return __umul64hi(left, right);
}
/// With no branch.
PQRSA_DEVICE Word minimum(Word left, Word right) { return min(left, right); }
/// 32 for zero.
PQRSA_DEVICE unsigned leading_zeros(Word value) { return __clz(static_cast<int>(value)); }

/// On global or shared memory. Returns the old value.
PQRSA_DEVICE Word atomic_add(Word* target, Word value) { return atomicAdd(target, value); }

/// Additions that each take the carry of the one before. A thread has one carry flag, so a chain ends when
/// another chain starts, and at every warp or block operation. Use it in unrolled code only.
class CarryChain {
 public:
  PQRSA_DEVICE CarryChain() { asm volatile("{ .reg .u32 zero; add.cc.u32 zero, 0, 0; }"); }

  PQRSA_DEVICE Word add(Word left, Word right) {
    Word sum;
    asm volatile("addc.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(left), "r"(right));
    return sum;
  }

  /// Adds left * right to the 64 bits high:low. The assembler makes one instruction of it.
  PQRSA_DEVICE void multiply_add(Word& low, Word& high, Word left, Word right) {
    asm volatile("madc.lo.cc.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(left), "r"(right));
    asm volatile("madc.hi.cc.u32 %0, %1, %2, %0;" : "+r"(high) : "r"(left), "r"(right));
  }

  /// The carry out, 0 or 1. This ends the chain.
  PQRSA_DEVICE Word carry() { return add(0, 0); }
};

/// Starts to copy from global to shared memory. `*to` is undefined until this thread calls finish_copies.
template <class T>
PQRSA_DEVICE void start_copy(T* to, const T* from) {
  static_assert(sizeof(T) == 16 && alignof(T) == 16);
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<Word>(__cvta_generic_to_shared(to))),
      "l"(__cvta_generic_to_global(from))
      : "memory");
#else
  *to = *from;  // Turing has no asynchronous copy.
#endif
}

PQRSA_DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// `right` is the lane's two words of a tile, as ldmatrix gives them.
PQRSA_DEVICE void multiply_tile(SumFragment& sum, const LeftFragment& left, const Word* right) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sum.words[0]), "+r"(sum.words[1]), "+r"(sum.words[2]), "+r"(sum.words[3])
      : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]), "r"(right[0]),
        "r"(right[1]));
#else
  // Turing has only the shape 8 x 8 x 16. Each word of `left` is a fragment of one such quarter of its tile.
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(sum.words[i % 2 * 2]), "+r"(sum.words[i % 2 * 2 + 1])
                 : "r"(left.words[i]), "r"(right[i / 2]));
  }
#endif
}

/// Adds left(i, row) * rights[kRightTiles i + j] to sums[row][j], for every i below `depth`, which is from 1
/// to Most. This is a warp operation.
template <unsigned Most, unsigned Rows, class Left>
PQRSA_DEVICE void multiply_tiles(SumFragment (&sums)[Rows][kRightTiles], Left left, const RightTile* rights,
                                 unsigned depth) {
  const Word lane_row =
      static_cast<Word>(__cvta_generic_to_shared(rights)) + thread_index() % kWarpLanes * 16;
#pragma unroll
  for (unsigned i = 0; i < Most; ++i) {
#pragma unroll
    for (unsigned j = 0; j < kRightTiles; j += 2) {
      Word two[4];
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(two[0]), "=r"(two[1]), "=r"(two[2]), "=r"(two[3])
                   : "r"(lane_row + (i * kRightTiles + j) * Word{sizeof(RightTile)})
                   : "memory");
#pragma unroll
      for (unsigned k = 0; k < 2 * Rows; ++k)
        multiply_tile(sums[k % Rows][j + k / Rows], left(i, k % Rows), two + k / Rows * 2);
    }
    if (i + 1 == depth) break;
  }
}

}  // namespace pqrsa::kernels::cuda

#endif
