#include "host/primes/planted.hpp"

#include <array>
#include <bit>

#include "host/bigint/powmod.hpp"
#include "host/primes/stream.hpp"

namespace pqrsa::primes {

mpz_class known_prime(std::uint64_t bits) {
  // 2^k minus these is prime, for k = 32, 64, ..., 16384.
  constexpr std::array kDistances{5, 59, 159, 189, 569, 105, 1557, 2549, 2439, 13797};
  return (mpz_class(1) << std::bit_floor(bits)) - kDistances.at(std::bit_width(bits / kMinBits) - 1);
}

storage::SecretLimbs planted_pair(const mpz_class& prime, std::uint64_t width) {
  // 2 has order 20 modulo 25, and 20 cannot divide n - 1 when 5 divides n. The cofactor avoids the small
  // factors of the FFT's radix, which would send the number to another kernel than the one it should test.
  const mpz_class avoided = primorial(mpz_class(mpz_sizeinbase(prime.get_mpz_t(), 2) / 2));
  const mpz_class composite = 25 * (prime / (25 * avoided) * avoided - 1);
  storage::SecretLimbs limbs(2 * width);
  bigint::to_limbs(std::span(limbs).first(width), prime);
  bigint::to_limbs(std::span(limbs).last(width), composite);
  return limbs;
}

}  // namespace pqrsa::primes
