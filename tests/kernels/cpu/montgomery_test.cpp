// What only the CPU's Montgomery kernels have: digit counts, transform lengths, and the ways out of the FFT.
#include <numeric>

#include "kernels/cpu/montgomery/fft_plan.hpp"
#include "kernels/cpu/montgomery/group.hpp"
#include "tests/kernels/exponentiation.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/catch.hpp"

namespace pqrsa::test {
namespace {

using kernels::Backend;
using namespace kernels::cpu::montgomery;

void for_each_level_with_fft(const std::function<void(Backend&)>& body) {
  for_each_backend([&](Backend& backend) {
    if (faster_arithmetic(kernels::kMaxModulusBits) == Arithmetic::fft) body(backend);
  });
}

/// Runs one group of two powers through the FFT alone, and returns which it hands back. Checks that the
/// others are right, and that those keep their bases.
unsigned powers_by_fft(Backend& backend, const Operands& operands, std::uint64_t bits) {
  const DeviceNumbers values(backend, operands.first, limbs_for_bits(bits));
  const DeviceNumbers exponents(backend, operands.second, 1);
  const DeviceNumbers moduli(backend, operands.moduli, limbs_for_bits(bits));
  const DeviceNumbers scratch(backend, kernel_shape(Operation::power, bits, Arithmetic::fft).scratch_limbs,
                              1);
  const Job job{Operation::power, bits, moduli.batch(), values.batch(), values.batch(), exponents.batch()};
  const unsigned redo =
      run_group(job, Arithmetic::fft, std::array<std::uint64_t, 2>{0, 1}, scratch.span().address);
  const Integers results = values.download();
  for (unsigned i = 0; i < 2; ++i) {
    const mpz_class& base = operands.first[i];
    CHECK(results[i] ==
          ((redo >> i & 1) != 0 ? base : power_mod(base, operands.second[i], operands.moduli[i])));
  }
  return redo;
}

mpz_class fft_radix(const FftPlan& plan) {
  const mpz_class half = power_of_two(plan.length * plan.digit_bits);
  return half * half + half + 1;
}

/// The base whose Montgomery form has the largest digits that fit, and so the largest coefficients.
mpz_class worst_base(const mpz_class& modulus, std::uint64_t bits) {
  const FftPlan& plan = fft_plan(bits);
  mpz_class form;
  for (std::uint64_t j = 0; j + 1 < bits / plan.digit_bits; ++j) {
    form = (form << plan.digit_bits) + power_of_two(plan.digit_bits - 1) - 1 - j * j;
  }
  return form * power_mod(fft_radix(plan), -1, modulus) % modulus;
}

}  // namespace

TEST_CASE("the exact kernel is right where its digits are fullest", "[montgomery]") {
  for_each_backend([](Backend& backend) {
    Random random(1);
    std::vector<std::uint64_t> sizes(290);
    std::iota(sizes.begin(), sizes.end(), 22);
    // Five bits short of whole blocks of 29-bit and 52-bit digits.
    for (const std::uint64_t radix_bits : {29 * 18, 29 * 20, 29 * 24, 29 * 36, 29 * 40, 52 * 10, 52 * 20}) {
      sizes.insert(sizes.end(), {radix_bits - 5, radix_bits - 4});
    }
    for (const std::uint64_t bits : sizes) {
      const Integers numbers{power_of_two(bits) - 1, random_prime(random, std::min<std::uint64_t>(bits, 120)),
                             3};
      check_fermat(backend, backend.montgomery(), numbers, bits);
    }
  });
}

TEST_CASE("Karatsuba's square is right where its columns are fullest", "[montgomery]") {
  for_each_backend([](Backend& backend) {
    Random random(5);
    // Montgomery forms of all ones, and those whose pairs of digits differ most, either way.
    for (const std::uint64_t width : {15, 16}) {
      const std::uint64_t bits = width * kLimbBits;
      const mpz_class ones = power_of_two(bits) - 1;
      const mpz_class stripes = (power_of_two(29 * 36) - 1) / (power_of_two(29) + 1);
      Operands operands;
      for (const mpz_class& form : Integers{ones - 1, stripes & ones, stripes << 29 & ones}) {
        for (const mpz_class& modulus :
             Integers{ones, form | 1 | power_of_two(bits - 1), random.runs(bits) | 3})
          operands.add(form * power_mod(2, -29 * 36, modulus) % modulus, power_of_two(63), modulus);
      }
      check_power(backend, backend.montgomery(), operands, width);
    }
    // Each side of its shortest and its longest modulus.
    for (const std::uint64_t bits : {923, 924, 1038, 1039}) {
      mpz_class prime = power_of_two(bits) - power_of_two(20);
      mpz_nextprime(prime.get_mpz_t(), prime.get_mpz_t());
      check_fermat(backend, backend.montgomery(), {prime, power_of_two(bits) - 1, prime - 2, 3}, bits);
    }
  });
}

TEST_CASE("the FFT takes the longest and the shortest moduli at every length", "[montgomery]") {
  for_each_level_with_fft([](Backend& backend) {
    Random random(2);
    for (std::uint64_t bits = kMinFftBits; bits <= kernels::kMaxModulusBits; ++bits) {
      if (bits < kernels::kMaxModulusBits && &fft_plan(bits) == &fft_plan(bits + 1)) continue;
      CAPTURE(bits);
      Operands operands;
      mpz_class modulus = power_of_two(bits) - 1;
      while (gcd(modulus, fft_radix(fft_plan(bits))) != 1) modulus -= 2;
      operands.add(random.bits(bits - 1), random.bits(kLimbBits), modulus);
      operands.add(3, random.bits(kLimbBits), 5);
      CHECK(powers_by_fft(backend, operands, bits) == 0);
    }
  });
}

TEST_CASE("a modulus with a factor of the FFT's radix is redone", "[montgomery]") {
  for_each_level_with_fft([](Backend& backend) {
    Random random(3);
    constexpr std::uint64_t kBits = 6144;
    const mpz_class good = random_rough(random, kBits);
    const mpz_class bad = 3 * random_rough(random, kBits - 2);
    Operands operands{{2, 5}, {65537, 65537}, {good, bad}};
    CHECK(powers_by_fft(backend, operands, kBits) == 0b10);
    operands.moduli = {bad, 3 * 11};
    CHECK(powers_by_fft(backend, operands, kBits) == 0b11);

    for (int i = 0; i < 17; ++i)
      operands.add(random.bits(kBits - 3), random.bits(512), i % 3 == 0 ? bad : good);
    check_power(backend, backend.montgomery(), operands, limbs_for_bits(kBits));
  });
}

TEST_CASE("a number that trips the round-off guard is redone", "[montgomery]") {
  for_each_level_with_fft([](Backend& backend) {
    Random random(4);
    constexpr std::uint64_t kBits = 8192;
    const mpz_class modulus = random_rough(random, kBits);
    Operands operands{{worst_base(modulus, kBits), random.bits(kBits - 1)}, {2, 2}, {modulus, modulus}};
    CHECK(powers_by_fft(backend, operands, kBits) == 0b01);
    operands.second = {power_of_two(511) + 2, random.bits(512)};
    check_power(backend, backend.montgomery(), operands, limbs_for_bits(kBits));
  });
}

TEST_CASE("the multiply-add ceiling and the cost of a test are reported", "[montgomery]") {
  for_each_backend([](Backend& backend) {
    kernels::Montgomery& kernel = backend.montgomery();
    CHECK(kernel.measure_multiply_add_ceiling(512) > 0);
    CHECK(kernel.measure_multiply_add_ceiling(8192) > 0);
    CHECK(kernel.multiply_adds_per_test(1024) > 6 * kernel.multiply_adds_per_test(512));
    CHECK(kernel.full_batch(512) % backend.info().threads == 0);
  });
}

}  // namespace pqrsa::test
