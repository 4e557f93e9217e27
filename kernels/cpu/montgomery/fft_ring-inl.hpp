// Montgomery multiplication by floating-point transforms, in the form of McLaughlin, "New frameworks for
// Montgomery's modular multiplication method". With R = X^2 + X + 1 and Q = X^2 + 1:
//
//   m = -a b / n  modulo R
//   (a b + m n) / R  modulo Q, where R is X, so that dividing by it is multiplying by -i
//
// Both moduli make products wrap round, so no transform is padded, and a square takes seven. Digits are
// balanced, so |m| is about R / 2 at most, and a result is within |a b| / R + 0.51 n of zero. Even doubled,
// that is below 1.25 n and far below Q / 2, so its residue modulo Q is the number itself.
//
// The form of x is a signed number congruent to x R. It needs gcd(n, R) = 1, and small round-off.
#if defined(PQRSA_MONTGOMERY_FFT_RING) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_FFT_RING
#undef PQRSA_MONTGOMERY_FFT_RING
#else
#define PQRSA_MONTGOMERY_FFT_RING
#endif

#include "kernels/cpu/montgomery/exact_ring-inl.hpp"
#include "kernels/cpu/montgomery/fft_carry-inl.hpp"
#include "kernels/cpu/montgomery/fft_leaves-inl.hpp"
#include "kernels/cpu/montgomery/inverse-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

class FftRing {
 public:
  /// `exact` has the same moduli, below 2^bits. It does the set-up, and plain numbers are in its digits.
  FftRing(std::uint64_t bits, ExactRing& exact, Arena& arena)
      : plan_(fft_plan(bits)),
        exact_(exact),
        digits_{2 * plan_.length + 1, plan_.digit_bits},
        carrier_(plan_),
        inverter_(half_bits(), arena),
        integers_(arena.take(digits_.count)),
        plain_radix_(arena.take(exact.size())),
        plain_spare_(arena.take(exact.size())),
        one_(arena.take(size())),
        other_(arena.take<Complex>(2 * factor_length(plan_))),
        inverse_(arena.take<Complex>(factor_length(plan_))),
        modulus_(arena.take<Complex>(factor_length(plan_))),
        work_(arena.take<Complex>(plan_.length)) {}

  /// The Words in an element, which is `length` Complex.
  [[nodiscard]] std::size_t size() const { return 2 * plan_.length; }
  [[nodiscard]] std::size_t packed_size() const { return plan_.length; }
  /// About how many packed elements can be read in the time of one product.
  [[nodiscard]] static std::size_t reads_per_product() { return 100; }
  [[nodiscard]] const Word* one() const { return one_; }
  /// The least residue of R, as a plain number.
  [[nodiscard]] const Word* plain_radix() const { return plain_radix_; }
  [[nodiscard]] Word tripped() const { return carrier_.tripped(); }

  /// Takes the modulus from the exact ring. Returns a mask of the lanes where it has no inverse.
  Word prepare() {
    const Word failed = inverter_.invert(integers_, digits_, exact_.modulus(), exact_.digits());
    balance(inverse_);
    transform(plan_, inverse_, work_, inverse_);
    make_factor(plan_, Wrap::radix, inverse_);
    load(modulus_, exact_.modulus());
    transform(plan_, work_, modulus_, modulus_);
    make_factor(plan_, Wrap::quotient, modulus_);

    // R = X (X + 1) + 1, where X is short enough to be a plain number.
    const int bits = exact_.digits().bits;
    fill(plain_spare_, exact_.size(), word(0));
    plain_spare_[half_bits() / bits] = word(Limb{1} << (half_bits() % bits));
    exact_.enter(plain_radix_, plain_spare_);
    plain_spare_[0] = word(1);
    exact_.enter(plain_spare_, plain_spare_);
    exact_.multiply(plain_radix_, plain_radix_, plain_spare_);
    exact_.leave(plain_radix_, plain_radix_);
    plain_radix_[0] += word(1);
    propagate_carries(plain_radix_, exact_.digits());
    exact_.reduce(plain_radix_);
    load(as_complex(one_), plain_radix_);
    return failed;
  }

  /// `out` may be `a`, but not `b`.
  void multiply(Word* out, const Word* a, const Word* b) {
    Complex* const other_modulo_q = other_ + factor_length(plan_);
    transform(plan_, other_, other_modulo_q, as_complex(b));
    make_factor(plan_, Wrap::radix, other_);
    make_factor(plan_, Wrap::quotient, other_modulo_q);
    transform(plan_, work_, as_complex(out), as_complex(a));
    multiply_leaves(plan_, work_, other_);
    multiply_leaves(plan_, as_complex(out), other_modulo_q);
    reduce(as_complex(out), real(1));
  }

  /// Squares `value`, and doubles it in the lanes where `doubling` is 1.
  void square(Word* value, Word doubling) {
    transform(plan_, work_, as_complex(value), as_complex(value));
    square_leaves(plan_, Wrap::radix, work_);
    square_leaves(plan_, Wrap::quotient, as_complex(value));
    reduce(as_complex(value), to_real(doubling + word(1)));
  }

  /// Each digit becomes a 32-bit integer, made positive by an offset.
  void pack(Word* out, const Word* element) const {
    for (std::size_t j = 0; j < plan_.length; ++j) {
      const Complex& pair = as_complex(element)[j];
      out[j] = to_integer(pair.re + real(kPackingOffset)) |
               hn::ShiftLeft<32>(to_integer(pair.im + real(kPackingOffset)));
    }
  }

  void unpack(Word* out, const Word* packed) const {
    for (std::size_t j = 0; j < plan_.length; ++j) {
      as_complex(out)[j] = {to_real(packed[j] & low_bits(32)) - real(kPackingOffset),
                            to_real(hn::ShiftRight<32>(packed[j])) - real(kPackingOffset)};
    }
  }

  /// From a number below the modulus to an element.
  void enter(Word* out, const Word* plain) {
    copy(plain_spare_, plain, exact_.size());
    exact_.multiply_plain(plain_spare_, plain_radix_);
    load(as_complex(out), plain_spare_);
  }

  /// Takes a number below the modulus as an element. So it stands for that number over R.
  void adopt(Word* out, const Word* number, Digits digits) {
    recut(integers_, digits_, number, digits);
    balance(as_complex(out));
  }

  /// From an element, which is overwritten, to its least residue. The ring's `one` is lost too.
  void leave(Word* out, Word* element) {
    fill(one_, size(), word(0));
    as_complex(one_)->re = real(1);
    multiply(element, element, one_);
    // That is within 0.51 n of zero, so adding n brings it between 0 and 2 n.
    recut(integers_, digits_, exact_.modulus(), exact_.digits());
    for (std::size_t j = 0; j < plan_.length; ++j) {
      integers_[j] += to_integer(as_complex(element)[j].re);
      integers_[plan_.length + j] += to_integer(as_complex(element)[j].im);
    }
    propagate_carries(integers_, digits_);
    recut(out, exact_.digits(), integers_, digits_);
    exact_.reduce(out);
  }

 private:
  static constexpr double kPackingOffset = 0x1p31;

  static Complex* as_complex(Word* element) { return reinterpret_cast<Complex*>(element); }
  static const Complex* as_complex(const Word* element) { return reinterpret_cast<const Complex*>(element); }

  static HWY_INLINE Real to_real(Word integer) {
    return hn::BitCast(RealTag(), integer + hn::BitCast(WordTag(), real(kRounder))) - real(kRounder);
  }
  static HWY_INLINE Word to_integer(Real integer) {
    return hn::BitCast(WordTag(), integer + real(kRounder)) - hn::BitCast(WordTag(), real(kRounder));
  }

  [[nodiscard]] std::uint64_t half_bits() const { return plan_.length * plan_.digit_bits; }

  /// Turns `integers_`, in two's complement, into balanced digits. What lies beyond X^2 wraps modulo R.
  void balance(Complex* out) {
    const Word half = word(Limb{1} << (digits_.bits - 1));
    for (std::size_t j = 0; j < digits_.count; ++j) integers_[j] += half;
    propagate_carries(integers_, digits_);
    const Word beyond = integers_[digits_.count - 1] - half;
    integers_[0] -= beyond;
    integers_[plan_.length] -= beyond;
    for (std::size_t j = 0; j < plan_.length; ++j) {
      out[j] = {to_real(integers_[j] - half), to_real(integers_[plan_.length + j] - half)};
    }
  }

  void load(Complex* out, const Word* plain) {
    recut(integers_, digits_, plain, exact_.digits());
    balance(out);
  }

  /// Takes the transforms of a b, modulo R in `work_` and modulo Q in `product`. Leaves the digits of the
  /// result times `factor` in `product`.
  void reduce(Complex* product, Real factor) {
    join_leaves(plan_, Wrap::radix, work_);
    carrier_.carry_and_halve<Wrap::radix>(work_);
    split_halves(plan_, Wrap::radix, work_);
    multiply_leaves(plan_, work_, inverse_);
    join_leaves(plan_, Wrap::radix, work_);
    carrier_.carry_and_halve<Wrap::quotient>(work_);
    split_halves(plan_, Wrap::quotient, work_);
    multiply_leaves<true>(plan_, work_, modulus_, product);
    join_leaves(plan_, Wrap::quotient, work_);
    carrier_.divide_and_carry(product, work_, factor);
  }

  const FftPlan& plan_;
  ExactRing& exact_;
  Digits digits_;  ///< An element's, and one more.
  Carrier carrier_;
  RadixInverter inverter_;
  Word* integers_;
  Word* plain_radix_;
  Word* plain_spare_;
  Word* one_;
  Complex* other_;    ///< A second factor, modulo R and then modulo Q.
  Complex* inverse_;  ///< -1/n, as a factor modulo R.
  Complex* modulus_;  ///< n, as a factor modulo Q.
  Complex* work_;
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
