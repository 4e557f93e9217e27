// Montgomery's product, a b / R modulo n, in integer digits. With the base D = 2^bits, R is D^count.
//
// Dividing by D is folding: the lowest digit is removed, and that digit times 1/D mod n is added to the rest.
// Each digit then waits for one multiplication, where Montgomery's own step waits for two. Only the last
// division is done his way, by adding the multiple of n that clears the digit, as that leaves a shorter
// result.
//
// A square needs half of the products: a^2 is the sum over i of a_i (a_i + 2 (the part of a above digit i)),
// with weights. Twice that part is the digits of 2a from i + 1 up, less the bit that came from a_i.
#if defined(PQRSA_MONTGOMERY_DIGIT_PRODUCT) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_DIGIT_PRODUCT
#undef PQRSA_MONTGOMERY_DIGIT_PRODUCT
#else
#define PQRSA_MONTGOMERY_DIGIT_PRODUCT
#endif

#include "kernels/cpu/montgomery/columns-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

/// An odd modulus n below R / 32, and the scratch space of a product.
struct DigitModulus {
  Word negated_inverse;  ///< -1/n modulo D.
  std::size_t count;
  Word* digits;   ///< count, and a zero.
  Word* folder;   ///< 1/D modulo n.
  Word* columns;  ///< 2 count + 1.
  Word* doubled;  ///< count.
  Word* extra;    ///< As many as the kernel asks for.
};

/// For digit counts that are multiples of kRows. Factors and results have every digit in range and are at
/// most R / 4; `out` may be a factor. A result is below a b / R + 2 n, before any doubling.
template <class Digit, int kRows>
class DigitProduct {
 public:
  /// Fills in the folder from the modulus and its inverse.
  static void prepare(const DigitModulus& modulus) {
    fill(modulus.columns, modulus.count + 1, word(0));
    modulus.columns[0] = word(1);
    clear_last_digit(modulus.folder, modulus.columns, modulus, word(0));
  }

  HWY_FLATTEN static void multiply(Word* out, const Word* a, const Word* b, const DigitModulus& modulus) {
    Word* const columns = modulus.columns;
    const std::size_t count = modulus.count;
    reduce(out, modulus, word(0), [&](std::size_t row) HWY_ATTR {
      Block(columns + row).template finish<kRows>(a + row, b, b + count);
    });
  }

  /// Doubles the result in the lanes where `doubling` is 1, and not where it is 0.
  HWY_FLATTEN static void square(Word* out, const Word* a, Word doubling, const DigitModulus& modulus) {
    Word* const columns = modulus.columns;
    Word* const doubled = modulus.doubled;
    const std::size_t count = modulus.count;
    for (std::size_t j = 1; j < count; ++j) {
      doubled[j] = Digit::as_factor(a[j] + a[j]) | hn::ShiftRight<Digit::kBits - 1>(a[j - 1]);
    }
    reduce(out, modulus, doubling, [&](std::size_t row) HWY_ATTR {
      add_square_rows(columns + 2 * row, a + row, doubled + row, count - row);
    });
  }

 private:
  friend class KaratsubaSquare;
  using Block = Window<Digit, kRows>;
  static constexpr std::size_t kCarryInterval = Digit::kRowsPerCarry / kRows * kRows;

  static HWY_INLINE Word even(Word digit) { return hn::AndNot(word(1), digit); }

  /// The first block of rows of the square of the `count` digits at `a`.
  static HWY_INLINE void add_square_rows(Word* columns, const Word* a, const Word* doubled,
                                         std::size_t count) {
    Block block(columns);
    PQRSA_UNROLL
    for (int k = 0; k < kRows; ++k) {
      Word others[kRows];
      PQRSA_UNROLL
      for (int j = 0; j < kRows; ++j) {
        others[j] = j <= k ? a[j] : (j == k + 1 ? even(doubled[j]) : doubled[j]);
      }
      block.step(others, a[k], a[k], k);
    }
    if (count == kRows) return block.flush();
    Word rows[kRows];
    PQRSA_UNROLL
    for (int k = 0; k < kRows; ++k) rows[k] = pinned(a[k]);
    block.step(rows, doubled[kRows], even(doubled[kRows]));
    block.template steps<kRows - 1>(rows, doubled + kRows + 1);
    block.template finish<kRows>(rows, doubled + 2 * kRows, doubled + count);
  }

  /// Removes kFolded digits from `columns`, and adds their products with the folder. `meanwhile` is work
  /// that the processor can do while each of those digits waits for the one before.
  template <int kFolded, class Work>
  static HWY_INLINE void fold(Word* columns, const Word* folder, std::size_t count, const Work& meanwhile) {
    Word removed[kFolded];
    Word column = columns[0];
    Block corner(columns + 1);
    PQRSA_UNROLL
    for (int k = 0; k < kFolded; ++k) {
      removed[k] = Digit::as_factor(column);
      corner.lowest() += hn::ShiftRight<Digit::kBits>(column);
      column = corner.step(folder, removed[k], removed[k]);
    }
    corner.flush();
    meanwhile();
    Window<Digit, kFolded>(columns + 1 + kRows)
        .template finish<kRows>(removed, folder + kRows, folder + count);
  }

  /// Moves each column's excess to the next. The last has none.
  static HWY_INLINE void carry_partially(Word* column, const Word* end) {
    for (Word carry = word(0); column < end; ++column) {
      const Word sum = *column;
      *column = (sum & low_bits(Digit::kBits)) + carry;
      carry = hn::ShiftRight<Digit::kBits>(sum);
    }
  }

  /// Divides count + 1 columns by D modulo n, doubles them where asked, and resolves their carries.
  static HWY_INLINE void clear_last_digit(Word* out, Word* columns, const DigitModulus& modulus,
                                          Word doubling) {
    const Word* const n = modulus.digits;
    const std::size_t count = modulus.count;
    Word sums[2] = {word(0), word(0)};
    Digit::multiply_add(sums, columns[0], modulus.negated_inverse);
    const Word quotient = Digit::as_factor(sums[0]);
    Window<Digit, 1> row(columns);
    Word carry = hn::ShiftRight<Digit::kBits>(row.add(&quotient, n[0], n[0])) << doubling;
    for (std::size_t first = 0; first < count; first += kRows) {
      PQRSA_UNROLL
      for (int k = 0; k < kRows; ++k) {
        const Word digit = n[first + k + 1];
        const Word sum = (row.add(&quotient, digit, digit) << doubling) + carry;
        out[first + k] = sum & low_bits(Digit::kBits);
        carry = hn::ShiftRight<Digit::kBits>(sum);
      }
    }
  }

  /// add_rows(row) adds the block of a b that starts at that row. It runs one block ahead of the folding.
  template <class AddRows>
  static HWY_INLINE void reduce(Word* out, const DigitModulus& modulus, Word doubling,
                                const AddRows& add_rows) {
    for (std::size_t j = 0; j < 2 * modulus.count; j += 2 * kRows)
      fill(modulus.columns + j, 2 * kRows, word(0));
    add_rows(0);
    fold_from(0, out, modulus, doubling, add_rows);
  }

  /// The columns below `first` are gone already.
  template <class AddRows>
  static HWY_INLINE void fold_from(std::size_t first, Word* out, const DigitModulus& modulus, Word doubling,
                                   const AddRows& add_rows) {
    Word* const columns = modulus.columns;
    const Word* const folder = modulus.folder;
    const std::size_t count = modulus.count;
    for (std::size_t next = first + kRows; next < count; next += kRows) {
      fold<kRows>(columns + next - kRows, folder, count, [&]() HWY_ATTR { add_rows(next); });
      if (next % kCarryInterval == 0) carry_partially(columns + next, columns + next + kRows + count);
    }
    fold<kRows - 1>(columns + count - kRows, folder, count, [] {});
    clear_last_digit(out, columns + count - 1, modulus, doubling);
  }
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
