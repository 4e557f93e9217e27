// Primality of numbers that someone else chose, who may have built them to pass a Fermat test.
#pragma once

#include <gmpxx.h>

#include <span>
#include <vector>

#include "host/bigint/method.hpp"

namespace pqrsa::primes {

/// No composite is known to pass, and none below 2^64 does.
bool passes_baillie_psw(const mpz_class& number);

/// The same for many numbers of any length. The back end first weeds out most composites.
std::vector<bool> are_prime(jobs::Job& job, std::span<const mpz_class> numbers, bigint::MethodOption method);

}  // namespace pqrsa::primes
