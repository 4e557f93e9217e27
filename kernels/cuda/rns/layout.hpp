// Where the RNS kernels keep their words: in the order of the fragments of device.cuh, so that every access
// moves 128 bits for each lane, and 512 neighbouring bytes for a warp.
//
// A warp works on a group of 32 numbers, which is two tiles of 16. A strip is eight neighbouring channels,
// and a quad is four words. A group's words in one base are stored as
//
//   [strip][tile][lane][word of the quad]
//
// Lane 4 g + t has the numbers g and g + 8 of each tile, and the channels 2 t and 2 t + 1 of each strip. For
// example, in strip 0 and tile 0 the quad of lane 6 holds these pairs of number and channel:
//
//   (1, 4)  (9, 4)  (1, 5)  (9, 5)
//
// Read as bytes, a quad is a left fragment. The sum fragment of the same lane has the same numbers and
// channels, so the results of one conversion are the input of the next without leaving their lane.
//
// A matrix entry joins one byte of a source channel to a target channel. It has four bytes itself, and each
// of them goes to its own right tile, which is called a plane. A warp keeps a chunk of up to 17 source strips
// in registers. A panel is the part of a matrix that joins one chunk to one target strip:
//
//   [source strip of the chunk][plane][source channel % 2][target channel][source channel / 2]
//
// The panels lie in the order of their use: chunk by chunk, and from the last target strip to the first. The
// last target channel is always padding, and its column holds the fractions. After the panels comes the
// correction of each target channel.
#pragma once

#include <cstdint>

#include "kernels/rns/bases.hpp"

namespace pqrsa::kernels::cuda::residues {

inline constexpr unsigned kTileNumbers = 16;
inline constexpr unsigned kGroupTiles = 2;
inline constexpr unsigned kGroupNumbers = kGroupTiles * kTileNumbers;
inline constexpr unsigned kStripChannels = 8;
inline constexpr unsigned kQuadWords = 4;
inline constexpr unsigned kQuadBytes = kQuadWords * sizeof(rns::Word);
inline constexpr unsigned kPlanes = 4;
/// These take 136 of a thread's 255 registers, and hold a whole base for moduli of up to 4180 bits.
inline constexpr unsigned kMaxChunkStrips = 17;

/// One for each lane.
inline constexpr unsigned kTileQuads = kTileNumbers * kStripChannels / kQuadWords;
/// Of a group's words. A source strip has just as many in a panel.
inline constexpr unsigned kStripQuads = kGroupTiles * kTileQuads;

/// The number in its group that a word of a lane's quad belongs to.
constexpr unsigned number_at(unsigned lane, unsigned tile, unsigned word) {
  return tile * kTileNumbers + lane / 4 + word % 2 * 8;
}
/// The channel in its strip that a word of a lane's quad belongs to.
constexpr unsigned channel_at(unsigned lane, unsigned word) { return lane % 4 * 2 + word / 2; }

/// Where a group keeps a word within one base, counted in words.
constexpr unsigned word_offset(unsigned number, unsigned channel) {
  const unsigned lane = number % 8 * 4 + channel % kStripChannels / 2;
  const unsigned quad = channel / kStripChannels * kStripQuads + number / kTileNumbers * kTileQuads + lane;
  return quad * kQuadWords + channel % 2 * 2 + number % kTileNumbers / 8;
}

constexpr unsigned chunk_count(const rns::Shape& shape) {
  return static_cast<unsigned>(ceil_div(shape.padded, kMaxChunkStrips * kStripChannels));
}

/// For moduli of so many bits. It is padded to whole strips, and to as many strips in each chunk.
inline rns::Shape shape_for(std::uint64_t bits) {
  return rns::byte_shape(bits, chunk_count(rns::byte_shape(bits, kStripChannels)) * kStripChannels);
}

/// How a base is cut up. All its chunks have one length.
struct Layout {
  unsigned strips;
  unsigned chunks;
  unsigned chunk_strips;

  static constexpr Layout of(const rns::Shape& shape) {
    const unsigned strips = shape.padded / kStripChannels;
    return {strips, chunk_count(shape), strips / chunk_count(shape)};
  }

  /// Of a group in one base.
  [[nodiscard]] constexpr unsigned side_quads() const { return strips * kStripQuads; }
  [[nodiscard]] constexpr unsigned panel_quads() const { return chunk_strips * kStripQuads; }

  /// The word of a matrix that holds one plane of the entries for the four bytes of a source channel.
  [[nodiscard]] constexpr unsigned entry_offset(unsigned source, unsigned target, unsigned plane) const {
    const unsigned source_strip = source / kStripChannels;
    const unsigned panel = source_strip / chunk_strips * strips + strips - 1 - target / kStripChannels;
    const unsigned half_tile = (source_strip % chunk_strips * kPlanes + plane) * 2 + source % 2;
    const unsigned quad = panel * panel_quads() + half_tile * kStripChannels + target % kStripChannels;
    return quad * kQuadWords + source % kStripChannels / 2;
  }
  [[nodiscard]] constexpr unsigned corrections_offset() const {
    return chunks * strips * panel_quads() * kQuadWords;
  }
  [[nodiscard]] constexpr unsigned matrix_words() const {
    return corrections_offset() + strips * kStripChannels;
  }
};

}  // namespace pqrsa::kernels::cuda::residues
