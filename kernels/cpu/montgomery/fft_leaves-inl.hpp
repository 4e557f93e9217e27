// Products of transforms, leaf by leaf. A leaf is a polynomial of three terms modulo x^3 - c.
#if defined(PQRSA_MONTGOMERY_FFT_LEAVES) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_FFT_LEAVES
#undef PQRSA_MONTGOMERY_FFT_LEAVES
#else
#define PQRSA_MONTGOMERY_FFT_LEAVES
#endif

#include "kernels/cpu/montgomery/fft-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

static_assert(kLeafLength == 3);

inline HWY_NOINLINE void square_leaves(const FftPlan& plan, Wrap wrap, Complex* leaf) {
  for (const Twiddle& root : plan.leaf_roots[static_cast<int>(wrap)]) {
    const Complex a0 = pinned(leaf[0]);
    const Complex a1 = pinned(leaf[1]);
    const Complex a2 = pinned(leaf[2]);
    const Complex wrapped = a2 * broadcast(root);
    const Complex twice0 = a0 + a0;
    const Complex twice1 = a1 + a1;
    leaf[2] = multiply_add(twice0, a2, {hn::NegMulAdd(a1.im, a1.im, a1.re * a1.re), twice1.re * a1.im});
    leaf[1] = multiply_add(wrapped, a2, twice0 * a1);
    leaf[0] = multiply_add(wrapped, twice1, {hn::NegMulAdd(a0.im, a0.im, a0.re * a0.re), twice0.re * a0.im});
    leaf += kLeafLength;
  }
}

/// A factor keeps c b_1, c b_2, b_0, b_1 and b_2 for each leaf b. Three overlapping runs of those are b times
/// x^2, x and 1.
inline constexpr std::size_t kFactorTerms = 5;

inline std::size_t factor_length(const FftPlan& plan) { return plan.length / kLeafLength * kFactorTerms; }

/// Turns a transform into a factor, in place.
inline void make_factor(const FftPlan& plan, Wrap wrap, Complex* values) {
  const std::vector<Twiddle>& roots = plan.leaf_roots[static_cast<int>(wrap)];
  for (std::size_t j = roots.size(); j-- > 0;) {
    const Complex* const leaf = values + j * kLeafLength;
    const Complex c = broadcast(roots[j]);
    const Complex terms[kFactorTerms] = {leaf[1] * c, leaf[2] * c, leaf[0], leaf[1], leaf[2]};
    PQRSA_UNROLL
    for (std::size_t k = 0; k < kFactorTerms; ++k) values[j * kFactorTerms + k] = terms[k];
  }
}

/// Multiplies each leaf by that of `factor`, and with kAdd adds that of `addend`.
template <bool kAdd = false>
HWY_NOINLINE void multiply_leaves(const FftPlan& plan, Complex* leaf, const Complex* factor,
                                  const Complex* addend = nullptr) {
  for (const Complex* const end = leaf + plan.length; leaf != end;
       leaf += kLeafLength, factor += kFactorTerms) {
    Complex sums[kLeafLength];
    PQRSA_UNROLL
    for (std::size_t j = 0; j < kLeafLength; ++j) {
      const Complex a = pinned(leaf[j]);
      PQRSA_UNROLL
      for (std::size_t k = 0; k < kLeafLength; ++k) {
        const Complex& b = factor[2 + k - j];
        sums[k] = j > 0 ? multiply_add(b, a, sums[k]) : (kAdd ? multiply_add(b, a, addend[k]) : b * a);
      }
    }
    PQRSA_UNROLL
    for (std::size_t k = 0; k < kLeafLength; ++k) leaf[k] = sums[k];
    if (kAdd) addend += kLeafLength;
  }
}

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
