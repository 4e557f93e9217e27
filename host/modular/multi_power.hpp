// Products of many powers, by Straus's method. The bases come in groups of a few, and a table has the product
// of every subset of each group. One bit of the exponents then costs one multiplication for each group.
#pragma once

#include "host/modular/vector.hpp"

namespace pqrsa::modular {

/// `bases` is a matrix of `rows` rows, and `exponents` one of `columns` columns, each row by row. Result (r,
/// c) is the product over t of bases(r, t)^exponents(t, c). There is at least one t, and the bases are units.
///
/// The exponents are secret, but for whether any is negative and the highest and lowest bits that any has.
Vector multi_power(const VectorRing& ring, Vector bases, std::uint64_t rows, Numbers exponents,
                   std::uint64_t columns);

/// Powers of one base. The bases of Straus's method are its repeated squares, so no power needs a squaring.
class FixedBase {
 public:
  FixedBase(const VectorRing& ring, const mpz_class& base, std::uint64_t exponent_bits);

  /// By uniform secret exponents of at least that length, from the operating system.
  [[nodiscard]] Vector random_powers(const VectorRing& ring, std::uint64_t count) const;

 private:
  Vector table_;
};

}  // namespace pqrsa::modular
