// How many multiply-adds the kernels issue, which is faster, and how many the processor could issue.
#if defined(PQRSA_MONTGOMERY_COST) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_COST
#undef PQRSA_MONTGOMERY_COST
#else
#define PQRSA_MONTGOMERY_COST
#endif

#include "kernels/cpu/montgomery/digit_kernel-inl.hpp"
#include "kernels/cpu/montgomery/fft_plan.hpp"
#include "kernels/cpu/montgomery/group.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

/// Without a fused multiply-add, the FFT is slower and rounds more.
inline constexpr bool kHasFft = HWY_NATIVE_FMA != 0;

inline double multiply_adds_per_square(std::uint64_t bits, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::exact)
    return static_cast<double>(digit_kernel(bits).multiply_adds_per_square);
  // For each point: 9 in the halvings, 41 in products of leaves, and 16 in the three carries.
  const FftPlan& plan = fft_plan(bits);
  std::size_t total = 66 * plan.length;
  for (const FftPass& pass : plan.passes) {
    // Four for each twiddle, and six in each transform of length 3.
    const std::size_t per_butterfly = 4 * (pass.radix - 1) + (pass.radix == 3 ? 6 : 0);
    total += 7 * pass.blocks * pass.stride * per_butterfly;
  }
  return static_cast<double>(total);
}

inline Arithmetic faster(std::uint64_t bits) {
  if (!kHasFft || bits < kMinFftBits) return Arithmetic::exact;
  // The time of one of the FFT's multiply-adds, with the additions around it, in those of digits (Zen 4).
  const double weight = use_ifma() ? 1.5 : 1.15;
  const bool fft_wins = weight * multiply_adds_per_square(bits, Arithmetic::fft) <
                        multiply_adds_per_square(bits, Arithmetic::exact);
  return fft_wins ? Arithmetic::fft : Arithmetic::exact;
}

/// The floating-point multiply-add, in the manner of a digit.
struct FusedDigit {
  static constexpr int kColumnsPerProduct = 1;
  static HWY_INLINE void multiply_add(Real* columns, Real x, Real y) {
    columns[0] = hn::MulAdd(x, y, columns[0]);
  }
};

template <class Digit, class Tag = WordTag>
double saturate_with() {
  // Twelve independent sums cover the latency of two or three multipliers, and fit in the registers.
  constexpr int kSums = 12;
  constexpr int kRounds = 1 << 20;
  // The compiler cannot see that all values are zero, so it can neither merge nor drop the products.
  const volatile Limb unknown = 0;
  const auto zero = hn::BitCast(Tag(), word(unknown));
  hn::Vec<Tag> sums[kSums];
  PQRSA_UNROLL
  for (int k = 0; k < kSums; ++k) sums[k] = hn::BitCast(Tag(), word(unknown));
  for (int round = 0; round < kRounds; ++round) {
    PQRSA_UNROLL
    for (int k = 0; k < kSums; k += Digit::kColumnsPerProduct) Digit::multiply_add(sums + k, sums[k], zero);
  }
  auto total = zero;
  PQRSA_UNROLL
  for (int k = 0; k < kSums; ++k) total += sums[k];
  // The total is zero. Returning it keeps the loop alive.
  return static_cast<double>(Limb{kSums} * kRounds * kLanes) + static_cast<double>(hn::GetLane(total));
}

inline double saturate_multipliers(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::fft) return saturate_with<FusedDigit, RealTag>();
#if HWY_TARGET == HWY_AVX3
  if (use_ifma()) return saturate_with<IfmaDigit>();
#endif
  return saturate_with<NarrowDigit>();
}

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
