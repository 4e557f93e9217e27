// The model of the tile products of kernels/cuda/device.cuh. Each lane writes its bytes to their places in a
// plain matrix, the warp meets, and each lane computes its own entries of the product. The places are the
// formulas of the PTX ISA, "Matrix Fragments for mma.m16n8k32".
#pragma once

namespace pqrsa::emulator {

struct LeftTile {
  std::uint8_t rows[16][32];
};

/// Two tiles alternate, since the first lane writes its next one before the last has read this one.
struct TileExchange {
  std::array<LeftTile, 2> tiles;
  unsigned turn;  ///< The tile that lanes write to.
};
inline thread_local constinit TileExchange tile_exchange{};

/// Returns the tile of which each lane has brought a fragment.
inline const LeftTile& assemble(const kernels::cuda::LeftFragment& left, Site site) {
  static_assert(std::endian::native == std::endian::little);
  const unsigned group = position.thread % 32 >> 2;
  const unsigned member = position.thread % 4;
  const unsigned turn = tile_exchange.turn;
  LeftTile& tile = tile_exchange.tiles[turn];
  // The ISA numbers a fragment's bytes with i. Four neighbours are copied at once.
  for (unsigned i = 0; i < 16; i += 4) {
    const unsigned row = i < 4 || (8 <= i && i < 12) ? group : group + 8;
    std::memcpy(&tile.rows[row][member * 4 + (i < 8 ? 0 : 16)], &left.words[i / 4], 4);
  }
  meet_warp(0, site);
  tile_exchange.turn = 1 - turn;
  return tile;
}

}  // namespace pqrsa::emulator

namespace pqrsa::kernels::cuda {

template <unsigned Most, unsigned Rows, class Left>
void multiply_tiles(SumFragment (&sums)[Rows][kRightTiles], Left left, const RightTile* rights,
                    unsigned depth, Site site = Site::here()) {
  if (depth == 0 || depth > Most) emulator::fail("a tile product of a bad depth", site);
  const unsigned group = thread_index() % kWarpLanes >> 2;
  const unsigned member = thread_index() % 4;
  for (unsigned step = 0; step < depth * Rows; ++step) {
    const emulator::LeftTile& tile = emulator::assemble(left(step / Rows, step % Rows), site);
    for (unsigned entry = 0; entry < kRightTiles * 4; ++entry) {
      const unsigned i = entry % 4;
      const std::uint8_t* row = tile.rows[i < 2 ? group : group + 8];
      const auto& halves = rights[step / Rows * kRightTiles + entry / 4].bytes;
      int product = 0;
      for (unsigned half = 0; half < 2; ++half) {
        for (unsigned k = 0; k < 16; ++k)
          product += row[16 * half + k] * halves[half][member * 2 + (i & 1)][k];
      }
      sums[step % Rows][entry / 4].words[i] += static_cast<Word>(product);
    }
  }
}

}  // namespace pqrsa::kernels::cuda
