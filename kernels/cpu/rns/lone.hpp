// Exponentiates one number, as Pearson meant: its channels are spread over SIMD lanes and over threads.
#pragma once

#include <cstdint>

#include "kernels/cpu/threads.hpp"
#include "kernels/rns/ladder.hpp"

namespace pqrsa::kernels::cpu::residues {

/// One number's table is small beside the matrices, so it has wider windows than a group has.
inline constexpr unsigned kLoneWindowBits = 5;
/// The target channels of a strip. With AVX2 their sums fill eight registers.
inline constexpr unsigned kLoneColumns = 32;

struct Lone {
  rns::Tables tables;
  /// For the conversion from each side, with strips of kLoneColumns. That from W contains the modulus.
  const rns::Word* matrices[2];
  ConstBatch modulus;
  Limb* memory;  ///< Aligned, with lone_limbs limbs.
};

std::uint64_t lone_limbs(const rns::Shape& shape);
/// How many of so many threads pay for their meeting after each conversion.
unsigned lone_threads(const rns::Shape& shape, unsigned threads);

/// Each batch has one number.
void lone_power(Threads& threads, const Lone& lone, Batch out, ConstBatch base, ConstBatch exponent);

}  // namespace pqrsa::kernels::cpu::residues
