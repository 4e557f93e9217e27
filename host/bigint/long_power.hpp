// Constant-time powers modulo numbers that are too long for the kernels.
#pragma once

#include <gmpxx.h>

#include <functional>

namespace pqrsa::bigint {

/// The modulus is odd and above the base. `check_stop` is called after each product, and may throw.
mpz_class long_power(const mpz_class& base, const mpz_class& exponent, const mpz_class& modulus,
                     const std::function<void()>& check_stop);

}  // namespace pqrsa::bigint
