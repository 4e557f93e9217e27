#include "host/bigint/powmod.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "host/bigint/long_power.hpp"

namespace pqrsa::bigint {
namespace {

// A task of this many limb products takes a core about 50 ms, and still fills a card with one batch.
constexpr std::uint64_t kTaskLimbProducts = 1 << 28;
// A modulus that this many numbers share gets a batch of its own, in which kernels can fold its constants.
constexpr std::size_t kLeastSharing = 64;
// By an estimate, a card takes about ten times as long as a core for a batch of any length.
constexpr std::size_t kFewPowersBesideCard = 8;
// GMP cannot be stopped within a power. Beyond this width that takes most of a second, and ours is as fast.
constexpr std::uint64_t kLongestUnstoppableWidth = 192;

/// What the numbers of one batch have in common.
struct Shape {
  std::uint64_t width;
  std::uint64_t exponent_width;
  mpz_class shared_modulus;  ///< 0 if each has its own.

  bool operator<(const Shape& other) const {
    const auto ours = std::tie(width, exponent_width);
    const auto theirs = std::tie(other.width, other.exponent_width);
    return ours != theirs ? ours < theirs : shared_modulus < other.shared_modulus;
  }
};

/// Eight widths per doubling, so that mixed input still makes full batches.
std::uint64_t padded_width(const mpz_class& value) {
  const std::uint64_t width = std::max<std::uint64_t>(mpz_size(value.get_mpz_t()), 1);
  return round_up(width, std::max<std::uint64_t>(std::bit_floor(width) / 8, 1));
}

bool is_long(std::uint64_t width) { return width * kLimbBits > kernels::kMaxModulusBits; }

std::uint64_t twos_in(const mpz_class& value) { return mpz_scan1(value.get_mpz_t(), 0); }

/// Extends a power modulo the odd part of the modulus to the whole of it.
void add_even_part(mpz_class& result, const Power& power, const mpz_class& odd_part) {
  const mpz_class even_part = mpz_class(1) << twos_in(power.modulus);
  mpz_class lift;
  mpz_class inverse;
  mpz_powm(lift.get_mpz_t(), power.base.get_mpz_t(), power.exponent.get_mpz_t(), even_part.get_mpz_t());
  mpz_invert(inverse.get_mpz_t(), odd_part.get_mpz_t(), even_part.get_mpz_t());
  result += odd_part * ((lift - result) * inverse & (even_part - 1));
}

Extent packed_piece(Job& job, const std::vector<std::size_t>& members, std::uint64_t width,
                    const std::function<mpz_class(std::size_t)>& value_of) {
  storage::SecretLimbs limbs(members.size() * width);
  for (std::size_t i = 0; i < members.size(); ++i)
    to_limbs(std::span(limbs).subspan(i * width, width), value_of(members[i]));
  return job.constant(limbs).reshaped(members.size(), width);
}

Extent raise(Job& job, const Extent& bases, const Extent& exponents, const Extent& moduli, Method method) {
  Extent results = job.create("powers", bases.count, bases.width);
  const PowerTasks plan =
      plan_power_tasks(job, method, bases.count, bases.width, 3 * bases.width + exponents.width);
  job.run({.name = "powers",
           .tasks = bases.count,
           .portion = plan.portion,
           .task_limbs = plan.task_limbs,
           .unit = jobs::Unit::lines,
           .amount = static_cast<double>(bases.count),
           .run = [&](jobs::Task& task) {
             const auto ours = [&](const Extent& numbers) { return task.input(task.share(numbers)); };
             task.backend().exponentiator(method).power(task.output(task.share(results)), ours(bases),
                                                        ours(exponents), ours(moduli),
                                                        task.scratch(plan.workspace_limbs));
           }});
  return results;
}

/// Like `raise`, with each power alone on one core.
Extent raise_singly(Job& job, const Extent& bases, const Extent& exponents, const Extent& moduli) {
  Extent results = job.create("powers", bases.count, bases.width);
  job.run({.name = "powers",
           .tasks = bases.count,
           .unit = jobs::Unit::lines,
           .amount = static_cast<double>(bases.count),
           .run = [&](jobs::Task& task) {
             const auto ours = [&](const Extent& numbers) {
               return from_limbs(task.read(task.share(numbers)));
             };
             storage::SecretLimbs limbs(bases.width);
             to_limbs(limbs,
                      bases.width > kLongestUnstoppableWidth
                          ? long_power(ours(bases), ours(exponents), ours(moduli), [&] { task.check_stop(); })
                          : lone_power({ours(bases), ours(exponents), ours(moduli)}));
             task.write(task.share(results), limbs);
           }});
  return results;
}

}  // namespace

mpz_class lone_power(const Power& power) {
  const mpz_class odd = power.modulus >> twos_in(power.modulus);
  mpz_class result = odd == 1 ? 0 : 1;
  if (odd != 1 && power.exponent != 0)
    mpz_powm_sec(result.get_mpz_t(), power.base.get_mpz_t(), power.exponent.get_mpz_t(), odd.get_mpz_t());
  if (odd != power.modulus) add_even_part(result, power, odd);
  return result;
}

mpz_class from_limbs(std::span<const Limb> limbs) {
  mpz_class value;
  mpz_import(value.get_mpz_t(), limbs.size(), -1, kLimbBytes, 0, 0, limbs.data());
  return value;
}

void to_limbs(std::span<Limb> out, const mpz_class& value) {
  std::fill(std::copy_n(mpz_limbs_read(value.get_mpz_t()), mpz_size(value.get_mpz_t()), out.begin()),
            out.end(), 0);
}

PowerTasks plan_power_tasks(const Job& job, Method method, std::uint64_t count, std::uint64_t width,
                            std::uint64_t limbs_each) {
  kernels::Backend& backend = job.backend();
  const auto workspace = [&](std::uint64_t part) {
    return std::max(backend.exponentiator(method).power_workspace(part, width),
                    backend.montgomery().power_workspace(part, width));
  };
  const auto limbs_needed = [&](std::uint64_t part) { return part * limbs_each + workspace(part); };
  const std::uint64_t batch = backend.exponentiator(method).full_batch(width * kLimbBits);
  const std::uint64_t most =
      std::min(kTaskLimbProducts / (kLimbBits * width * width * width), ceil_div(count, job.layout().lanes));
  const std::uint64_t step = limbs_needed(std::min(batch, count)) <= job.task_limbs() ? batch : 1;
  const std::uint64_t portion =
      jobs::fitting_portion(count, std::max(most, batch), job.task_limbs(), limbs_needed, step);
  return {portion, workspace(portion), limbs_needed(portion)};
}

std::vector<mpz_class> powmod(Job& job, std::span<const Power> powers, MethodOption method) {
  std::vector<mpz_class> odd_parts;
  std::map<mpz_class, std::size_t> uses;
  for (const Power& power : powers) ++uses[odd_parts.emplace_back(power.modulus >> twos_in(power.modulus))];
  std::map<Shape, std::vector<std::size_t>> batches;
  for (std::size_t i = 0; i < powers.size(); ++i) {
    const mpz_class& odd = odd_parts[i];
    if (odd != 1)
      batches[{padded_width(odd), padded_width(powers[i].exponent),
               uses[odd] >= kLeastSharing && !is_long(padded_width(odd)) ? odd : mpz_class()}]
          .push_back(i);
  }

  std::vector<mpz_class> results(powers.size());
  for (const auto& [shape, members] : batches) {
    const auto modulus_of = [&](std::size_t i) { return odd_parts[i]; };
    const Extent bases = packed_piece(
        job, members, shape.width, [&](std::size_t i) { return mpz_class(powers[i].base % odd_parts[i]); });
    const Extent exponents =
        packed_piece(job, members, shape.exponent_width, [&](std::size_t i) { return powers[i].exponent; });
    const Extent moduli =
        shape.shared_modulus != 0
            ? packed_piece(job, {members[0]}, shape.width, modulus_of).repeated(members.size())
            : packed_piece(job, members, shape.width, modulus_of);
    const bool few =
        !method && members.size() <= (job.layout().has_cards ? kFewPowersBesideCard : kFewPowers);
    const storage::SecretLimbs limbs =
        job.fetch(few || is_long(shape.width)
                      ? raise_singly(job, bases, exponents, moduli)
                      : raise(job, bases, exponents, moduli, choose_method(job, method, shape.width)));
    for (std::size_t i = 0; i < members.size(); ++i)
      results[members[i]] = from_limbs(std::span(limbs).subspan(i * shape.width, shape.width));
  }
  for (std::size_t i = 0; i < powers.size(); ++i) {
    if (twos_in(powers[i].modulus) != 0) add_even_part(results[i], powers[i], odd_parts[i]);
  }
  return results;
}

}  // namespace pqrsa::bigint
