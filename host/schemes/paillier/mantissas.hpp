// The plain numbers of an array, as mantissas with one exponent and one public bound. docs/python.md has the
// rules, which follow those of CommonScale.
#pragma once

#include <functional>
#include <pqrsa/paillier_arrays.hpp>

#include "host/schemes/paillier/encoding.hpp"

namespace pqrsa::schemes::paillier {

using pqrsa::paillier::Integers;
using pqrsa::paillier::Plain;

struct Mantissas {
  Numbers values;
  std::int64_t exponent = 0;
  mpz_class bound = 0;
};

struct Scale {
  /// For doubles, unless one of them needs a lower one. Nothing stands for the highest that holds them all.
  std::optional<std::int64_t> usual_exponent;
  std::optional<std::int64_t> exponent = {};  ///< If there is one, the numbers are rounded to it.
  std::string most = {};                      ///< The user's bound, as text.
  bool is_tight = false;                      ///< The bound is a power of 256, and not of 2^64.
};

/// Refuses a double that is not finite, and a number beyond the user's bound.
Mantissas mantissas_of(const Plain& plain, const Scale& scale, const std::function<void()>& check_stop);
/// Integers if the exponent is not negative, and otherwise the nearest doubles.
Plain plain_of(const Numbers& mantissas, std::int64_t exponent);

/// Slot i of a packed mantissa is a signed digit with the weight 2^(slot_bits i).
mpz_class packed(std::span<const mpz_class> slots, std::uint64_t slot_bits);
/// Appends that many slots. Returns false if there is more, or one is beyond the bound.
bool unpack(Numbers& slots, mpz_class mantissa, std::uint64_t count, std::uint64_t slot_bits,
            const mpz_class& bound);

}  // namespace pqrsa::schemes::paillier
