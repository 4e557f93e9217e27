// Arithmetic modulo any odd number in each lane, in integer digits.
//
// The Montgomery form of x is any number up to R / 4 that is congruent to x R. Only `leave` and
// the plain operations reduce below the modulus, so a short modulus needs no care anywhere else.
#if defined(PQRSA_MONTGOMERY_EXACT_RING) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_EXACT_RING
#undef PQRSA_MONTGOMERY_EXACT_RING
#else
#define PQRSA_MONTGOMERY_EXACT_RING
#endif

#include <bit>

#include "kernels/cpu/montgomery/digit_kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

class ExactRing {
 public:
  /// For moduli below 2^bits.
  ExactRing(std::uint64_t bits, Arena& arena)
      : kernel_(digit_kernel(bits)),
        digits_(kernel_.digits),
        modulus_{word(0),
                 size(),
                 arena.take(size() + 1),
                 arena.take(size()),
                 arena.take(2 * size() + 1),
                 arena.take(size()),
                 arena.take(kernel_.extra_words)},
        one_(arena.take(size())),
        radix_(arena.take(size())),
        spare_(arena.take(size())) {}

  [[nodiscard]] Digits digits() const { return digits_; }
  /// The Words in an element.
  [[nodiscard]] std::size_t size() const { return digits_.count; }
  /// Two narrow digits share a Word.
  [[nodiscard]] std::size_t packed_size() const { return digits_.bits > 32 ? size() : ceil_div(size(), 2); }
  /// About how many packed elements can be read in the time of one product.
  [[nodiscard]] std::size_t reads_per_product() const { return 3 * size(); }
  [[nodiscard]] const Word* modulus() const { return modulus_.digits; }
  [[nodiscard]] const Word* one() const { return one_; }

  /// With `again`, the arena still holds the Montgomery forms of 1 and R for these moduli, or they are not
  /// needed.
  void set_modulus(const Word* limbs, std::size_t width, bool again) {
    recut(modulus_.digits, {size() + 1, digits_.bits}, limbs, {width, kLimbBits});
    HWY_ALIGN Limb inverses[kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      // An odd number is its own inverse modulo 8, and each of Newton's steps doubles the correct bits.
      const Limb low = lane_of(limbs[0], lane);
      Limb inverse = low;
      for (int step = 0; step < 5; ++step) inverse *= 2 - low * inverse;
      inverses[lane] = 0 - inverse;
    }
    modulus_.negated_inverse = hn::Load(WordTag(), inverses);
    kernel_.prepare(modulus_);
    if (!again) find_one();
    has_radix_ = again;
  }

  void multiply(Word* out, const Word* a, const Word* b) const { kernel_.multiply(out, a, b, modulus_); }
  /// Squares `value`, and doubles it in the lanes where `doubling` is 1.
  void square(Word* value, Word doubling) const { kernel_.square(value, value, doubling, modulus_); }

  void pack(Word* out, const Word* element) const {
    const std::size_t first = packed_size();
    copy(out, element, first);
    for (std::size_t j = first; j < size(); ++j) out[j - first] |= hn::ShiftLeft<32>(element[j]);
  }

  void unpack(Word* out, const Word* packed) const {
    const std::size_t first = packed_size();
    const Word mask = low_bits(digits_.bits);
    for (std::size_t j = 0; j < first; ++j) out[j] = packed[j] & mask;
    for (std::size_t j = first; j < size(); ++j) out[j] = hn::ShiftRight<32>(packed[j - first]);
  }

  /// From a number up to R / 4 to its Montgomery form. `out` may be `plain`.
  void enter(Word* out, const Word* plain) {
    if (!has_radix_) find_radix();
    multiply(out, plain, radix_);
  }

  /// From Montgomery form to the least residue. `out` may be `element`.
  void leave(Word* out, const Word* element) const {
    fill(spare_, size(), word(0));
    spare_[0] = word(1);
    multiply(out, element, spare_);
    reduce(out);
  }

  /// Sets a to the least residue of a b, where a is at most R / 4 and b is below the modulus.
  void multiply_plain(Word* a, const Word* b) {
    enter(a, a);
    multiply(a, a, b);
    reduce(a);
  }

  /// Sets a to the least residue of a + b, where both are below the modulus.
  void add_plain(Word* a, const Word* b) const {
    for (std::size_t j = 0; j < size(); ++j) a[j] += b[j];
    propagate_carries(a, digits_);
    subtract_if_possible(a, modulus_.digits);
  }

  /// From below three times the modulus to below it.
  void reduce(Word* value) const {
    for (int times = 0; times < 2; ++times) subtract_if_possible(value, modulus_.digits);
  }

 private:
  void subtract_if_possible(Word* value, const Word* amount) const {
    Word* const difference = modulus_.columns;
    for (std::size_t j = 0; j < size(); ++j) difference[j] = value[j] - amount[j];
    const Word negative = propagate_carries(difference, digits_);
    for (std::size_t j = 0; j < size(); ++j) value[j] = select(negative, value[j], difference[j]);
  }

  /// Shifts a number that is not zero left until it is at least R / 2.
  void normalize(Word* value) const {
    for (std::size_t step = std::bit_floor(size() - 1); step > 0; step /= 2) {
      Word top = word(0);
      for (std::size_t j = size() - step; j < size(); ++j) top |= value[j];
      const Word move = mask_if_zero(top);
      for (std::size_t j = size(); j-- > 0;)
        value[j] = select(move, j < step ? word(0) : value[j - step], value[j]);
    }
    Word shift = word(0);
    for (int step = static_cast<int>(std::bit_floor<unsigned>(digits_.bits)); step > 0; step /= 2) {
      shift += word(step) & mask_if_zero(hn::ShiftRightSame(value[size() - 1] << shift, digits_.bits - step));
    }
    for (std::size_t j = size(); j-- > 0;) {
      const Word below = j == 0 ? word(0) : value[j - 1] >> (word(digits_.bits) - shift);
      value[j] = ((value[j] << shift) | below) & low_bits(digits_.bits);
    }
  }

  /// Divides R by a multiple m of the modulus in [R / 2, R), and then by m / 2 and m / 4. The spare bits make
  /// those multiples too.
  void find_one() {
    Word* const multiple = spare_;
    copy(multiple, modulus_.digits, size());
    normalize(multiple);
    for (std::size_t j = 0; j < size(); ++j) one_[j] = word(0) - multiple[j];
    propagate_carries(one_, digits_);
    for (int halving = 0; halving < 2; ++halving) {
      for (std::size_t j = 0; j < size(); ++j) {
        const Word above = j + 1 == size() ? word(0) : multiple[j + 1] & word(1);
        multiple[j] = hn::ShiftRight<1>(multiple[j]) | hn::ShiftLeftSame(above, digits_.bits - 1);
      }
      subtract_if_possible(one_, multiple);
    }
  }

  /// The Montgomery form of R, as a power of two.
  void find_radix() {
    const std::uint64_t exponent = size() * digits_.bits;
    copy(radix_, one_, size());
    for (std::uint64_t bit = std::bit_floor(exponent); bit > 0; bit /= 2)
      square(radix_, word((exponent & bit) != 0 ? 1 : 0));
    has_radix_ = true;
  }

  DigitKernel kernel_;
  Digits digits_;
  DigitModulus modulus_;
  Word* one_;
  Word* radix_;
  Word* spare_;
  bool has_radix_ = false;
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
