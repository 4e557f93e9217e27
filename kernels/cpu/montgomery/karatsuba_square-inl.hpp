// Montgomery's square for moduli of about 1024 bits, with one level of Karatsuba's method.
//
// Digits go in pairs, a_0 + a_1 D. The product of two pairs is L + (L + H - M) D + H D^2, where L = a_0 b_0,
// H = a_1 b_1 and M = (a_0 - a_1)(b_0 - b_1). So a long product is three strands of half the length, one for
// each of those. The square and most of the folding add to the same three strands, which are combined only
// once. Whole blocks are folded, by 1 / D^(their length), and digit_product-inl.hpp does the last digits.
//
// A strand may wrap around, since only the combined column must be right. That holds at most 36 products
// from the square and 24 from folding, and a carry. A longer modulus would overflow it.
#if defined(PQRSA_MONTGOMERY_KARATSUBA_SQUARE) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_KARATSUBA_SQUARE
#undef PQRSA_MONTGOMERY_KARATSUBA_SQUARE
#else
#define PQRSA_MONTGOMERY_KARATSUBA_SQUARE
#endif

#include "kernels/cpu/montgomery/digit_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

class KaratsubaSquare {
  static constexpr int kRows = 6;
  static constexpr std::size_t kPairs = 18;
  /// A third block would make the result longer than the modulus.
  static constexpr std::size_t kFoldedPairs = 2 * kRows;
  using Schoolbook = DigitProduct<NarrowDigit, kRows>;

  struct Pair {
    Word low;
    Word high;
  };

  struct Strand {
    Word digits[kPairs];
    Word columns[2 * kPairs];
    Word folder[kPairs];  ///< 1 / D^(2 kRows) modulo n.
  };

 public:
  static constexpr std::size_t kDigits = 2 * kPairs;
  /// Fewer are faster as they are than padded to kDigits.
  static constexpr std::size_t kLeastDigits = 35;
  /// A result is below a^2 / R + 4 n, before any doubling, which takes one more spare bit than usual.
  static constexpr std::uint64_t kMostBits = kDigits * NarrowDigit::kBits - 6;
  static constexpr std::size_t kProducts =
      3 * (kPairs * (kPairs + 1) / 2 + kFoldedPairs * kPairs) + (kDigits - 2 * kFoldedPairs) * kDigits;
  static constexpr std::size_t kExtraWords = 3 * sizeof(Strand) / sizeof(Word);

  static void prepare(const DigitModulus& modulus) {
    Schoolbook::prepare(modulus);
    Word* const power = modulus.columns;
    copy(power, modulus.folder, kDigits);
    power[kDigits] = word(0);
    for (int exponent = 1; exponent < 2 * kRows; ++exponent)
      Schoolbook::clear_last_digit(power, power, modulus, word(0));
    Strand* const strands = strands_of(modulus);
    for (std::size_t j = 0; j < kPairs; ++j)
      spread(strands, &Strand::folder, j, {power[2 * j], power[2 * j + 1]});
  }

  /// As DigitProduct::square, but for the bound on the result.
  HWY_FLATTEN static void square(Word* out, const Word* a, Word doubling, const DigitModulus& modulus) {
    Strand* const strands = strands_of(modulus);
    PQRSA_UNROLL
    for (std::size_t j = 0; j < kPairs; ++j) spread(strands, &Strand::digits, j, {a[2 * j], a[2 * j + 1]});
    for (int k = 0; k < 3; ++k) square_strand(strands[k]);

    // What the next even column has beside its L: the carry, and the H before it.
    Word pending = word(0);
    const auto next_digits = [&](std::size_t j) HWY_ATTR {
      const Word low = strands[0].columns[j];
      const Word high = strands[1].columns[j];
      const Word even = low + pending;
      const Word odd = low + high - strands[2].columns[j] + hn::ShiftRight<NarrowDigit::kBits>(even);
      pending = high + hn::ShiftRight<NarrowDigit::kBits>(odd);
      return Pair{NarrowDigit::as_factor(even), NarrowDigit::as_factor(odd)};
    };
    for (std::size_t first = 0; first < kFoldedPairs; first += kRows) {
      for (std::size_t k = 0; k < kRows; ++k) spread(strands, &Strand::digits, k, next_digits(first + k));
      for (int k = 0; k < 3; ++k) fold_strand(strands[k], strands[k].columns + first + kRows);
    }

    PQRSA_UNROLL
    for (std::size_t j = kFoldedPairs; j < 2 * kPairs; ++j) {
      const Pair digits = next_digits(j);
      modulus.columns[2 * j] = digits.low;
      modulus.columns[2 * j + 1] = digits.high;
    }
    Schoolbook::fold_from(2 * kFoldedPairs, out, modulus, doubling, [](std::size_t /*row*/) {});
  }

 private:
  static Strand* strands_of(const DigitModulus& modulus) { return reinterpret_cast<Strand*>(modulus.extra); }

  static HWY_INLINE void spread(Strand* strands, Word (Strand::*array)[kPairs], std::size_t j,
                                const Pair& pair) {
    (strands[0].*array)[j] = pair.low;
    (strands[1].*array)[j] = pair.high;
    (strands[2].*array)[j] = pair.low - pair.high;
  }

  static HWY_INLINE Word product(Word x, Word y) { return multiply_halves<std::int32_t>(x, y); }

  /// Column by column, with most of the digits in registers.
  static HWY_NOINLINE void square_strand(Strand& strand) {
    constexpr std::size_t kHeld = 12;
    Word held[kHeld];
    PQRSA_UNROLL
    for (std::size_t j = 0; j < kHeld; ++j) held[j] = pinned(strand.digits[j]);
    const auto digit = [&](std::size_t j) HWY_ATTR { return j < kHeld ? held[j] : strand.digits[j]; };
    PQRSA_UNROLL
    for (std::size_t column = 0; column < 2 * kPairs; ++column) {
      Word sum = word(0);
      PQRSA_UNROLL
      for (std::size_t j = 0; j < kPairs; ++j) {
        if (2 * j < column && column - j < kPairs) sum = pinned(sum + product(digit(j), digit(column - j)));
      }
      sum += sum;
      strand.columns[column] = column % 2 == 0 ? sum + product(digit(column / 2), digit(column / 2)) : sum;
    }
  }

  /// Adds the product of the folder and the first kRows digits.
  static HWY_NOINLINE void fold_strand(const Strand& strand, Word* columns) {
    Word rows[kRows];
    PQRSA_UNROLL
    for (std::size_t j = 0; j < kRows; ++j) rows[j] = pinned(strand.digits[j]);
    PQRSA_UNROLL
    for (std::size_t column = 0; column + 1 < kRows + kPairs; ++column) {
      Word sum = columns[column];
      PQRSA_UNROLL
      for (std::size_t j = 0; j < kRows; ++j) {
        if (j <= column && column - j < kPairs)
          sum = pinned(sum + product(rows[j], strand.folder[column - j]));
      }
      columns[column] = sum;
    }
  }
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
