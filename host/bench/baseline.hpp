// The methods of the pqRSA paper on plain GMP and one thread, which every speed ratio is taken against. They
// share no arithmetic with the rest of the project, so their results also check it.
//
// Times are CPU seconds. `patience_seconds` is that of least_time. No other thread may use GMP meanwhile.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <vector>

namespace pqrsa::bench::baseline {

using Numbers = std::vector<mpz_class>;

template <class Result>
struct Timed {
  Result result;
  double seconds = 0;
};

/// With this many, the share that survives the sieve is within about 2% of its mean.
inline constexpr std::uint64_t kSampleCandidates = 20000;

struct SearchTimes {
  double seconds_per_prime = 0;
  double seconds_per_fermat_test = 0;
};

/// Draws candidates that are 5 modulo 6, sieves them by remainder trees to 2^10 and then to 2^20, and gives
/// survivors a Fermat test to base 2. The total is divided by the primes to be expected among the candidates,
/// so it owes nothing to how many there were.
SearchTimes time_search(std::uint64_t bits, std::uint64_t candidates = kSampleCandidates);

/// By a balanced tree. There is at least one factor.
Timed<mpz_class> time_product(const Numbers& factors, double patience_seconds = 0);

/// Columns of equal length. No modulus is zero.
struct Powers {
  Numbers bases;
  Numbers exponents;
  Numbers moduli;
};

/// By mpz_powm. The time is that of all together.
Timed<Numbers> time_powers(const Powers& powers, double patience_seconds = 0);

struct RsaTimes {
  double encrypt_seconds = 0;
  double decrypt_seconds = 0;
};

/// RSA with exponent 3, unblinded. Decryption builds its tree, as the paper's does, but recombines through
/// cofactors, which is much faster than the paper's way. Throws std::runtime_error unless the primes are
/// distinct and 2 modulo 3.
RsaTimes time_rsa(const Numbers& primes, double patience_seconds = 0);

/// Batch GCD as fastgcd does it: the product of all the moduli is reduced modulo the square of each node of
/// their tree. Returns how many share a factor with another.
Timed<std::uint64_t> time_batch_gcd(const Numbers& moduli);

}  // namespace pqrsa::bench::baseline
