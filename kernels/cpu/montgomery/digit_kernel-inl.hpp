// Chooses the integer kernel for a length of modulus.
#if defined(PQRSA_MONTGOMERY_DIGIT_KERNEL) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_DIGIT_KERNEL
#undef PQRSA_MONTGOMERY_DIGIT_KERNEL
#else
#define PQRSA_MONTGOMERY_DIGIT_KERNEL
#endif

#include "kernels/cpu/montgomery/karatsuba_square-inl.hpp"
#include "kernels/cpu/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

/// One instance of DigitProduct, at one length.
struct DigitKernel {
  Digits digits;
  std::size_t multiply_adds_per_square;
  std::size_t extra_words;
  void (*prepare)(const DigitModulus&);
  void (*multiply)(Word*, const Word*, const Word*, const DigitModulus&);
  void (*square)(Word*, const Word*, Word, const DigitModulus&);
};

/// R is at least 2^kSpareBits times the modulus, so that twice a square of R / 4 is again at most R / 4.
inline constexpr std::uint64_t kSpareBits = 5;

template <class Digit, int kRows>
DigitKernel schoolbook_kernel(std::uint64_t bits) {
  using Product = DigitProduct<Digit, kRows>;
  const std::size_t count = round_up(ceil_div(bits + kSpareBits, Digit::kBits), kRows);
  return {{count, Digit::kBits},
          (count * (count + 1) / 2 + count * count) * Digit::kColumnsPerProduct,
          0,
          &Product::prepare,
          &Product::multiply,
          &Product::square};
}

/// The kernel with the fewest digits, and of those the first.
template <class Digit, int... kRows>
DigitKernel shortest_kernel(std::uint64_t bits) {
  return std::min({schoolbook_kernel<Digit, kRows>(bits)...},
                  [](const DigitKernel& x, const DigitKernel& y) { return x.digits.count < y.digits.count; });
}

/// Six rows and their columns fill AVX2's sixteen registers. The other heights make the digits fit closely.
inline DigitKernel digit_kernel(std::uint64_t bits) {
#if HWY_TARGET == HWY_AVX3
  if (use_ifma()) return shortest_kernel<IfmaDigit, 10, 5, 4>(bits);
#endif
  const DigitKernel kernel = shortest_kernel<NarrowDigit, 6, 5, 4>(bits);
  if (kernel.digits.count < KaratsubaSquare::kLeastDigits || bits > KaratsubaSquare::kMostBits) return kernel;
  return {{KaratsubaSquare::kDigits, NarrowDigit::kBits},
          KaratsubaSquare::kProducts,
          KaratsubaSquare::kExtraWords,
          &KaratsubaSquare::prepare,
          &DigitProduct<NarrowDigit, 6>::multiply,
          &KaratsubaSquare::square};
}

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
