// Finds the moduli that share a prime with another, and splits them.
#pragma once

#include "host/audit/moduli.hpp"

namespace pqrsa::audit {

inline bool is_proper(const mpz_class& divisor, const mpz_class& modulus) {
  return divisor != 1 && divisor != modulus;
}

struct SharedPrimes {
  Integer product;  ///< Of the new moduli and the earlier ones, if it was wanted.
  /// The new moduli that share a prime with any other, and the old ones that share one with those.
  List sharers;
  /// One of each sharer. It is proper unless the modulus divides every other that it is not coprime to.
  List divisors;
};

/// `all` are distinct, and `fresh` are those of them that are new. `earlier` is empty, or else a product of
/// all the others.
SharedPrimes find_shared_primes(Job& job, const List& all, const List& fresh, const Integer& earlier,
                                bool wants_product);

}  // namespace pqrsa::audit
