// Montgomery's method with fixed windows. The time of the transforms, and of GMP's own fast products, depends
// on the values, so products are by Karatsuba's method over those functions of GMP whose time does not.
#include "host/bigint/long_power.hpp"

#include <algorithm>
#include <bit>

#include "host/bigint/powmod.hpp"
#include "kernels/rns/positional.hpp"

namespace pqrsa::bigint {
namespace {

using storage::SecretLimbs;

constexpr mp_size_t kSchoolbookLimbs = 32;
constexpr unsigned kWindowBits = 6;
constexpr mp_size_t kEntries = 1 << kWindowBits;

/// Sets `out` to |low half - high half|, and returns 1 if the high half is the larger.
Limb difference_of_halves(Limb* out, const Limb* number, mp_size_t half, Limb* scratch) {
  const Limb borrow = mpn_sub_n(out, number, number + half, half);
  mpn_sub_n(scratch, number + half, number, half);
  mpn_cnd_swap(borrow, out, scratch, half);
  return borrow;
}

/// `limbs` stays even until it is halved to kSchoolbookLimbs or fewer. `scratch` has five times as many.
void karatsuba(Limb* out, const Limb* left, const Limb* right, mp_size_t limbs, Limb* scratch) {
  const bool squares = left == right;
  if (limbs <= kSchoolbookLimbs)
    return squares ? mpn_sec_sqr(out, left, limbs, scratch)
                   : mpn_sec_mul(out, left, limbs, right, limbs, scratch);
  const mp_size_t half = limbs / 2;
  Limb* const cross = scratch;
  Limb* const middle = scratch + limbs;
  Limb* const rest = middle + limbs;
  const Limb left_sign = difference_of_halves(middle, left, half, rest);
  const Limb right_sign = squares ? left_sign : difference_of_halves(middle + half, right, half, rest);
  karatsuba(cross, middle, squares ? middle : middle + half, half, rest);
  karatsuba(out, left, right, half, rest);
  karatsuba(out + limbs, left + half, right + half, half, rest);
  Limb carry = mpn_add_n(middle, out, out + limbs, limbs);
  carry += mpn_cnd_add_n(left_sign ^ right_sign, middle, middle, cross, limbs);
  carry -= mpn_cnd_sub_n(left_sign ^ right_sign ^ 1, middle, middle, cross, limbs);
  carry += mpn_add_n(out + half, out + half, middle, limbs);
  mpn_sec_add_1(out + half + limbs, out + half + limbs, half, carry, rest);
}

/// Its residues have one width, and are below the radix R, though not always below the modulus.
class LongRing {
 public:
  explicit LongRing(const mpz_class& modulus)
      : modulus_limbs_(static_cast<mp_size_t>(mpz_size(modulus.get_mpz_t()))),
        width_(static_cast<mp_size_t>(
            round_up(modulus_limbs_, std::bit_ceil(ceil_div(modulus_limbs_, kSchoolbookLimbs))))),
        modulus_(width_),
        inverse_(width_),
        product_(2 * width_),
        quotient_(2 * width_),
        multiple_(2 * width_),
        scratch_(std::max(5 * width_, mpn_sec_div_r_itch(2 * width_, modulus_limbs_))) {
    to_limbs(modulus_, modulus);
    // Newton's step x (2 + N x) doubles the right bits of -1 / N.
    inverse_[0] = 1;
    for (std::uint64_t bits = 1; bits < width_ * kLimbBits; bits *= 2) {
      full_product(product_, modulus_, inverse_);
      mpn_sec_add_1(product_.data(), product_.data(), width_, 2, scratch_.data());
      full_product(quotient_, product_, inverse_);
      std::copy_n(quotient_.begin(), width_, inverse_.begin());
    }
  }

  [[nodiscard]] mp_size_t width() const { return width_; }

  SecretLimbs enter(const mpz_class& value) {
    SecretLimbs shifted(2 * width_);
    to_limbs(std::span(shifted).subspan(width_), value);
    return reduced(std::move(shifted));
  }

  mpz_class leave(SecretLimbs residue) {
    SecretLimbs one(width_);
    one[0] = 1;
    multiply(residue, one);
    return from_limbs(reduced(std::move(residue)));
  }

  /// Sets x to x y / R.
  void multiply(SecretLimbs& x, const SecretLimbs& y) {
    full_product(product_, x, y);
    full_product(quotient_, product_, inverse_);
    full_product(multiple_, quotient_, modulus_);
    const Limb carry = mpn_add_n(product_.data(), product_.data(), multiple_.data(), 2 * width_);
    mpn_cnd_sub_n(carry, x.data(), product_.data() + width_, modulus_.data(), width_);
  }

 private:
  /// Of the first width() limbs of each.
  void full_product(SecretLimbs& out, const SecretLimbs& left, const SecretLimbs& right) {
    karatsuba(out.data(), left.data(), right.data(), width_, scratch_.data());
  }

  SecretLimbs reduced(SecretLimbs value) {
    mpn_sec_div_r(value.data(), std::ssize(value), modulus_.data(), modulus_limbs_, scratch_.data());
    value.resize(modulus_limbs_);
    value.resize(width_);
    return value;
  }

  mp_size_t modulus_limbs_;
  mp_size_t width_;
  SecretLimbs modulus_;
  SecretLimbs inverse_;  ///< -1 / N mod R
  SecretLimbs product_;
  SecretLimbs quotient_;
  SecretLimbs multiple_;
  SecretLimbs scratch_;
};

}  // namespace

mpz_class long_power(const mpz_class& base, const mpz_class& exponent, const mpz_class& modulus,
                     const std::function<void()>& check_stop) {
  LongRing ring(modulus);
  const auto multiply = [&](SecretLimbs& x, const SecretLimbs& y) {
    ring.multiply(x, y);
    check_stop();
  };
  SecretLimbs result = ring.enter(1);
  SecretLimbs factor = result;
  SecretLimbs table = result;
  for (const SecretLimbs step = ring.enter(base); std::ssize(table) < kEntries * ring.width();) {
    multiply(factor, step);
    table.insert(table.end(), factor.begin(), factor.end());
  }
  const kernels::ConstSpan limbs{mpz_limbs_read(exponent.get_mpz_t()), mpz_size(exponent.get_mpz_t())};
  for (std::uint64_t window = ceil_div(limbs.size * kLimbBits, kWindowBits); window-- > 0;) {
    for (unsigned bit = 0; bit < kWindowBits; ++bit) multiply(result, result);
    mpn_sec_tabselect(factor.data(), table.data(), ring.width(), kEntries,
                      kernels::rns::bits_at(limbs, window * kWindowBits, kWindowBits));
    multiply(result, factor);
  }
  return ring.leave(result);
}

}  // namespace pqrsa::bigint
