#include "kernels/cpu/search/prime_table.hpp"

#include <primesieve.hpp>

#include "kernels/made_once.hpp"
#include "kernels/sieve.hpp"

namespace pqrsa::kernels::cpu {
namespace {

void set_prime(PrimeBlock& block, std::size_t position, std::int64_t prime) {
  block.primes[position] = static_cast<double>(prime);
  block.reciprocals[position] = 1 / block.primes[position];
  std::int64_t weight = 1;
  for (PrimeBlock::Row& row : block.weights) {
    row[position] = static_cast<double>(2 * weight > prime ? weight - prime : weight);
    weight = (weight << 32) % prime;
  }
}

std::vector<PrimeBlock> make_blocks() {
  std::vector<PrimeBlock> blocks;
  primesieve::iterator primes;
  for (std::uint64_t prime = primes.next_prime(); prime < kMaxTrialBound;) {
    PrimeBlock& block = blocks.emplace_back();
    for (std::size_t position = 0; position < PrimeBlock::kPrimes; ++position) {
      prime = primes.next_prime();
      set_prime(block, position, static_cast<std::int64_t>(prime));
    }
  }
  return blocks;
}

}  // namespace

const std::vector<PrimeBlock>& prime_blocks() {
  return made_once([] { return make_blocks(); });
}

}  // namespace pqrsa::kernels::cpu
