// What a lane holds in registers: its share of one strip of a group, of a chunk of strips, and of their
// product with a panel. A pointer here is to the lane's own first quad.
#pragma once

#include <cstdint>

#include "kernels/cuda/rns/quad.cuh"

namespace pqrsa::kernels::cuda::residues {

struct Strip {
  Quad tiles[kGroupTiles];

  /// The strip whose words are value(tile, word).
  template <class Value>
  static PQRSA_DEVICE Strip of(Value value) {
    return {{quad_of([&](unsigned word) { return value(0, word); }),
             quad_of([&](unsigned word) { return value(1, word); })}};
  }

  static PQRSA_DEVICE Strip load(const Quad* strips, unsigned index) {
    const Quad* quads = strips + index * std::uint64_t{kStripQuads};
    return {{quads[0], quads[kTileQuads]}};
  }

  PQRSA_DEVICE void store(Quad* strips, unsigned index) const {
    Quad* quads = strips + index * std::uint64_t{kStripQuads};
    quads[0] = tiles[0];
    quads[kTileQuads] = tiles[1];
  }

  PQRSA_DEVICE Word operator()(unsigned tile, unsigned word) const { return tiles[tile].words[word]; }
};

/// The sums of one target strip, plane by plane.
struct StripSums {
  static_assert(kPlanes == kRightTiles);
  SumFragment tiles[kGroupTiles][kPlanes] = {};

  /// The sum for one word of a quad, which is below 2^50 for one chunk. Shifts find each half of it, since
  /// the multiplier has enough to do.
  [[nodiscard]] PQRSA_DEVICE std::uint64_t joined(unsigned tile, unsigned word) const {
    // A quad's words alternate between two numbers, and a sum fragment's between two channels.
    const unsigned entry = word % 2 * 2 + word / 2;
    Word low = 0;
    Word high = 0;
#pragma unroll
    for (unsigned plane = 0; plane < kPlanes; ++plane) {
      low += tiles[tile][plane].words[entry] << 8 * plane;
      high = (high + tiles[tile][plane].words[entry]) >> 8;
    }
    return std::uint64_t{high} << kWordBits | low;
  }
};

/// The source of a conversion. Registers have no addresses, so every loop over them is unrolled.
class Chunk {
 public:
  PQRSA_DEVICE explicit Chunk(const Layout& layout) : length_(layout.chunk_strips) {}

  PQRSA_DEVICE void load(const Quad* from) {
    each_strip([&](unsigned i) { strips_[i] = Strip::load(from, i); });
  }

  PQRSA_DEVICE void store(Quad* to) const {
    each_strip([&](unsigned i) { strips_[i].store(to, i); });
  }

  /// Stores the chunk and loads another. `to` may lie one tile before `from`: each quad then goes to the
  /// place that was read last, and so needs no spare registers.
  PQRSA_DEVICE void exchange(Quad* to, const Quad* from) {
    each_strip([&](unsigned i) {
#pragma unroll
      for (unsigned tile = 0; tile < kGroupTiles; ++tile) {
        const unsigned offset = i * kStripQuads + tile * kTileQuads;
        to[offset] = strips_[i].tiles[tile];
        strips_[i].tiles[tile] = from[offset];
      }
    });
  }

  /// Adds the product with a panel. This is a warp operation.
  PQRSA_DEVICE void multiply_add(StripSums& sums, const RightTile* panel) const {
    const auto left = [&](unsigned strip, unsigned tile) -> const Quad& {
      return strips_[strip].tiles[tile];
    };
    multiply_tiles<kMaxChunkStrips>(sums.tiles, left, panel, length_);
  }

 private:
  template <class Body>
  PQRSA_DEVICE void each_strip(Body body) const {
#pragma unroll
    for (unsigned i = 0; i < kMaxChunkStrips; ++i) {
      // With a `break` here, nvcc copies all earlier strips before each exit, and spills.
      if (i < length_) body(i);
    }
  }

  unsigned length_;
  Strip strips_[kMaxChunkStrips] = {};
};

}  // namespace pqrsa::kernels::cuda::residues
