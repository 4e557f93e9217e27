#include "host/bench/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <stdexcept>

#include "host/bench/stopwatch.hpp"

namespace pqrsa::bench::baseline {
namespace {

using NumberSpan = std::span<const mpz_class>;

constexpr unsigned long kFirstSieveBound = 1 << 10;
constexpr unsigned long kSecondSieveBound = 1 << 20;

/// The program wipes what GMP frees, and the baseline must not pay for that. Both allocators rest on malloc,
/// so either can free the other's numbers.
class PlainAllocator {
 public:
  PlainAllocator() {
    mp_get_memory_functions(&allocate_, &reallocate_, &free_);
    mp_set_memory_functions(nullptr, nullptr, nullptr);
  }
  PlainAllocator(const PlainAllocator&) = delete;
  PlainAllocator& operator=(const PlainAllocator&) = delete;
  ~PlainAllocator() { mp_set_memory_functions(allocate_, reallocate_, free_); }

 private:
  void* (*allocate_)(std::size_t) = nullptr;
  void* (*reallocate_)(void*, std::size_t, std::size_t) = nullptr;
  void (*free_)(void*, std::size_t) = nullptr;
};

double cpu_seconds(const std::function<void()>& work, double patience_seconds = 0) {
  const PlainAllocator allocator;
  return least_time(work, patience_seconds).cpu;
}

mpz_class power(const mpz_class& base, const mpz_class& exponent, const mpz_class& modulus) {
  mpz_class result;
  mpz_powm(result.get_mpz_t(), base.get_mpz_t(), exponent.get_mpz_t(), modulus.get_mpz_t());
  return result;
}

/// One step up a tree: join(i) for each pair of nodes i and i + 1, and a last single node as it is.
template <class Join>
Numbers join_pairs(NumberSpan nodes, Join join) {
  Numbers parents;
  for (std::size_t i = 0; i + 1 < nodes.size(); i += 2) parents.push_back(join(i));
  if (nodes.size() % 2 != 0) parents.push_back(nodes.back());
  return parents;
}

Numbers multiply_pairs(NumberSpan nodes) {
  return join_pairs(nodes, [&](std::size_t i) { return mpz_class(nodes[i] * nodes[i + 1]); });
}

mpz_class product(NumberSpan factors) {
  Numbers level = multiply_pairs(factors);
  while (level.size() > 1) level = multiply_pairs(level);
  return std::move(level.front());
}

class Tree {
 public:
  explicit Tree(NumberSpan leaves) {
    levels_.emplace_back(leaves.begin(), leaves.end());
    while (levels_.back().size() > 1) levels_.push_back(multiply_pairs(levels_.back()));
  }

  /// `value` modulo each leaf.
  [[nodiscard]] Numbers remainders(const mpz_class& value) const {
    Numbers residues{value};
    for (std::size_t height = levels_.size(); height-- > 0;) {
      Numbers children;
      for (const mpz_class& node : levels_[height])
        children.emplace_back(residues[children.size() / 2] % node);
      residues = std::move(children);
    }
    return residues;
  }

  /// The sum of each weight times all the leaves but its own.
  [[nodiscard]] mpz_class cofactor_sum(Numbers sums) const {
    for (const Numbers& nodes : std::span(levels_).first(levels_.size() - 1)) {
      sums = join_pairs(
          sums, [&](std::size_t i) { return mpz_class(sums[i] * nodes[i + 1] + sums[i + 1] * nodes[i]); });
    }
    return std::move(sums.front());
  }

 private:
  std::vector<Numbers> levels_;  ///< From the leaves up.
};

/// Those with no factor up to `bound`. Each tree's root is just longer than the product of those primes.
Numbers sieve(NumberSpan candidates, std::uint64_t bits, unsigned long bound) {
  const mpz_class primorial = mpz_class::primorial(bound);
  const std::size_t tree_leaves = mpz_sizeinbase(primorial.get_mpz_t(), 2) / bits + 1;
  Numbers survivors;
  while (!candidates.empty()) {
    const NumberSpan leaves = candidates.first(std::min(tree_leaves, candidates.size()));
    const Numbers residues = Tree(leaves).remainders(primorial);
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      if (gcd(residues[i], leaves[i]) == 1) survivors.push_back(leaves[i]);
    }
    candidates = candidates.subspan(leaves.size());
  }
  return survivors;
}

mpz_class cube_root(const mpz_class& cube, const Numbers& primes, const mpz_class& modulus) {
  const Tree tree(primes);
  const Numbers residues = tree.remainders(cube);
  const Numbers cofactors = tree.remainders(tree.cofactor_sum(Numbers(primes.size(), 1)));
  Numbers weights(primes.size());
  for (std::size_t i = 0; i < primes.size(); ++i) {
    const mpz_class& prime = primes[i];
    mpz_invert(weights[i].get_mpz_t(), cofactors[i].get_mpz_t(), prime.get_mpz_t());
    weights[i] = weights[i] * power(residues[i], (2 * prime - 1) / 3, prime) % prime;
  }
  return tree.cofactor_sum(std::move(weights)) % modulus;
}

}  // namespace

SearchTimes time_search(std::uint64_t bits, std::uint64_t candidates) {
  gmp_randclass random(gmp_randinit_default);
  Numbers survivors;
  const double sieve_seconds = cpu_seconds([&] {
    Numbers drawn(candidates);
    for (mpz_class& number : drawn) {
      number = random.get_z_bits(bits);
      mpz_setbit(number.get_mpz_t(), bits - 1);
      number += 5 - number % 6;
    }
    survivors = sieve(sieve(drawn, bits, kFirstSieveBound), bits, kSecondSieveBound);
  });

  // Tests all cost the same, so a sample will do: at 4096 bits one for 200 candidates, and more when cheaper.
  const double affordable =
      static_cast<double>(candidates) / 200 * std::pow(4096 / static_cast<double>(bits), 3);
  const std::size_t tests = std::min(static_cast<std::size_t>(affordable) + 1, survivors.size());
  const double sample_seconds = cpu_seconds([&] {
    for (const mpz_class& number : std::span(survivors).first(tests)) power(2, number - 1, number);
  });
  const double test_seconds = sample_seconds / static_cast<double>(tests);

  // The class 5 modulo 6 holds a sixth of the numbers and half of the primes.
  const double primes = 3 * static_cast<double>(candidates) / (static_cast<double>(bits) * std::numbers::ln2);
  return {(sieve_seconds + test_seconds * static_cast<double>(survivors.size())) / primes, test_seconds};
}

Timed<mpz_class> time_product(const Numbers& factors, double patience_seconds) {
  Timed<mpz_class> timed;
  timed.seconds = cpu_seconds([&] { timed.result = product(factors); }, patience_seconds);
  return timed;
}

Timed<Numbers> time_powers(const Powers& powers, double patience_seconds) {
  Timed<Numbers> timed{Numbers(powers.moduli.size())};
  const auto raise_all = [&] {
    for (std::size_t i = 0; i < powers.moduli.size(); ++i)
      timed.result[i] = power(powers.bases[i], powers.exponents[i], powers.moduli[i]);
  };
  timed.seconds = cpu_seconds(raise_all, patience_seconds);
  return timed;
}

RsaTimes time_rsa(const Numbers& primes, double patience_seconds) {
  const mpz_class modulus = product(primes);
  gmp_randclass random(gmp_randinit_default);
  const mpz_class message = random.get_z_range(modulus);
  mpz_class cube;
  mpz_class root;
  const RsaTimes times{
      cpu_seconds([&] { cube = message * message % modulus * message % modulus; }, patience_seconds),
      cpu_seconds([&] { root = cube_root(cube, primes, modulus); }, patience_seconds)};
  if (root != message) throw std::runtime_error("the factors of a key must be distinct primes, 2 modulo 3");
  return times;
}

Timed<std::uint64_t> time_batch_gcd(const Numbers& moduli) {
  std::uint64_t sharing = 0;
  const double seconds = cpu_seconds([&] {
    std::vector<Numbers> levels{moduli};
    while (levels.back().size() > 1) levels.push_back(multiply_pairs(levels.back()));
    for (; levels.size() > 1; levels.pop_back()) {
      Numbers& nodes = levels[levels.size() - 2];
      for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = levels.back()[i / 2] % (nodes[i] * nodes[i]);
    }
    sharing = 0;
    for (std::size_t i = 0; i < moduli.size(); ++i)
      sharing += gcd(levels[0][i] / moduli[i], moduli[i]) != 1 ? 1 : 0;
  });
  return {sharing, seconds};
}

}  // namespace pqrsa::bench::baseline
