// From the inexact coefficients of a product back to balanced digits, with a guard on round-off.
//
// Digits of b bits lie in [-2^(b-1), 2^(b-1)), but for a few that exceed it by at most 2^9. Coefficients of
// random numbers are then near 2^45, and wrong by some hundredths. Contrived numbers reach 2^51, where
// rounding can give the wrong integer. So each coefficient is rounded to a multiple of 1/2, and the guard
// trips on any that is not whole, or is beyond 2^49 either way. An error passes only if it is over 3/4 while
// no other in the whole exponentiation is seen to reach 1/4. That is the usual test of floating-point
// products: strong evidence, not a proof.
#if defined(PQRSA_MONTGOMERY_FFT_CARRY) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_FFT_CARRY
#undef PQRSA_MONTGOMERY_FFT_CARRY
#else
#define PQRSA_MONTGOMERY_FFT_CARRY
#endif

#include "kernels/cpu/montgomery/fft-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

/// Adding this to a number below 2^51 rounds it to an integer, which the low bits of the sum then hold.
inline constexpr double kRounder = 0x1.8p52;

class Carrier {
 public:
  explicit Carrier(const FftPlan& plan)
      : Carrier(plan.length, kLeafLength / static_cast<double>(plan.length), 1 << plan.digit_bits) {}

  /// A mask of the lanes whose round-off has been too large at some time.
  [[nodiscard]] Word tripped() const {
    return hn::Not(mask_if_zero(hn::ShiftRight<51>(seen_) | (seen_ & word(1))));
  }

  /// Takes the two halves that `join_leaves` gives modulo R, carries that number, and halves it for kNext.
  template <Wrap kNext>
  HWY_NOINLINE HWY_FLATTEN void carry_and_halve(Complex* values) {
    const auto add_up = [&](Complex sum, Complex difference, const Pair& carried, Word& seen) HWY_ATTR {
      const auto add = [&](Real value, Real scale, Real floor) HWY_ATTR {
        return watched(hn::MulAdd(value, scale, hn::MulAdd(floor, inverse_base_, halves_.offset)),
                       halves_.offset, seen);
      };
      return Pair{{add(hn::MulAdd(sum.im, cotangent_, sum.re), scale_, carried.first.re),
                   add(sum.im, scale_by_sin120_, carried.first.im)},
                  {add(difference.im, scale_by_sin120_, carried.second.re),
                   add(hn::MulSub(difference.im, cotangent_, difference.re), scale_, carried.second.im)}};
    };
    const auto write = [values, half = half_](std::size_t j, const Pair& digits) HWY_ATTR {
      halve<kNext>(values[j], values[half + j], digits.first, digits.second);
    };
    carry<Wrap::radix>(values, halves_, add_up, write);
  }

  /// Takes the two halves modulo Q, and gives the digits of that number times `factor` / X. The factor is 1
  /// or 2, and comes after the rounding so as not to double the errors.
  HWY_NOINLINE HWY_FLATTEN void divide_and_carry(Complex* out, const Complex* values, Real factor) {
    const Real offset = hn::NegMulAdd(factor, real(kHalfRounder), wholes_.offset);
    const auto add_up = [&](Complex sum, Complex difference, const Pair& carried, Word& seen) HWY_ATTR {
      const auto add = [&](Real rounded, Real floor) HWY_ATTR {
        return hn::MulAdd(watched(rounded, halves_.rounder, seen), factor,
                          hn::MulAdd(floor, inverse_base_, offset));
      };
      const Real rounder = halves_.rounder;
      return Pair{
          {add(hn::MulAdd(sum.im, scale_, rounder), carried.first.re),
           add(hn::NegMulAdd(sum.re, scale_, rounder), carried.first.im)},
          {add(hn::MulAdd(difference.im - difference.re, scale_times_sin45_, rounder), carried.second.re),
           add(hn::NegMulAdd(difference.re + difference.im, scale_times_sin45_, rounder),
               carried.second.im)}};
    };
    const auto write = [out, half = half_](std::size_t j, const Pair& digits) HWY_ATTR {
      out[j] = digits.first;
      out[half + j] = digits.second;
    };
    carry<Wrap::quotient>(values, wholes_, add_up, write);
  }

 private:
  /// Adding this to a number below 2^49 rounds it to a multiple of 1/2, and leaves the top 13 bits as they
  /// are.
  static constexpr double kHalfRounder = 0x1.4p51;

  /// What lies at one position of each half. The four runs of digits are carried side by side.
  struct Pair {
    Complex first;
    Complex second;
  };

  /// A sum is a coefficient and the carry into it, plus the rounder and half the base. Its low bits are then
  /// those of a digit, and clearing them leaves its floor: the rounder, plus the base times the next carry.
  struct FixedPoint {
    FixedPoint(double rounder_value, double base)
        : rounder(real(rounder_value)),
          offset(real(rounder_value + base / 2 - rounder_value / base)),
          half_base(hn::Xor(rounder, real(rounder_value + base / 2))),
          digit_bits(hn::BitCast(RealTag(), hn::ShiftLeft<1>(hn::BitCast(WordTag(), half_base)) - word(1))) {}

    Real rounder;
    Real offset;  ///< What a sum needs beside the coefficient, and the last floor over the base.
    Real half_base;
    Real digit_bits;
  };

  Carrier(std::size_t length, double scale, double base)
      : scale_(real(scale)),
        scale_by_sin120_(real(scale / kSin120)),
        scale_times_sin45_(real(scale * kSin45)),
        inverse_base_(real(1 / base)),
        halves_(kHalfRounder, base),
        wholes_(kRounder, base),
        half_(length / 2) {}

  /// `model` is any whole number in the range of kHalfRounder.
  static HWY_INLINE Real watched(Real rounded, Real model, Word& seen) {
    seen = pinned(seen | hn::BitCast(WordTag(), hn::Xor(rounded, model)));
    return rounded;
  }

  static HWY_INLINE Complex digits_of(const Complex& sums, Complex& floors, const FixedPoint& point) {
    floors = {hn::AndNot(point.digit_bits, sums.re), hn::AndNot(point.digit_bits, sums.im)};
    return sums - Complex{hn::Or(floors.re, point.half_base), hn::Or(floors.im, point.half_base)};
  }

  [[nodiscard]] HWY_INLINE Complex carry_of(const Complex& floors, const FixedPoint& point) const {
    return {(floors.re - point.rounder) * inverse_base_, (floors.im - point.rounder) * inverse_base_};
  }

  /// Adds a carry to the lowest digits of a run, and what is left of it to the next.
  HWY_INLINE void absorb(Complex& lowest, Complex& next, const Complex& carried) const {
    const Real offset = hn::Or(wholes_.rounder, wholes_.half_base);
    Complex floors;
    lowest = digits_of(lowest + Complex{offset, offset} + carried, floors, wholes_);
    next = next + carry_of(floors, wholes_);
  }

  /// add_up(sum, difference, floors, seen) undoes the halving of two values, and gives their sums.
  /// write(j, digits) gets every position once, after it has been read.
  template <Wrap kWrap, class AddUp, class Write>
  HWY_INLINE void carry(const Complex* values, const FixedPoint& point, const AddUp& add_up,
                        const Write& write) {
    const std::size_t half = half_;
    Word seen = seen_;
    Pair floors{{point.rounder, point.rounder}, {point.rounder, point.rounder}};
    const auto digits_at = [&](std::size_t j) HWY_ATTR {
      const Complex plus = pinned(values[j]);
      const Pair sums = add_up(plus + values[half + j], plus - values[half + j], floors, seen);
      return Pair{digits_of(sums.first, floors.first, point), digits_of(sums.second, floors.second, point)};
    };
    Pair lowest = digits_at(0);
    Pair next = digits_at(1);
    for (std::size_t j = 2; j < half; ++j) write(j, digits_at(j));
    seen_ = seen;

    // The first half carries into the second, and that into the first, times X: X^2 is -X - 1 or -1.
    const Complex top = carry_of(floors.second, point);
    absorb(lowest.first, next.first, {real(0) - top.im, kWrap == Wrap::radix ? top.re - top.im : top.re});
    absorb(lowest.second, next.second, carry_of(floors.first, point));
    write(0, lowest);
    write(1, next);
  }

  // Read from memory as they are needed, these leave the registers to the carries.
  Real scale_;
  Real scale_by_sin120_;
  Real scale_times_sin45_;
  Real inverse_base_;
  Real cotangent_ = real(0.5 / kSin120);
  FixedPoint halves_;
  FixedPoint wholes_;
  Word seen_ = word(0);  // The bits in which any rounded number has differed from its model.
  std::size_t half_;
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
