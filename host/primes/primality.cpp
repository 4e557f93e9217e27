#include "host/primes/primality.hpp"

#include "host/bigint/powmod.hpp"
#include "host/bigint/residues.hpp"
#include "host/primes/long_primality.hpp"

namespace pqrsa::primes {
namespace {

constexpr unsigned long kSmallFactorBound = 1000;
constexpr std::uint64_t kTasksPerLane = 16;
// GMP's test cannot be stopped, and takes about half a second at this length.
constexpr std::uint64_t kLongestUnstoppableBits = 8192;

bool is_long(const mpz_class& number) { return bigint::bit_length(number) > kernels::kMaxModulusBits; }

/// Indices of the numbers that only Baillie-PSW can judge.
std::vector<std::size_t> suspects(jobs::Job& job, std::span<const mpz_class> numbers,
                                  bigint::MethodOption method) {
  const mpz_class small_primes = mpz_class::primorial(kSmallFactorBound);
  std::vector<std::size_t> left;
  std::vector<std::size_t> tested;
  std::vector<bigint::Power> tests;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!numbers[i].fits_ulong_p() && gcd(numbers[i], small_primes) != 1) continue;
    if (numbers[i].fits_ulong_p() || is_long(numbers[i])) {
      left.push_back(i);
    } else {
      tested.push_back(i);
      tests.push_back({2, numbers[i] - 1, numbers[i]});
    }
  }
  const std::vector<mpz_class> powers = bigint::powmod(job, tests, method);
  for (std::size_t i = 0; i < tested.size(); ++i) {
    if (powers[i] == 1) left.push_back(tested[i]);
  }
  return left;
}

}  // namespace

bool passes_baillie_psw(const mpz_class& number) {
  // Since GMP 6.2, this test stands in for the first 24 rounds.
  return mpz_probab_prime_p(number.get_mpz_t(), 24) != 0;
}

std::vector<bool> are_prime(jobs::Job& job, std::span<const mpz_class> numbers, bigint::MethodOption method) {
  const std::vector<std::size_t> left = suspects(job, numbers, method);
  const storage::Extent results = job.create("verdicts", left.size(), 1);
  job.run({.name = "Baillie-PSW",
           .tasks = left.size(),
           .portion = left.size() / (kTasksPerLane * job.layout().lanes) + 1,
           .run = [&](jobs::Task& task) {
             std::vector<Limb> verdicts(task.count());
             for (std::size_t i = 0; i < verdicts.size(); ++i) {
               const mpz_class& number = numbers[left[task.index() + i]];
               task.check_stop();
               verdicts[i] = (bigint::bit_length(number) > kLongestUnstoppableBits
                                  ? passes_long_baillie_psw(task, number)
                                  : passes_baillie_psw(number))
                                 ? 1
                                 : 0;
             }
             task.write(task.share(results), verdicts);
           }});
  const storage::SecretLimbs verdicts = job.fetch(results);
  std::vector<bool> prime(numbers.size());
  for (std::size_t i = 0; i < left.size(); ++i) prime[left[i]] = verdicts[i] != 0;
  return prime;
}

}  // namespace pqrsa::primes
