// A modulus whose primes are all shared is its own gcd with the product of the others. To split it, the
// others are halved, and each half is tried; a half whose product it divides is halved again. Many such
// moduli go down together, with trees.
//
// The search goes depth first, through the moduli in increasing order, and a modulus leaves it at its first
// proper divisor. So it wastes a path only on itself and on each multiple m of itself. The moduli that reach
// m divide it, and they are coprime, since the smaller of two that are not would already have split the
// larger. Together they are then no longer than m, and the whole search takes quasi-linear time.
#include "host/audit/shared_primes.hpp"

#include <algorithm>
#include <bit>

#include "host/audit/common_divisors.hpp"
#include "host/bigint/multiply.hpp"
#include "host/modular/device.hpp"

namespace pqrsa::audit {
namespace {

using modular::Numbers;

// Up to this length of the keys, each modulus goes down alone, in GMP.
constexpr std::uint64_t kDirectLimbs = 1 << 12;
constexpr std::uint64_t kDirectPortionLimbs = 1 << 11;

/// A product tree, in which node i has the children 2i and 2i + 1. Spare leaves are 1.
Numbers small_tree(Job& job, const List& keys) {
  const std::size_t leaves = std::bit_ceil(keys.count());
  Numbers nodes(2 * leaves, 1);
  auto next = nodes.begin() + static_cast<std::ptrdiff_t>(leaves);
  for (const Extent& group : keys.groups)
    next = std::ranges::move(modular::numbers_of(job.fetch(group), group.width), next).out;
  for (std::size_t i = leaves - 1; i > 0; --i) nodes[i] = nodes[2 * i] * nodes[2 * i + 1];
  return nodes;
}

/// A proper divisor that comes from below that node, or else 1.
mpz_class split_below(const Numbers& nodes, std::size_t node, const mpz_class& modulus) {
  for (std::size_t child = 2 * node; child < std::min(2 * node + 2, nodes.size()); ++child) {
    mpz_class divisor = gcd(nodes[child], modulus);
    if (divisor == modulus) divisor = split_below(nodes, child, modulus);
    if (divisor != 1) return divisor;
  }
  return 1;
}

void split_directly(Job& job, const List& keys, const List& moduli, const List& out) {
  const Numbers nodes = small_tree(job, keys);
  for (std::size_t i = 0; i < moduli.groups.size(); ++i) {
    const Extent& group = moduli.groups[i];
    job.run({.name = "split",
             .tasks = group.count,
             .portion = ceil_div(kDirectPortionLimbs, group.width),
             .run = [&](jobs::Task& task) {
               Numbers numbers = modular::numbers_of(task.read(task.share(group)), group.width);
               for (mpz_class& number : numbers) number = split_below(nodes, 1, number);
               task.write(task.share(out.groups[i]), modular::limbs_of(numbers, group.width));
             }});
  }
}

void split(Job& job, const List& keys, const List& moduli, const List& out);

/// `trials` are the gcds of the moduli with the product of `keys`. Sets `out` to a proper divisor from
/// `known`, from `trials` or from among the keys, and where there is none, to the one in `known`.
void refine(Job& job, const List& keys, const List& moduli, const List& known, const List& trials,
            const List& out) {
  const auto is_open = [&](const mpz_class& modulus, const Numbers& row) {
    return keys.count() > 1 && !is_proper(row[0], modulus) && row[1] == modulus;
  };
  const List open = select(job, moduli, {known, trials}, is_open);
  const List found = List::create(job, open.census());
  if (open.count() != 0) split(job, keys, open, found);
  job.serial_pass([&] {
    Reader answers(job, found);
    Writer writer(job, out);
    for_each_row(job, moduli, {known, trials}, [&](const mpz_class& modulus, const Numbers& row) {
      const mpz_class divisor = is_open(modulus, row) ? answers.next() : row[1];
      writer.add(is_proper(divisor, modulus) ? divisor : row[0]);
    });
  });
}

/// Each modulus divides the product of the keys. Sets `out` to a proper divisor of it, if any key gives one.
void split(Job& job, const List& keys, const List& moduli, const List& out) {
  jobs::step(job, [&] {
    if (keys.limbs() <= kDirectLimbs) return split_directly(job, keys, moduli, out);
    const List lower = keys.slice(0, keys.count() / 2);
    const List upper = keys.slice(lower.count(), keys.count() - lower.count());
    const List with_lower = common_divisors(job, moduli, product_of(job, lower));
    const List with_upper = common_divisors(job, moduli, product_of(job, upper));
    const List best = List::create(job, moduli.census());
    refine(job, lower, moduli, with_upper, with_lower, best);
    refine(job, upper, moduli, best, best, out);
  });
}

bool shares(const mpz_class& /*modulus*/, const Numbers& divisor) { return divisor[0] != 1; }

}  // namespace

SharedPrimes find_shared_primes(Job& job, const List& all, const List& fresh, const Integer& earlier,
                                bool wants_product) {
  SharedPrimes result;
  BatchGcd first = batch_gcd(job, fresh, earlier, true);
  result.sharers = select(job, fresh, {first.divisors}, shares);
  if (wants_product)
    result.product = earlier.piece ? bigint::multiply(job, earlier, first.product) : first.product;
  if (result.sharers.count() == 0) return result;
  const bool has_old = all.count() > fresh.count();
  List divisors = !has_old && result.sharers.count() == all.count() ? first.divisors : List();
  first = {};

  if (has_old) {
    job.begin_phase("searching the corpus");
    result.sharers = select(job, all, {common_divisors(job, all, product_of(job, result.sharers))}, shares);
  }
  job.begin_phase("splitting moduli");
  if (divisors.count() == 0) divisors = batch_gcd(job, result.sharers).divisors;
  result.divisors = List::create(job, divisors.census());
  refine(job, result.sharers, result.sharers, divisors, divisors, result.divisors);
  return result;
}

}  // namespace pqrsa::audit
