// Montgomery multiplication in a residue number system, after Pearson, "A Parallel Implementation of RSA"
// (1996), sections 3.2 and 3.3.
//
// There are two bases of k primes each, with products W < V. A number x is stored in both: as x 2^32 mod m
// in a channel of W, and as x 2^32 / W mod m in a channel of V. One step modulo N is
//
//   in W:  q = -x y / N          then convert q from W to V
//   in V:  r = (x y + q N) / W   then convert r from V to W
//
// Since V holds everything divided by W, its line is just two products and a sum of stored words.
//
// To convert x from a base with product M, cut its stored words into digits d_j. For constants c_j below M,
//
//   x = sum of d_j c_j  -  a M,    a = floor(sum of d_j c_j / M).
//
// Modulo each channel of the other base the first sum is a product with a constant matrix. One more column,
// of the fractions c_j / M rounded down, estimates the second sum: never too high, and at most 1/4 too low.
//
//   From W, the estimate is rounded down. That gives q, or q + W when q < W/4: harmless, since r only grows
//   by N. So r < x y / W + 5N/4.
//   From V, it is rounded to the nearest. That is exact for every r below V/2.
//
// With N < W/16, factors below W/4 give r < W/4 even when their product is doubled, so steps can be chained.
//
// Pearson also swaps the roles of the bases at every step. Steps would then divide by W and by V in turn,
// and Montgomery's form would need a cube root of W^2 V modulo N. Here only the conversions alternate.
#pragma once

#include <cstdint>

#include "kernels/rns/channel.hpp"

namespace pqrsa::kernels::rns {

enum Side : unsigned { kW, kV };

/// The sizes of a pair of bases, and of the arithmetic that a back end converts with.
struct Shape {
  unsigned channels;       ///< In each base.
  unsigned channel_bits;   ///< The channels are the largest primes of this many bits, at most 32.
  unsigned digit_bits;     ///< Of the digits of words and of matrix entries.
  unsigned fraction_bits;  ///< Kept of each fraction.
  unsigned sum_bits;       ///< Of the accumulator for a column.
  unsigned product_bits;   ///< Of W and V.
  unsigned limbs;          ///< Of W and V.
  unsigned padded;         ///< Channels in a base with its padding.

  bool operator==(const Shape&) const = default;
};

/// The constants of a pair of bases, in the memory of a back end. None of them depends on a modulus.
struct Tables {
  Shape shape;
  /// `padded` for each side.
  const Channel* channels[2];
  /// For each side, k + 1 rows of k words: M / m for each channel m, and then -M, in the stored form of the
  /// other base, times 2^64.
  const Word* cofactors[2];
  /// k + 1 rows of `limbs` limbs: V / m for each channel m, and then -V.
  const Limb* crt_rows;
  /// These have `limbs` limbs, and W^2 = square_high 2^product_bits + square_low.
  const Limb* product;
  const Limb* square_high;
  const Limb* square_low;
  const Limb* unit;
};

/// What a step multiplies by in one channel, in stored form: -1 / N in W, and N in V.
PQRSA_PORTABLE Word modulus_factor(Side side, const Channel& channel, Word residue) {
  return side == kW ? channel.negated_reciprocal(residue) : residue;
}

/// The entries of a conversion's matrix, which each back end lays out in its own way. A row belongs to one
/// digit of a source channel, and is known by that channel and a weight: c_j is the weight times M / m.
struct Conversion {
  const Channel* from;
  const Channel* to;
  const Word* cofactors;
  unsigned channels;
  /// Null, or the modulus_factor of each channel on either side. Those fold a shared N into the conversion
  /// from W, which then takes x y and gives q N. The matrix is then as secret as N.
  const Word* from_factors = nullptr;
  const Word* to_factors = nullptr;

  /// For the digit of channel `source` that starts at `bit`.
  [[nodiscard]] PQRSA_PORTABLE Word weight(unsigned source, unsigned bit) const {
    const Word plain = from[source].multiply(Word{1} << bit, from[source].crt_scale);
    return from_factors == nullptr ? plain : from[source].multiply(plain, from_factors[source]);
  }

  /// Channel::reduce turns a sum of digits times entries into the stored form.
  [[nodiscard]] PQRSA_PORTABLE Word entry(unsigned source, Word weight, unsigned target) const {
    const Word plain = to[target].multiply(weight, cofactors[source * channels + target]);
    return to_factors == nullptr ? plain : to[target].multiply(plain, to_factors[target]);
  }

  /// c_j / M, with 64 bits after the point.
  [[nodiscard]] PQRSA_PORTABLE std::uint64_t fraction(unsigned source, Word weight) const {
    return from[source].fraction(weight);
  }

  /// The entry for the digit of the estimate that starts at `bit`.
  [[nodiscard]] PQRSA_PORTABLE Word correction(unsigned bit, unsigned target) const {
    return entry(channels, Word{1} << bit, target);
  }
};

/// `factors` is null or, from W, the modulus_factor of every channel of W and then of V, without padding.
PQRSA_PORTABLE Conversion conversion_from(Side side, const Tables& tables, const Word* factors = nullptr) {
  const unsigned channels = tables.shape.channels;
  const bool from_w = side == kW;
  return {.from = from_w ? tables.channels[kW] : tables.channels[kV],
          .to = from_w ? tables.channels[kV] : tables.channels[kW],
          .cofactors = from_w ? tables.cofactors[kW] : tables.cofactors[kV],
          .channels = channels,
          .from_factors = factors,
          .to_factors = factors == nullptr ? nullptr : factors + channels};
}

}  // namespace pqrsa::kernels::rns
