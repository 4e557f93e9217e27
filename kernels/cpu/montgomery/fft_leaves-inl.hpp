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

/// Multiplies each leaf by that of `factor`, and with kAdd adds that of `addend`.
template <bool kAdd = false>
HWY_NOINLINE void multiply_leaves(const FftPlan& plan, Wrap wrap, Complex* leaf, const Complex* factor,
                                  const Complex* addend = nullptr) {
  for (const Twiddle& root : plan.leaf_roots[static_cast<int>(wrap)]) {
    const Complex c = broadcast(root);
    // The leaf, and the leaf times x and x^2, are three overlapping runs of these.
    const Complex terms[5] = {leaf[1] * c, leaf[2] * c, leaf[0], leaf[1], leaf[2]};
    Complex sums[kLeafLength];
    PQRSA_UNROLL
    for (std::size_t j = 0; j < kLeafLength; ++j) {
      const Complex b = pinned(factor[j]);
      PQRSA_UNROLL
      for (std::size_t k = 0; k < kLeafLength; ++k) {
        const Complex& a = terms[2 + k - j];
        sums[k] = j > 0 ? multiply_add(a, b, sums[k]) : (kAdd ? multiply_add(a, b, addend[k]) : a * b);
      }
    }
    PQRSA_UNROLL
    for (std::size_t k = 0; k < kLeafLength; ++k) leaf[k] = sums[k];
    leaf += kLeafLength;
    factor += kLeafLength;
    if (kAdd) addend += kLeafLength;
  }
}

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
