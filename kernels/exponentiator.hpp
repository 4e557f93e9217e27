// Batches of modular exponentiations. The rules of kernels/backend.hpp apply.
#pragma once

#include <cstdint>

#include "kernels/buffer.hpp"

namespace pqrsa::kernels {

inline constexpr std::uint64_t kMaxModulusBits = 16384;

enum class Method { montgomery, rns };

/// Moduli are odd, at least 3, and 1 to 256 limbs wide. They may be far shorter than their width, and of
/// mixed lengths. Every value is secret: branches and addresses depend only on counts, widths and strides.
/// The one exception is that a number which the fast kernel cannot take, because it shares a small public
/// factor with that kernel's constants or trips its round-off guard, is redone by an exact kernel.
class Exponentiator {
 public:
  virtual ~Exponentiator() = default;

  /// Sets flags[i] to 1 if 2^(n-1) = 1 mod n for n = numbers[i], else to 0. Numbers are below 2^bits, and
  /// their width is limbs_for_bits(bits).
  virtual void fermat(Span flags, ConstBatch numbers, std::uint64_t bits, Span workspace) = 0;
  [[nodiscard]] virtual std::uint64_t fermat_workspace(std::uint64_t count, std::uint64_t bits) = 0;

  /// Sets out[i] = base[i]^exponent[i] mod modulus[i], fully reduced, with 0^0 = 1. `out`, `base` and
  /// `modulus` have one width, and bases are below their moduli; `out` may be `base`. Exponents have any
  /// width from one limb up. A modulus of stride 0 is shared, which a kernel may exploit.
  virtual void power(Batch out, ConstBatch base, ConstBatch exponent, ConstBatch modulus, Span workspace) = 0;
  [[nodiscard]] virtual std::uint64_t power_workspace(std::uint64_t count, std::uint64_t width) = 0;

  /// The smallest count that keeps the whole device busy with numbers of this size. Multiples of it waste
  /// nothing.
  [[nodiscard]] virtual std::uint64_t full_batch(std::uint64_t bits) = 0;

  /// How many multiply-adds one Fermat test of this size issues, in the unit that the kernel is built on.
  [[nodiscard]] virtual double multiply_adds_per_test(std::uint64_t bits) = 0;
  /// Times a short loop of nothing but such multiply-adds on the whole device, and returns their rate per
  /// second.
  [[nodiscard]] virtual double measure_multiply_add_ceiling(std::uint64_t bits) = 0;
};

/// Products of entries of a table, modulo one number. They serve powers of a fixed base, products of many
/// powers, and products of many residues. Product i takes `passes` passes, and is squared between them. Pass
/// p multiplies it, for each of its terms t, by
///
///   table[starts[i][t] + byte p * starts.width + t of choices[i]]
///
/// Each multiplication and squaring also divides by Montgomery's radix R, so a product of numbers in the form
/// x R has that form too. Entries are below the modulus, and results are fully reduced.
struct TableProducts {
  static constexpr std::uint64_t kWidthMultiple = 8;
  static constexpr unsigned kMaxEntries = 64;

  Batch out;         ///< It may lie in the table, apart from every entry that is read.
  ConstBatch table;  ///< This and the modulus have the width of `out`, a multiple of kWidthMultiple.
  ConstSpan modulus;
  ConstBatch starts;  ///< They are public.
  /// Every choice is below this. Choices are secret, so a term reads that many entries.
  unsigned entries = 1;
  ConstBatch choices{};  ///< Unused if there is one entry to choose from.
  std::uint64_t passes = 1;
};

/// The first two calls need power_workspace, and all their batches have one width.
class Montgomery : public Exponentiator {
 public:
  /// Sets out[i] = left[i] * right[i] + addend[i] mod modulus[i], fully reduced. `left` may hold any numbers,
  /// and `right` and `addend` are below their moduli. `out` may be any of the three.
  virtual void multiply_add(Batch out, ConstBatch left, ConstBatch right, ConstBatch addend,
                            ConstBatch modulus, Span workspace) = 0;

  /// Like power, for one exponent that is positive and no secret. The binary method takes a product for each
  /// bit after the first and another for each of those that is set, so 65537 takes 17.
  virtual void public_power(Batch out, ConstBatch base, Limb exponent, ConstBatch modulus,
                            Span workspace) = 0;

  virtual void table_products(const TableProducts& products, Span workspace) = 0;
  [[nodiscard]] virtual std::uint64_t table_workspace(std::uint64_t count, std::uint64_t width) = 0;
  /// The logarithm of the radix of table_products. It is the one result that differs between back ends.
  [[nodiscard]] virtual std::uint64_t radix_bits(std::uint64_t width) = 0;
};

}  // namespace pqrsa::kernels
