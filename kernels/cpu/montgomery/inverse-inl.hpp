// -1/n modulo R = X^2 + X + 1 in every lane, in constant time.
//
// From f = R, g = n, d = 0 and e = 1, division steps keep f = d n and g = e n modulo R, and end with
// f = +-gcd(n, R).
#if defined(PQRSA_MONTGOMERY_INVERSE) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_INVERSE
#undef PQRSA_MONTGOMERY_INVERSE
#else
#define PQRSA_MONTGOMERY_INVERSE
#endif

#include "kernels/cpu/montgomery/division_steps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

class RadixInverter {
 public:
  /// X is 2^half_bits.
  RadixInverter(std::uint64_t half_bits, Arena& arena)
      : half_bits_(half_bits),
        digits_{ceil_div(2 * half_bits, kBits) + 2, kBits},
        f_(arena.take(digits_.count)),
        g_(arena.take(digits_.count)),
        d_(arena.take(digits_.count)),
        e_(arena.take(digits_.count)) {}

  /// Writes a number congruent to -1/n, in two's complement, of magnitude below 2^11 R. `to` spans at most
  /// 60 bits more than X^2. Returns a mask of the lanes where that failed.
  Word invert(Word* out, Digits to, const Word* n, Digits from) {
    for (Word* number : {f_, d_, e_}) fill(number, digits_.count, word(0));
    for (std::uint64_t term = 0; term < 3; ++term)
      f_[term * half_bits_ / kBits] = word(1U << (term * half_bits_ % kBits));
    recut(g_, digits_, n, from);
    e_[0] = word(1);

    // Random numbers need about 2.05 steps a bit. One that needs more than these fails, and is never wrong.
    DivisionSteps division;
    for (std::uint64_t steps = 0; steps < 2 * half_bits_ * 17 / 8 + 2 * kBits; steps += kBits) {
      division.find_next(f_[0], g_[0]);
      apply(division, f_, g_);
      apply(division, d_, e_);
    }

    const Word negative = mask_if_negative(f_[digits_.count - 1]);
    for (std::size_t j = 0; j < digits_.count; ++j) d_[j] = select(negative, d_[j], word(0) - d_[j]);
    propagate_carries(d_, digits_);
    recut(out, to, d_, digits_);
    return hn::Not(mask_if_unit(f_, digits_.count));
  }

 private:
  static constexpr int kBits = DivisionSteps::kBits;

  /// Each sum is made divisible by a multiple of R below 2^30 R, so a magnitude grows by at most R. For f and
  /// g that multiple is zero.
  HWY_INLINE void apply(const DivisionSteps& division, Word* x, Word* y) const {
    DivisionSteps::Sweep sweep(division, x, y);
    const Word x_multiple = (word(0) - sweep.x_sum()) & low_bits(kBits);
    const Word y_multiple = (word(0) - sweep.y_sum()) & low_bits(kBits);
    for (std::uint64_t term = 0; term < 3; ++term) {
      sweep.advance_to(term * half_bits_ / kBits);
      sweep.add(hn::ShiftLeftSame(x_multiple, static_cast<int>(term * half_bits_ % kBits)),
                hn::ShiftLeftSame(y_multiple, static_cast<int>(term * half_bits_ % kBits)));
    }
    sweep.finish(digits_.count);
  }

  std::uint64_t half_bits_;
  Digits digits_;
  Word* f_;
  Word* g_;
  Word* d_;
  Word* e_;
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
