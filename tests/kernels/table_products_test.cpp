#include "tests/kernels/exponentiation.hpp"
#include "tests/kernels/workspace.hpp"
#include "tests/support/backends.hpp"

namespace pqrsa::test {
namespace {

using kernels::Backend;

struct Case {
  std::uint64_t modulus_bits;
  std::uint64_t count;
  std::uint64_t terms;
  unsigned entries;
  std::uint64_t passes;
};

void check(Backend& backend, const Case& sizes) {
  const auto [bits, count, terms, entries, passes] = sizes;
  CAPTURE(bits, count, terms, entries, passes);
  constexpr std::uint64_t kStarts = 5;
  const std::uint64_t width = round_up(limbs_for_bits(bits), kernels::TableProducts::kWidthMultiple);
  Random random(bits + count);
  const mpz_class modulus = bits % 64 == 0 ? mpz_class(power_of_two(bits) - 1) : random_odd(random, bits);
  const mpz_class radix = power_of_two(backend.montgomery().radix_bits(width));
  Integers plain{modulus - 1};
  while (plain.size() < entries + kStarts) plain.emplace_back(random.runs(bits) % modulus);
  Integers table;
  for (const mpz_class& value : plain) table.emplace_back(value * radix % modulus);

  Integers starts(count * terms);
  for (mpz_class& start : starts) start = random.below(kStarts);
  Integers choices(count);
  Integers expected;
  for (std::uint64_t i = 0; i < count; ++i) {
    mpz_class product = 1;
    for (std::uint64_t step = 0; step < passes * terms; ++step) {
      const std::uint64_t choice = random.below(entries);
      choices[i] |= mpz_class(choice) << 8 * step;
      if (step % terms == 0) product *= product;
      product = product * plain[starts[i * terms + step % terms].get_ui() + choice] % modulus;
    }
    expected.emplace_back(product * radix % modulus);
  }
  const DeviceNumbers out(backend, count, width);
  const DeviceNumbers entry_numbers(backend, table, width);
  const DeviceNumbers modulus_number(backend, {modulus}, width);
  const DeviceNumbers start_numbers(backend, starts, 1);
  const DeviceNumbers choice_numbers(backend, choices, limbs_for_bytes(passes * terms));
  with_workspace(backend, backend.montgomery().table_workspace(count, width), [&](kernels::Span workspace) {
    backend.montgomery().table_products(
        {out.batch(), entry_numbers.batch(), modulus_number.span(),
         packed(start_numbers.span(), count, terms), entries, choice_numbers.batch(), passes},
        workspace);
  });
  CHECK(out.download() == expected);
}

}  // namespace

TEST_CASE("products of a table's entries are right in every shape", "[power]") {
  for_each_backend([](Backend& backend) {
    for (const std::uint64_t bits : {5, 512, 1000, 1536, 2048, 2500, 4096, 6144, 8191, 16384})
      check(backend, {bits, 3, 2, 3, 2});
  });
}

TEST_CASE("long products of a table's entries are right, by transforms too", "[power]") {
  for_each_backend([](Backend& backend) {
    if (backend.info().emulated) return;
    for (const std::uint64_t bits : {2047, 2048, 3600, 4094, 4095, 4096, 6143, 8190, 16383})
      check(backend, {bits, bits < 5000 ? 35U : 9U, 64 + bits % 11, 4, 1});
  });
}

TEST_CASE("products of a table's entries take any count of terms, entries and passes", "[power]") {
  for_each_backend([](Backend& backend) {
    for (const Case& sizes :
         {Case{512, 1, 1, 1, 1}, Case{500, 131, 2, 1, 1}, Case{512, 9, 11, 64, 1}, Case{300, 17, 1, 2, 20}})
      check(backend, sizes);
  });
}

}  // namespace pqrsa::test
