#include <gmpxx.h>

#include "host/primes/long_primality.hpp"
#include "host/primes/secret_primality.hpp"
#include "tests/host/rig.hpp"

namespace pqrsa::test {
namespace {

bool passes(const mpz_class& number) {
  return primes::secret_passes_baillie_psw(
      {mpz_limbs_read(number.get_mpz_t()), mpz_size(number.get_mpz_t())});
}

bool is_prime(const mpz_class& number) { return mpz_probab_prime_p(number.get_mpz_t(), 30) != 0; }

}  // namespace

TEST_CASE("the constant-time Baillie-PSW test agrees with GMP's", "[primes]") {
  const mpz_class one = 1;
  // Near these, n - 1 and n + 1 have every number of trailing zeros up to more than a limb.
  for (const unsigned bits : {128, 192, 512}) {
    for (int offset = 1; offset < 2000; offset += 2) {
      for (const mpz_class& number :
           {mpz_class((one << bits) - offset), mpz_class((one << (bits - 1)) + offset)})
        REQUIRE(passes(number) == is_prime(number));
    }
    for (unsigned twos = 1; twos < 100; ++twos) {
      for (const int sign : {1, -1}) {
        mpz_class number = (one << (bits - 1)) + (one << twos) + sign;
        while (!is_prime(number)) number += one << (twos + 1);
        REQUIRE(passes(number));
      }
    }
  }
}

TEST_CASE("the Baillie-PSW test by transforms agrees with GMP's", "[primes]") {
  for_each_rig(
      [](Rig& rig) {
        const mpz_class small_primes = mpz_class::primorial(1000);
        // These are strong pseudoprimes to the base 2, and the last is a square.
        Integers numbers{mpz_class(3825123056546413051UL), (mpz_class(1) << 67) - 1, 1093 * 1093};
        for (unsigned twos = 1; twos < (rig.emulated ? 3 : 70); ++twos) {
          for (const int sign : {1, -1}) {
            for (mpz_class number = (mpz_class(5) << 70) + (mpz_class(1) << twos) + sign;;
                 number += mpz_class(2) << twos) {
              if (gcd(number, small_primes) == 1) numbers.push_back(number);
              if (is_prime(number)) break;
            }
          }
        }
        std::size_t wrong = 0;
        rig.job.run({.name = "test", .run = [&](jobs::Task& task) {
                       for (const mpz_class& number : numbers)
                         wrong += primes::passes_long_baillie_psw(task, number) != is_prime(number) ? 1 : 0;
                     }});
        CHECK(wrong == 0);
      },
      {kRoomy});
}

TEST_CASE("the constant-time Lucas test finds strong pseudoprimes to base 2", "[primes]") {
  // They are common among the products p (2p - 1) of two primes.
  int found = 0;
  for (mpz_class p = (mpz_class(5) << 61) / 12 * 12 + 1; found < 20; p += 12) {
    if (!is_prime(p) || !is_prime(2 * p - 1)) continue;
    const mpz_class number = p * (2 * p - 1);
    mpz_class power = 2;
    const mpz_class odd_part = (number - 1) >> mpz_scan1(mpz_class(number - 1).get_mpz_t(), 0);
    mpz_powm(power.get_mpz_t(), power.get_mpz_t(), odd_part.get_mpz_t(), number.get_mpz_t());
    if (power != 1 && power != number - 1) continue;
    REQUIRE_FALSE(passes(number));
    ++found;
  }
}

}  // namespace pqrsa::test
