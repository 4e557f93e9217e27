// Heninger, Durumeric, Wustrow and Halderman reduce the product P modulo the square of each modulus n. The
// sum S of all the cofactors P / n serves as well, since S = P / n modulo n, and its trees are half as long.
#include "host/audit/common_divisors.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

#include "host/bigint/sum.hpp"
#include "host/bigint/tree.hpp"
#include "host/modular/device.hpp"
#include "kernels/exponentiator.hpp"

namespace pqrsa::audit {
namespace {

using bigint::ProductTree;

// Below this, the set-up of a tree would cost more than the tree.
constexpr std::uint64_t kLeastTreeLimbs = 1 << 13;
// A tree and its working space take about this many times its leaves.
constexpr std::uint64_t kTreeCopies = 64;
// A limb's share of a gcd takes about as long as this many limbs of a product.
constexpr std::uint64_t kGcdCost = 8;

Integer trimmed(Job& job, const Integer& value) {
  return value.window(0, std::max<std::uint64_t>(bigint::significant_limbs(job, value), 1));
}

/// Nearly every gcd is 1, which the back end tells quickly. GMP finds the others.
Extent gcds(Job& job, const Extent& moduli, const Extent& remainders) {
  const std::uint64_t width = moduli.width;
  const bool fits_kernel = width <= limbs_for_bits(kernels::kMaxModulusBits);
  const Extent divisors = job.create("divisors", moduli.count, width);
  const std::uint64_t portion = bigint::number_parts(job, moduli, 8).size;
  const auto find = [&](jobs::Task& task) {
    storage::SecretLimbs coprime(task.count());
    if (fits_kernel) {
      const kernels::Span flags = task.scratch(task.count());
      task.backend().sieve().coprime(flags, task.input(task.share(remainders)),
                                     task.input(task.share(moduli)));
      coprime = task.download(flags);
    }
    modular::Numbers found(task.count(), 1);
    if (std::ranges::count(coprime, 0) != 0) {
      const modular::Numbers left = modular::numbers_of(task.read(task.share(moduli)), width);
      const modular::Numbers right = modular::numbers_of(task.read(task.share(remainders)), width);
      for (std::size_t i = 0; i < found.size(); ++i) {
        if (coprime[i] == 0) found[i] = gcd(left[i], right[i]);
      }
    }
    task.write(task.share(divisors), modular::limbs_of(found, width));
  };
  job.run({.name = "gcd",
           .tasks = moduli.count,
           .portion = portion,
           .task_limbs = fits_kernel ? portion * (2 * width + 1) + 3 * kernels::kAlignmentLimbs : 0,
           .cost_limbs = kGcdCost * moduli.count * width,
           .reads = {moduli, remainders},
           .run = find});
  return divisors;
}

/// A tree that is longer than the value would only repeat it down its upper levels, so a short value gets
/// many short trees.
Extent remainders_of(Job& job, const Extent& moduli, const Integer& value) {
  const jobs::Parts parts{moduli.count,
                          std::bit_ceil(ceil_div(std::max(value.width, kLeastTreeLimbs), moduli.width))};
  const std::uint64_t part_limbs = parts.size * moduli.width;
  if (parts.count() < 4 || kTreeCopies * part_limbs > job.common_task_limbs())
    return ProductTree(job, moduli).remainders({value})[0];
  const Extent remainders = job.create("remainders", moduli.count, moduli.width);
  job.run({.name = "subtrees",
           .tasks = parts.count(),
           .task_limbs = std::min(kTreeCopies * part_limbs, job.task_limbs()),
           .cost_limbs = 3 * std::bit_width(parts.size) * moduli.count * moduli.width,
           .reads = {moduli},
           .run = [&](jobs::Task& task) {
             Job inner(task);
             const Extent own = ProductTree(inner, parts.of(moduli, task)).remainders({value})[0];
             bigint::copy(inner, parts.of(remainders, task).flattened(), own.flattened());
           }});
  return remainders;
}

/// From the shortest, so that only the last products of a running total are long.
std::vector<std::size_t> by_length(const List& list) {
  std::vector<std::size_t> order(list.groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return list.groups[i].count * list.groups[i].width; });
  return order;
}

/// A wrong sum would hide findings and show in no other way.
Integer checked_cofactor_sum(Job& job, ProductTree& tree, const Extent& leaves) {
  Integer sum;
  bigint::verified("a sum of cofactors", [&] {
    const bigint::CheckPrime prime(job);
    sum = tree.cofactor_sum();
    const Limb product = prime.residue(job, tree.root());
    const Limb inverses = prime.residue_of_inverses(job, leaves);
    return prime.residue(job, sum) == prime.multiply_add(product, inverses);
  });
  return trimmed(job, sum);
}

}  // namespace

Integer product_of(Job& job, const List& moduli) {
  Integer total;
  for (const std::size_t group : by_length(moduli)) {
    const Integer part = trimmed(job, bigint::product(job, moduli.groups[group]));
    total = total.piece ? bigint::multiply(job, total, part) : part;
  }
  return total.piece ? total : bigint::small_integer(job, 1);
}

List common_divisors(Job& job, const List& moduli, const Integer& value) {
  List divisors;
  for (const Extent& group : moduli.groups)
    divisors.groups.push_back(gcds(job, group, remainders_of(job, group, value)));
  return divisors;
}

BatchGcd batch_gcd(Job& job, const List& moduli, const Integer& earlier, bool in_phases) {
  if (moduli.groups.empty()) return {bigint::small_integer(job, 1), {}};
  if (in_phases) job.begin_phase("multiplying the moduli");
  const std::vector<std::size_t> order = by_length(moduli);
  std::deque<ProductTree> trees;
  Integer product;
  Integer sum;
  for (const std::size_t group : order) {
    const Extent& leaves = moduli.groups[group];
    ProductTree& tree = trees.emplace_back(job, leaves, ProductTree::Extra::cofactor_sum);
    const Integer own_sum = checked_cofactor_sum(job, tree, leaves);
    const Integer own_product = trimmed(job, tree.root());
    if (!product.piece) {
      std::tie(product, sum) = std::tie(own_product, own_sum);
      continue;
    }
    const Integer left = bigint::multiply(job, sum, own_product);
    const Integer right = bigint::multiply(job, product, own_sum);
    sum = trimmed(job,
                  bigint::sum(job, std::max(left.width, right.width) + 1, left, bigint::Sign::plus, right));
    product = trimmed(job, bigint::multiply(job, product, own_product));
  }

  if (in_phases) job.begin_phase("finding shared primes");
  if (earlier.piece) {
    std::optional<bigint::Modulus> several;
    bigint::Modulus& all = trees.size() == 1 ? trees[0].modulus() : several.emplace(job, product);
    sum = all.multiply(sum, all.reduce(earlier));
  }
  BatchGcd result{product, moduli};
  for (; !trees.empty(); trees.pop_back()) {
    const std::size_t group = order[trees.size() - 1];
    result.divisors.groups[group] = gcds(job, moduli.groups[group], trees.back().remainders({sum})[0]);
  }
  return result;
}

}  // namespace pqrsa::audit
