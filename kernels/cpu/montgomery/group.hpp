// The SIMD kernels, as the threads see them: one call takes as many numbers as there are lanes.
// All of this follows the SIMD level that is selected.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/exponentiator.hpp"

namespace pqrsa::kernels::cpu::montgomery {

enum class Operation { fermat, power, public_power, multiply_add, table_products };

enum class Arithmetic {
  exact,  ///< Integer digits. It takes every modulus.
  fft,    ///< Floating-point transforms, for moduli of kMinFftBits or more, in Fermat tests and powers.
};

/// The arguments of a call of Montgomery.
struct Job {
  Operation operation;
  std::uint64_t bits;  ///< Moduli are below 2^bits.
  ConstBatch moduli{};
  Batch out{};          ///< For a Fermat test, flags of one limb.
  ConstBatch first{};   ///< Bases or left factors.
  ConstBatch second{};  ///< Exponents or right factors.
  ConstBatch addends{};
  Limb public_exponent = 0;
  const TableProducts* products = nullptr;
};

inline constexpr std::uint64_t kMinFftBits = 1024;

struct KernelShape {
  std::uint64_t lanes;
  std::uint64_t scratch_limbs;      ///< A multiple of kAlignmentLimbs.
  double multiply_adds_per_square;  ///< In one lane. A multiplication with nothing added counts too.
  std::uint64_t radix_bits;         ///< Of the exact arithmetic.
};

KernelShape kernel_shape(Operation operation, std::uint64_t bits, Arithmetic arithmetic);

/// Which takes less time over a long exponentiation.
Arithmetic faster_arithmetic(std::uint64_t bits);

/// Computes the job's numbers at `indices`, of which there are from one to `lanes`. Returns a bit for each
/// that this arithmetic could not take; its output is left as it was. `scratch` is aligned as a workspace.
/// With `same_moduli`, the scratch space still holds the constants of these moduli from an exact power or
/// any product of the same job, and they are not computed again.
unsigned run_group(const Job& job, Arithmetic arithmetic, std::span<const std::uint64_t> indices,
                   Limb* scratch, bool same_moduli = false);

/// Runs nothing but the arithmetic's multiply-add for a few milliseconds. Returns how many, in all lanes.
double run_multiply_adds(Arithmetic arithmetic);

}  // namespace pqrsa::kernels::cpu::montgomery
