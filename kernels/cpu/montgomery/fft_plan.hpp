// The shape and the constants of the floating-point transforms of fft-inl.hpp.
//
// With digits of b bits and X = 2^(b length), a number is low + high X. Modulo X^2 + X + 1, X acts as the
// cube root of unity w; modulo X^2 + 1, as i. So a number is a polynomial in x = 2^b with the complex
// coefficients low_j + high_j w, or low_j + high_j i, and a product is one modulo x^length - w, or x^length -
// i.
//
// A pass of radix r splits every block, a residue modulo x^(r s) - c, into r residues modulo x^s - c', one
// for each r-th root c' of c. The first has radix 2, and shares a loop with the carries. The last leaves
// blocks of 3, which are cheaper to multiply as they are than to split again. For length 72:
//
//   1 block of 72  --halving-->  2 of 36  --radix 3-->  6 of 12  --radix 4-->  24 leaves of 3
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace pqrsa::kernels::cpu::montgomery {

/// The modulus of a transform: R = X^2 + X + 1, which is Montgomery's radix, or Q = X^2 + 1.
enum class Wrap { radix, quotient };

struct Twiddle {
  double re;
  double im;
};

inline constexpr std::size_t kLeafLength = 3;

struct FftPass {
  int radix;
  std::size_t blocks;
  std::size_t stride;  ///< The length of the blocks that it makes.
  /// For each Wrap and each block, the powers 1 to radix - 1 of the first root c'.
  std::array<std::vector<Twiddle>, 2> twiddles;
};

struct FftPlan {
  std::size_t length;  ///< A multiple of 6.
  int digit_bits;
  std::vector<FftPass> passes;                     ///< Those after the halving, of radix 2, 3 or 4.
  std::array<std::vector<Twiddle>, 2> leaf_roots;  ///< For each Wrap and each leaf, the c of its x^3 - c.
};

/// The shortest plan for moduli below 2^bits. It lives as long as the process.
const FftPlan& fft_plan(std::uint64_t bits);

}  // namespace pqrsa::kernels::cpu::montgomery
