// The division steps of Bernstein and Yang, "Fast constant-time gcd computation and modular inversion",
// started at delta = 1/2, in every lane. They take an odd f and any g to +-gcd(f, g) and 0.
//
// Thirty steps depend only on the lowest digits of f and g, and are then applied to the long numbers as one
// matrix. Digits are in [0, 2^30), but for the last, which is signed.
#if defined(PQRSA_MONTGOMERY_DIVISION_STEPS) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_DIVISION_STEPS
#undef PQRSA_MONTGOMERY_DIVISION_STEPS
#else
#define PQRSA_MONTGOMERY_DIVISION_STEPS
#endif

#include "kernels/cpu/montgomery/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

class DivisionSteps {
  /// Takes (x, y) to (u x + v y, q x + r y) / 2^30. The magnitudes in a row sum to at most 2^30.
  struct Matrix {
    Word u, v, q, r;
  };

 public:
  static constexpr int kBits = 30;

  // GCC would compile an implicit constructor for the wrong instruction set.
  HWY_INLINE DivisionSteps() : zeta_(word(~Limb{0})) {}

  /// Takes the next thirty steps on the lowest digits, and keeps their matrix.
  HWY_INLINE void find_next(Word f, Word g) {
    Matrix m{word(1), word(0), word(0), word(1)};
    Word zeta = zeta_;
    for (int step = 0; step < kBits; ++step) {
      const Word subtract = mask_if_negative(zeta);
      const Word odd = word(0) - (g & word(1));
      g += ((f ^ subtract) - subtract) & odd;
      m.q += ((m.u ^ subtract) - subtract) & odd;
      m.r += ((m.v ^ subtract) - subtract) & odd;
      const Word swap = subtract & odd;
      zeta = (zeta ^ swap) - word(1);
      f += g & swap;
      m.u = hn::ShiftLeft<1>(m.u + (m.q & swap));
      m.v = hn::ShiftLeft<1>(m.v + (m.r & swap));
      g = hn::ShiftRight<1>(g);
    }
    zeta_ = zeta;
    matrix_ = m;
  }

  /// Applies the matrix to x and y in place, from the lowest digits up. It stands at one digit of the two
  /// sums, before their division. The lowest digits must be zero when it leaves them, as they are for f and
  /// g.
  class Sweep {
   public:
    HWY_INLINE Sweep(const DivisionSteps& steps, Word* x, Word* y) : m_(steps.matrix_), x_(x), y_(y) {
      take_products(word(kCarryOffset), word(kCarryOffset));
    }

    [[nodiscard]] HWY_INLINE Word x_sum() const { return x_sum_; }
    [[nodiscard]] HWY_INLINE Word y_sum() const { return y_sum_; }

    HWY_INLINE void add(Word to_x, Word to_y) {
      x_sum_ += to_x;
      y_sum_ += to_y;
      if (position_ > 0) write_below();
    }

    HWY_INLINE void advance_to(std::size_t position) {
      while (position_ < position) {
        ++position_;
        take_products(hn::ShiftRight<kBits>(x_sum_), hn::ShiftRight<kBits>(y_sum_));
        write_below();
      }
    }

    HWY_INLINE void finish(std::size_t digit_count) {
      advance_to(digit_count - 1);
      x_[position_] = hn::ShiftRight<kBits>(x_sum_) - word(kCarryOffset);
      y_[position_] = hn::ShiftRight<kBits>(y_sum_) - word(kCarryOffset);
    }

   private:
    /// AVX2 has no signed shift. So the sums are kept positive, and their carries too large by this.
    static constexpr Limb kCarryOffset = Limb{1} << 32;

    HWY_INLINE void take_products(Word x_carry, Word y_carry) {
      const auto product = [](Word a, Word b) HWY_ATTR { return multiply_halves<std::int32_t>(a, b); };
      const Word offset = word((kCarryOffset << kBits) - kCarryOffset);
      x_sum_ = x_carry + (product(m_.u, x_[position_]) + product(m_.v, y_[position_]) + offset);
      y_sum_ = y_carry + (product(m_.q, x_[position_]) + product(m_.r, y_[position_]) + offset);
    }

    HWY_INLINE void write_below() {
      x_[position_ - 1] = x_sum_ & low_bits(kBits);
      y_[position_ - 1] = y_sum_ & low_bits(kBits);
    }

    Matrix m_;
    Word x_sum_;
    Word y_sum_;
    Word* x_;
    Word* y_;
    std::size_t position_ = 0;
  };

 private:
  Word zeta_;  // -delta - 1/2.
  Matrix matrix_;
};

/// A mask of the lanes where an odd number is 1 or -1.
inline Word mask_if_unit(const Word* number, std::size_t digit_count) {
  const Word negative = mask_if_negative(number[digit_count - 1]);
  const Word mask = low_bits(DivisionSteps::kBits);
  Word beyond_one = hn::ShiftRight<1>((number[0] ^ negative) & mask);
  for (std::size_t j = 1; j < digit_count; ++j) beyond_one |= (number[j] ^ negative) & mask;
  return mask_if_zero(beyond_one);
}

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
