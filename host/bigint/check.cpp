#include "host/bigint/check.hpp"

#include <gmpxx.h>
#include <sodium/randombytes.h>

#include "host/storage/error.hpp"
#include "host/storage/log.hpp"
#include "kernels/made_once.hpp"

namespace pqrsa::bigint {
namespace {

Limb random_prime() {
  constexpr Limb kLeast = Limb{1} << 60;
  for (;;) {
    Limb start = 0;
    randombytes_buf(&start, sizeof start);
    mpz_class prime(kLeast + start % kLeast);
    mpz_nextprime(prime.get_mpz_t(), prime.get_mpz_t());
    if (prime < 2 * kLeast) return prime.get_ui();
  }
}

Limb product_of(const CheckPrime& prime, const storage::SecretLimbs& residues) {
  Limb product = 1;
  for (const Limb residue : residues) product = prime.multiply_add(product, residue);
  return product;
}

/// The sum of the inverses. It is 0 if any residue is.
Limb sum_of_inverses(const CheckPrime& prime, const storage::SecretLimbs& residues) {
  Limb numerator = 0;
  Limb denominator = 1;
  for (const Limb residue : residues) {
    numerator = prime.multiply_add(numerator, residue, denominator);
    denominator = prime.multiply_add(denominator, residue);
  }
  mpz_class inverse = denominator;
  mpz_powm_ui(inverse.get_mpz_t(), inverse.get_mpz_t(), prime.value() - 2,
              mpz_class(prime.value()).get_mpz_t());
  return prime.multiply_add(numerator, inverse.get_ui());
}

/// Cuts the work into `parts`, folds the residues of each part's numbers into one, and combines those.
Limb combine_residues(Job& job, const CheckPrime& prime, const Extent& all, std::uint64_t parts,
                      const std::function<Extent(std::uint64_t)>& numbers_of,
                      const std::function<Limb(const storage::SecretLimbs&)>& combine,
                      Limb (*fold)(const CheckPrime&, const storage::SecretLimbs&) = product_of) {
  const Extent largest = numbers_of(0);
  const Extent results = job.create_on_host("residues", parts, 1);
  const std::uint64_t workspace = job.backend().multiplier().residues_workspace(largest.count, largest.width);
  job.run({.name = "residues",
           .tasks = parts,
           .task_limbs = largest.staging_limbs() + largest.count + workspace,
           .cost_limbs = parts * largest.count * largest.width / 32,
           .reads = {all},
           .transfers = !largest.on_device(),
           .data = numbers_of,
           .run = [&](jobs::Task& task) {
             const kernels::ConstBatch numbers = task.input(numbers_of(task.index()));
             const kernels::Span residues = task.scratch(numbers.count);
             task.backend().multiplier().residues(residues, numbers, prime.value(), task.scratch(workspace));
             const Limb folded = fold(prime, task.download(residues));
             task.write(results[task.index()], {&folded, 1});
           }});
  return job.on_root([&] { return storage::SecretLimbs{combine(job.fetch(results))}; })[0];
}

}  // namespace

CheckPrime::CheckPrime(Job& job)
    : value_(job.on_root([] { return storage::SecretLimbs{random_prime()}; })[0]) {}

const CheckPrime& CheckPrime::own() {
  return kernels::made_once([] { return CheckPrime(random_prime()); });
}

Limb CheckPrime::multiply_add(Limb left, Limb right, Limb addend) const {
  return static_cast<Limb>((static_cast<__uint128_t>(left) * right + addend) % value_);
}

Limb CheckPrime::power_of_base(std::uint64_t limbs) const {
  mpz_class power = 2;
  mpz_powm_ui(power.get_mpz_t(), power.get_mpz_t(), limbs * kLimbBits, mpz_class(value_).get_mpz_t());
  return power.get_ui();
}

Limb CheckPrime::combine(std::span<const Limb> residues, std::uint64_t pitch) const {
  const Limb shift = power_of_base(pitch);
  Limb total = 0;
  for (auto part = residues.rbegin(); part != residues.rend(); ++part)
    total = multiply_add(total, shift, *part);
  return total;
}

Limb CheckPrime::residue(Job& job, const Integer& number) const {
  if (number.width == 0) return 0;
  const jobs::Parts parts = pass_parts(job, number.width, 2);
  const auto horner = [&](const storage::SecretLimbs& residues) { return combine(residues, parts.size); };
  return combine_residues(
      job, *this, number, parts.count(),
      [&](std::uint64_t part) { return number.window(parts.first(part), parts.size); }, horner);
}

Limb CheckPrime::residue_of_product(Job& job, const Extent& numbers) const {
  const jobs::Parts parts = number_parts(job, numbers, 4);
  return combine_residues(
      job, *this, numbers, parts.count(),
      [&](std::uint64_t part) { return numbers.slice(parts.first(part), parts.length(part)); },
      [&](const storage::SecretLimbs& residues) { return product_of(*this, residues); });
}

Limb CheckPrime::residue_of_inverses(Job& job, const Extent& numbers) const {
  const jobs::Parts parts = number_parts(job, numbers, 4);
  const auto add_up = [&](const storage::SecretLimbs& residues) { return combine(residues, 0); };
  return combine_residues(
      job, *this, numbers, parts.count(),
      [&](std::uint64_t part) { return numbers.slice(parts.first(part), parts.length(part)); }, add_up,
      sum_of_inverses);
}

void verified(std::string_view what, const std::function<bool()>& attempt) {
  if (attempt()) return;
  log::warning(fmt::format(
      "{} failed its check and will be recomputed; if this recurs, test the machine's memory", what));
  if (!attempt())
    fail(Cause::machine, "{} failed its check twice; this machine's memory, disk or processor is faulty",
         what);
}

}  // namespace pqrsa::bigint
