// The calls of <pqrsa/math.hpp> on lists of numbers in text.
#include <algorithm>
#include <pqrsa/math.hpp>

#include "host/api/session.hpp"
#include "host/bigint/gf2_power.hpp"
#include "host/bigint/powmod.hpp"
#include "host/primes/primality.hpp"
#include "host/records/rows.hpp"
#include "kernels/binary_field.hpp"

namespace pqrsa::math {
namespace {

using namespace api;
using namespace records;

constexpr std::uint64_t kMaxOperandBits = 4 * kernels::kMaxModulusBits;
// The three numbers' own bookkeeping, on the host.
constexpr std::uint64_t kOverheadLimbs = 24;

constexpr std::array kColumns{Column{"base", kMaxOperandBits}, Column{"exponent", kMaxOperandBits},
                              Column{"polynomial", UINT64_MAX, false}};

bigint::Power parse_power(std::string_view line) {
  std::vector<mpz_class> numbers = records::parse_row(line, kColumns);
  const mpz_srcptr polynomial = numbers.at(2).get_mpz_t();
  if (const std::size_t degree = mpz_sizeinbase(polynomial, 2) - 1; degree > kernels::kMaxPolynomialDegree) {
    fail(Cause::bad_input, "the polynomial has degree {}, and the limit is {}", degree,
         kernels::kMaxPolynomialDegree);
  }
  if (mpz_tstbit(polynomial, 0) == 0)
    fail(Cause::bad_input,
         "the polynomial has no constant term; bit i is the coefficient of x^i, so it must be odd");
  return {std::move(numbers[0]), std::move(numbers[1]), std::move(numbers[2])};
}

Cost cost_of(const bigint::Power& power) {
  const std::uint64_t exponent = mpz_size(power.exponent.get_mpz_t());
  const std::uint64_t polynomial = mpz_size(power.modulus.get_mpz_t());
  return {mpz_size(power.base.get_mpz_t()) + exponent + 2 * polynomial + kOverheadLimbs,
          static_cast<double>((exponent + 1) * polynomial * polynomial)};
}

Assignment on_table(Session& session, std::string description, const Table& table, const Output& output) {
  return {.description = std::move(description),
          .options = given({{"--column", joined(table.columns)}}),
          .inputs = {session.path(table.input)},
          .output = session.path(output)};
}

std::string lines_of(const std::vector<mpz_class>& numbers, Radix radix) {
  std::string text;
  for (const mpz_class& number : numbers) append_number(text, number, radix == Radix::hex);
  return text;
}

std::string_view name_of(Radix radix) { return radix == Radix::hex ? "hex" : "dec"; }

}  // namespace

void test_primality(Engine& engine, const Table& numbers, const Output& output, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    Context context(session, on_table(session, "math isprime", numbers, output));
    RowHandler handler = number_handler(
        "testing", numbers.columns, {{"number", bigint::kMaxPowerBits}}, [&](std::vector<mpz_class>& batch) {
          std::string text;
          for (const bool prime : primes::are_prime(context.job(), batch, session.method()))
            text += prime ? "prime\n" : "composite\n";
          return text;
        });
    handler.failure_mark.clear();  // No command takes these answers for numbers.
    answer_rows(context, handler);
  });
}

void power_mod(Engine& engine, const Table& rows, const Output& output, Radix radix, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    Context context(session,
                    on_table(session, fmt::format("math powmod --format {}", name_of(radix)), rows, output));
    const std::vector<Column> columns{{"base", bigint::kMaxPowerBits},
                                      {"exponent", bigint::kMaxPowerBits},
                                      {"modulus", bigint::kMaxPowerBits, false}};
    answer_rows(
        context,
        number_handler("exponentiating", rows.columns, columns, [&](std::vector<mpz_class>& numbers) {
          std::vector<bigint::Power> powers;
          for (std::size_t i = 0; i < numbers.size(); i += columns.size())
            powers.push_back({std::move(numbers[i]), std::move(numbers[i + 1]), std::move(numbers[i + 2])});
          return lines_of(bigint::powmod(context.job(), powers, session.method()), radix);
        }));
  });
}

void gf2_power(Engine& engine, const Table& rows, const Output& output, Radix radix, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    Context context(session,
                    on_table(session, fmt::format("math gf2-pow --format {}", name_of(radix)), rows, output));
    std::vector<bigint::Power> batch;
    answer_rows(
        context,
        {.phase = "exponentiating",
         .sources = {table_source(kColumns, rows.columns)},
         .check = [](const Row& row) { row[0].read(parse_power); },
         .add = [&](const Row& row) { return cost_of(batch.emplace_back(row[0].read(parse_power))); },
         .answer =
             [&] {
               return Answers{lines_of(bigint::gf2_power(context.job(), std::exchange(batch, {})), radix)};
             }});
  });
}

}  // namespace pqrsa::math
