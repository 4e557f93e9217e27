#include "host/primes/search.hpp"

#include <sodium.h>

#include "host/primes/planted.hpp"
#include "host/primes/primorial.hpp"
#include "kernels/cpu/montgomery/fft_plan.hpp"
#include "tests/host/rig.hpp"

namespace pqrsa::test {
namespace {

/// Candidate j as docs/formats.md defines it; 0 if it is skipped.
mpz_class candidate(const primes::Stream& stream, Limb index) {
  std::vector<Limb> limbs(stream.width());
  crypto_stream_chacha20(storage::writable_bytes_of(limbs).data(), ceil_div(stream.bits, 8),
                         storage::object_bytes(index).data(), stream.key.data());
  const mpz_class high = power_of_two(stream.bits);
  const mpz_class low = high - (high >> stream.top_bits);
  const mpz_class drawn = from_limbs(limbs) % high | low;
  const mpz_class moved = drawn - drawn % stream.modulus + stream.residue;
  return moved >= low && moved < high ? moved : 0;
}

bool is_prime(const mpz_class& number) { return mpz_probab_prime_p(number.get_mpz_t(), 25) != 0; }

bool passes_fermat(const mpz_class& number) {
  mpz_class power = 2;
  mpz_powm(power.get_mpz_t(), power.get_mpz_t(), mpz_class(number - 1).get_mpz_t(), number.get_mpz_t());
  return power == 1;
}

void check_search(Rig& rig, const primes::Stream& stream, std::uint64_t count,
                  const primes::SearchOptions& options) {
  CAPTURE(stream.bits, count, options.first_candidate);
  std::vector<Limb> expected;
  for (Limb index = options.first_candidate; expected.size() < count; ++index) {
    if (is_prime(candidate(stream, index))) expected.push_back(index);
  }
  std::vector<Limb> found;
  primes::find_primes(rig.job, stream, count, options, [&](std::span<const Limb> indices) {
    found.insert(found.end(), indices.begin(), indices.end());
  });
  CHECK(found == expected);
}

const primes::Seed kSeed{{3, 1, 4}};

}  // namespace

TEST_CASE("sieve depth, method and budget never change the primes", "[search]") {
  for_each_rig([](Rig& rig) {
    const primes::Stream stream = primes::key_stream(kSeed, rig.emulated ? 64 : 512, 40);
    const std::uint64_t count = rig.emulated ? 4 : 40;
    check_search(rig, stream, count, {});
    check_search(rig, stream, count, {.method = kernels::Method::rns, .sieve = {{.trial_bound = 3}}});
    if (rig.emulated) return;
    check_search(rig, stream, count,
                 {.method = kernels::Method::montgomery, .sieve = {{.trial_bound = 1 << 16}}});
    check_search(rig, stream, count, {.sieve = {{.trial_bound = 100, .tree_bound = 1 << 18}}});
  });
}

TEST_CASE("the search crosses candidate numbers 2^32 and 2^41", "[search]") {
  for_each_rig(
      [](Rig& rig) {
        for (const int power : {32, 41})
          check_search(rig, primes::key_stream(kSeed, 96, 5), 8,
                       {.first_candidate = (Limb{1} << power) - 60});
      },
      {kRoomy});
}

TEST_CASE("a Fermat pseudoprime in the stream is passed over", "[search]") {
  for_each_rig(
      [](Rig& rig) {
        const primes::Stream stream = primes::list_stream(kSeed, 32);
        static const Limb index = [&] {
          Limb next = 0;
          for (mpz_class n; n = candidate(stream, next), !passes_fermat(n) || is_prime(n);) ++next;
          return next;
        }();
        check_search(rig, stream, 3, {.sieve = {{.trial_bound = 3}}, .first_candidate = index});
      },
      {kRoomy});
}

TEST_CASE("planted numbers have the answers that are expected of them", "[search]") {
  for (std::uint64_t bits = primes::kMinBits; bits <= primes::kMaxBits; bits *= 2) {
    const std::uint64_t width = limbs_for_bits(bits);
    const storage::SecretLimbs pair = primes::planted_pair(primes::known_prime(bits), width);
    const mpz_class prime = from_limbs(std::span(pair).first(width));
    CHECK(mpz_sizeinbase(prime.get_mpz_t(), 2) == bits);
    CHECK(passes_fermat(prime));
    const mpz_class composite = from_limbs(std::span(pair).last(width));
    CHECK_FALSE(passes_fermat(composite));
    CHECK(composite < prime);
    // A known prime serves until the length doubles.
    for (std::uint64_t served = bits; bits >= 1024 && served < 2 * bits && served <= primes::kMaxBits;
         served += kLimbBits) {
      CAPTURE(served);
      const auto& plan = kernels::cpu::montgomery::fft_plan(served);
      const mpz_class half = power_of_two(plan.length * plan.digit_bits);
      CHECK(gcd(composite, half * half + half + 1) == 1);
    }
  }
}

TEST_CASE("the primorial is GMP's", "[search]") {
  for_each_rig([](Rig& rig) {
    for (const std::uint64_t bound : {4, 1424, rig.emulated ? 5000 : 1 << 20}) {
      CHECK((2 * rig.value(primes::odd_primorial(rig.job, bound)) == mpz_class::primorial(bound - 1)));
    }
  });
}

}  // namespace pqrsa::test
