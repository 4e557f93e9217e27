// A task takes some sources and goes in rounds. In each, the sources that still lack a probable prime take
// turns to fill one batch with survivors of trial division, and the batch is Fermat-tested where it lies.
// Only the numbers that pass come to the host. If one is to be a safe prime, its half joins the next batch.
// When no source lacks a probable prime, all are confirmed together, and the rare source whose number fails
// goes on.
#include "host/primes/batch_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <list>
#include <map>
#include <numeric>
#include <string_view>

#include "host/bigint/check.hpp"
#include "host/bigint/powmod.hpp"
#include "host/primes/confirm.hpp"
#include "host/primes/planted.hpp"
#include "host/primes/primality.hpp"
#include "host/primes/survivors.hpp"
#include "host/storage/digest.hpp"
#include "kernels/cpu/search/candidate.hpp"
#include "kernels/made_once.hpp"

namespace pqrsa::primes {
namespace {

using storage::SecretLimbs;

constexpr std::uint64_t kPlanted = 2;
constexpr std::uint64_t kWidestVector = 8;
// With this many sources in a task, its last rounds, which few share, waste about 1% of it.
constexpr std::uint64_t kSourcesPerTask = 128;
// Excluding a class modulo a larger prime would save less than a thousandth of the tests.
constexpr unsigned long kExcludedPrimeBound = 1 << 10;

// Each number of a batch is followed by a limb with its tag. A survivor's tag is its position, which is below
// these.
constexpr Limb kFirstHalfTag = Limb{1} << 62;
constexpr Limb kPlantedPrimeTag = Limb{1} << 63;
constexpr Limb kPlantedCompositeTag = kPlantedPrimeTag + 1;

/// A candidate that has passed the Fermat test and its source's filter.
struct ProbablePrime {
  std::uint64_t index;
  mpz_class number;
  /// If it is to be a safe prime, its half must pass as well.
  enum class Half : std::uint8_t { passed, untested, failed } half;
};
using Half = ProbablePrime::Half;

/// One source's place in the search.
struct SearchCursor {
  const Source* source;
  std::uint64_t next;                      ///< Every candidate before this one has been tried.
  std::list<ProbablePrime> probable = {};  ///< Those of them that may yet be the result, in order.
  bool confirmed = false;

  [[nodiscard]] bool awaits_confirmation() const {
    return !confirmed && !probable.empty() && probable.front().half == Half::passed;
  }
  [[nodiscard]] bool searching() const {
    return probable.empty() ? next < source->end : probable.front().half != Half::passed;
  }
  [[nodiscard]] bool over() const { return confirmed || (probable.empty() && next >= source->end); }
};

/// What the tasks for one kind of source have in common.
struct Plan {
  SourceKind kind;
  bigint::Method method;
  std::uint64_t batch;         ///< Rounds are multiples of this.
  double survivors_per_prime;  ///< Safe or not.

  [[nodiscard]] std::uint64_t width() const { return limbs_for_bits(kind.bits); }
  /// The numbers that must be prime for each source.
  [[nodiscard]] unsigned primes_each() const { return kind.safe ? 2 : 1; }

  /// The tests in a round for this many sources, with the planted ones.
  ///
  /// A round of n tests wastes two on planted numbers, and for each source that ends in it half of that
  /// source's share. With t tests to go in all, the sum is least at n = 2 sqrt(t). A safe prime wastes
  /// another whole share while its half is tested, which makes that 2 sqrt(t / 3).
  [[nodiscard]] std::uint64_t round_size(std::uint64_t sources) const {
    const double tests_left = static_cast<double>(sources) * std::pow(survivors_per_prime, primes_each());
    const auto best = static_cast<std::uint64_t>(std::ceil(2 * std::sqrt(tests_left / (kind.safe ? 3 : 1))));
    // A device may have far more lanes than a few sources need tests.
    const std::uint64_t ample =
        round_up(static_cast<std::uint64_t>(tests_left) + best + kPlanted, kWidestVector);
    return std::min(round_up(best + kPlanted, batch), ample);
  }

  /// The Fermat tests, the compaction of their results and the strong tests share one workspace.
  [[nodiscard]] std::uint64_t workspace_limbs(kernels::Backend& backend, std::uint64_t sources) const {
    kernels::Exponentiator& kernel = backend.exponentiator(method);
    return std::max({kernel.fermat_workspace(round_size(sources), kind.bits),
                     backend.sieve().compact_workspace(round_size(sources)),
                     kernel.power_workspace(sources * primes_each(), width())});
  }
  [[nodiscard]] std::uint64_t strong_test_limbs(std::uint64_t sources) const {
    return 3 * sources * primes_each() * width();
  }
  [[nodiscard]] std::uint64_t task_limbs(kernels::Backend& backend, std::uint64_t sources) const {
    const std::uint64_t capacity = round_size(sources);
    return SurvivorSupply::task_limbs(backend, kind, sources, capacity) +
           (2 * capacity + kPlanted) * (width() + 1) + capacity + strong_test_limbs(sources) +
           workspace_limbs(backend, sources);
  }
};

/// Whether the host makes the same candidate as the back end did. A wrong one could still be prime.
bool is_candidate(const Source& source, const ProbablePrime& found) {
  if (!source.stream) return source.candidate(found.index) == found.number;
  SecretLimbs limbs(source.stream->width());
  kernels::cpu::draw_candidate(limbs.data(), *source.stream, found.index);
  return bigint::from_limbs(limbs) == found.number;
}

class PooledSearch {
 public:
  PooledSearch(jobs::Task& task, const Plan& plan, std::span<const Source* const> sources)
      : task_(task),
        plan_(plan),
        batch_(task.scratch(plan.round_size(sources.size()), plan.width() + 1)),
        passed_(task.scratch(batch_.count * batch_.width)),
        planted_(task.scratch(kPlanted, batch_.width)),
        flags_(task.scratch(batch_.count)),
        supply_(task, sources, batch_.count),
        strong_{plan.kind.bits, plan.method, random_seed(),
                task.scratch(plan.strong_test_limbs(sources.size())),
                task.scratch(plan.workspace_limbs(task.backend(), sources.size()))} {
    for (const Source* source : sources) cursors_.push_back({source, source->first});
    SecretLimbs planted = planted_pair(known_prime(plan.kind.bits), plan.width());
    planted.insert(planted.begin() + std::ssize(planted) / 2, kPlantedPrimeTag);
    planted.push_back(kPlantedCompositeTag);
    task.backend().upload({planted_.address, planted.size()}, planted);
  }

  /// For each source, the index of its prime and then the prime. False if a kernel was caught out.
  bool run(SecretLimbs& results) {
    while (!std::ranges::all_of(cursors_, &SearchCursor::over)) {
      while (round()) {
      }
      if (!confirm_probable()) return false;
    }
    results.assign(cursors_.size() * (plan_.width() + 1), 0);
    for (std::size_t i = 0; i < cursors_.size(); ++i) {
      if (!cursors_[i].confirmed) continue;
      const std::span<Limb> result = std::span(results).subspan(i * (plan_.width() + 1), plan_.width() + 1);
      result[0] = cursors_[i].probable.front().index;
      bigint::to_limbs(result.subspan(1), cursors_[i].probable.front().number);
    }
    return true;
  }

  /// Forgets every verdict, and keeps the device memory.
  void restart() {
    for (SearchCursor& cursor : cursors_) cursor = {cursor.source, cursor.source->first};
  }

 private:
  /// False if there was no source left to search.
  bool round() {
    std::vector<SearchCursor*> active;
    std::vector<kernels::SourceIndex> starts;
    for (std::size_t i = 0; i < cursors_.size(); ++i) {
      if (!cursors_[i].searching()) continue;
      active.push_back(&cursors_[i]);
      if (cursors_[i].next < cursors_[i].source->end) starts.push_back({i, cursors_[i].next});
    }
    if (active.empty()) return false;

    const std::uint64_t room = plan_.round_size(active.size()) - kPlanted;
    const std::vector<ProbablePrime*> halves = untested_halves(active, room);
    upload_halves(halves);
    const kernels::SiftResult sifted =
        supply_.fill(batch_.slice(halves.size(), room - halves.size()), starts);
    for (std::size_t i = 0; i < starts.size(); ++i)
      cursors_[starts[i].source].next += (sifted.end + starts.size() - 1 - i) / starts.size();

    const SecretLimbs passed = fermat(halves.size() + sifted.survivors);
    for (ProbablePrime* owner : halves) owner->half = Half::failed;
    for (std::size_t first = 0; first < passed.size(); first += batch_.width) {
      const Limb tag = passed[first + plan_.width()];
      if (tag >= kFirstHalfTag) {
        halves.at(tag - kFirstHalfTag)->half = Half::passed;
      } else {
        consider(at_position(starts.data(), starts.size(), tag),
                 std::span(passed).subspan(first, plan_.width()));
      }
    }
    for (SearchCursor* cursor : active)
      cursor->probable.remove_if([](const ProbablePrime& each) { return each.half == Half::failed; });
    return true;
  }

  /// At most `most`, and none that comes after a half that has passed.
  static std::vector<ProbablePrime*> untested_halves(std::span<SearchCursor* const> cursors,
                                                     std::uint64_t most) {
    std::vector<ProbablePrime*> halves;
    for (SearchCursor* cursor : cursors) {
      for (ProbablePrime& each : cursor->probable) {
        if (each.half == Half::passed || halves.size() == most) break;
        halves.push_back(&each);
      }
    }
    return halves;
  }

  /// They go to the front of the batch.
  void upload_halves(std::span<ProbablePrime* const> halves) {
    SecretLimbs limbs;
    for (std::size_t i = 0; i < halves.size(); ++i) {
      append(limbs, halves[i]->number >> 1);
      limbs.push_back(kFirstHalfTag + i);
    }
    task_.backend().upload({batch_.address, limbs.size()}, limbs);
  }

  void append(SecretLimbs& numbers, const mpz_class& number) const {
    numbers.resize(numbers.size() + plan_.width());
    bigint::to_limbs(std::span(numbers).last(plan_.width()), number);
  }

  /// Tests the first `count` numbers of the batch, and returns those that pass, in order and with their tags.
  SecretLimbs fermat(std::uint64_t count) {
    kernels::Backend& backend = task_.backend();
    backend.copy(batch_.slice(count, kPlanted), planted_);
    const kernels::Batch tested = batch_.slice(0, count + kPlanted);
    const kernels::Span flags = flags_.subspan(0, tested.count);
    SecretLimbs passed;
    bigint::verified("a batch of Fermat tests", [&] {
      backend.exponentiator(plan_.method)
          .fermat(flags, tested.window(0, plan_.width()), plan_.kind.bits, strong_.workspace);
      const std::uint64_t kept = backend.sieve().compact(packed(passed_, tested.count, tested.width), tested,
                                                         flags, strong_.workspace);
      passed = task_.download(passed_.subspan(0, kept * tested.width));
      // The planted prime comes last just if it passed and the composite after it failed.
      return kept != 0 && passed.back() == kPlantedPrimeTag;
    });
    passed.resize(passed.size() - tested.width);
    return passed;
  }

  /// Takes in a candidate that has passed the Fermat test.
  void consider(kernels::SourceIndex place, std::span<const Limb> limbs) {
    SearchCursor& cursor = cursors_[place.source];
    mpz_class number = bigint::from_limbs(limbs);
    if (cursor.source->accept && !cursor.source->accept(number)) return;
    cursor.probable.push_back(
        {place.index, std::move(number), plan_.kind.safe ? Half::untested : Half::passed});
  }

  bool confirm_probable() {
    std::vector<SearchCursor*> owners;
    SecretLimbs numbers;
    for (SearchCursor& cursor : cursors_) {
      if (!cursor.awaits_confirmation()) continue;
      if (!is_candidate(*cursor.source, cursor.probable.front())) return false;
      owners.push_back(&cursor);
      for (unsigned shift = 0; shift < plan_.primes_each(); ++shift)
        append(numbers, cursor.probable.front().number >> shift);
    }
    if (owners.empty()) return true;
    SecretLimbs nonces(owners.size() * plan_.primes_each());
    std::iota(nonces.begin(), nonces.end(), strong_tests_);
    const std::vector<Verdict> verdicts = strong_.run(task_, numbers, nonces, strong_tests_);
    strong_tests_ += nonces.size();
    if (std::ranges::count(verdicts, Verdict::kernel_fault) != 0) return false;

    auto verdict = verdicts.begin();
    for (SearchCursor* cursor : owners) {
      cursor->confirmed = true;
      for (unsigned shift = 0; shift < plan_.primes_each(); ++shift, ++verdict) {
        cursor->confirmed =
            cursor->confirmed && *verdict == Verdict::prime &&
            (!cursor->source->distrusted || passes_baillie_psw(cursor->probable.front().number >> shift));
      }
      if (!cursor->confirmed) cursor->probable.pop_front();
    }
    return true;
  }

  jobs::Task& task_;
  const Plan& plan_;
  kernels::Batch batch_;  ///< A round's halves, survivors and planted numbers, each with its tag.
  kernels::Span passed_;
  kernels::Batch planted_;
  kernels::Span flags_;
  SurvivorSupply supply_;
  StrongTests strong_;  ///< The Fermat tests borrow its workspace.
  std::vector<SearchCursor> cursors_;
  std::uint64_t strong_tests_ = 0;
};

/// For each source, a limb with the index of its prime, and then the prime.
SecretLimbs search_one_kind(Job& job, const SourceKind& kind, std::span<const Source* const> sources,
                            bigint::MethodOption option) {
  kernels::Backend& backend = job.backend();
  const bigint::Method method = bigint::choose_method(job, option, limbs_for_bits(kind.bits));
  // Tasks that run at once share the cores. A task that runs alone spreads each batch over them all.
  const std::uint64_t threads = backend.info().threads;
  const std::uint64_t full_batch =
      backend.info().emulated ? threads : backend.exponentiator(method).full_batch(kind.bits);
  const std::uint64_t at_once = std::min(ceil_div(sources.size(), job.layout().ranks), threads);
  const Plan plan{kind, method, ceil_div(full_batch, threads) * ceil_div(threads, at_once),
                  SurvivorSupply::survivors_per_prime(backend, kind.bits)};

  const auto limbs_needed = [&](std::uint64_t portion) { return plan.task_limbs(backend, portion); };
  const std::uint64_t rounds =
      ceil_div(sources.size(), job.layout().lanes * std::max(kSourcesPerTask, plan.batch));
  const std::uint64_t portion = jobs::fitting_portion(
      sources.size(), ceil_div(sources.size(), rounds * job.layout().lanes), job.task_limbs(), limbs_needed);

  const Extent results = job.create("primes", sources.size(), plan.width() + 1);
  job.run({.name = "search",
           .tasks = sources.size(),
           .portion = portion,
           .task_limbs = limbs_needed(portion),
           .unit = jobs::Unit::primes,
           .amount = static_cast<double>(sources.size()),
           .run = [&](jobs::Task& task) {
             PooledSearch search(task, plan, sources.subspan(task.index(), task.count()));
             SecretLimbs found;
             bigint::verified("the prime search", [&] {
               search.restart();
               return search.run(found);
             });
             task.write(task.share(results), found);
           }});
  return job.fetch(results);
}

}  // namespace

void exclude_classes(Source& source, const mpz_class& multiple, const mpz_class& residue) {
  const mpz_class& odd_primes =
      kernels::made_once([] { return mpz_class(mpz_class::primorial(kExcludedPrimeBound) / 2); });
  mpz_class left = gcd(multiple, odd_primes);
  for (std::uint32_t prime = 3; left != 1 && source.excluded.size() < kernels::kMaxExcludedClasses;
       prime += 2) {
    if (mpz_divisible_ui_p(left.get_mpz_t(), prime) == 0) continue;
    left /= prime;
    source.excluded.push_back({prime, static_cast<std::uint32_t>(mpz_fdiv_ui(residue.get_mpz_t(), prime))});
  }
}

std::vector<Found> first_primes(Job& job, std::span<const Source> sources, bigint::MethodOption method) {
  std::map<SourceKind, std::vector<const Source*>> by_kind;
  for (const Source& source : sources) by_kind[SourceKind::of(source)].push_back(&source);
  std::vector<Found> found(sources.size());
  for (const auto& [kind, members] : by_kind) {
    const SecretLimbs results = search_one_kind(job, kind, members, method);
    const std::uint64_t stride = limbs_for_bits(kind.bits) + 1;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::span<const Limb> result = std::span(results).subspan(i * stride, stride);
      found[members[i] - sources.data()] = {bigint::from_limbs(result.subspan(1)), result[0]};
    }
  }
  return found;
}

Source stream_source(const Seed& seed, std::uint64_t bits, std::uint32_t top_bits, std::uint32_t modulus,
                     std::uint32_t residue) {
  const std::array<std::uint64_t, 5> parameters{bits, top_bits, modulus, residue, 0};
  const storage::Secret key{storage::Sha256()
                                .update(storage::bytes_of(std::string_view("pqrsa candidates v1")))
                                .update(storage::bytes_of(parameters))
                                .update(seed)
                                .finish()};
  return {.bits = bits,
          .stream = Stream{{key, static_cast<std::uint32_t>(bits), top_bits, modulus, residue}}};
}

Source safe_source(const Seed& seed, std::uint64_t bits, std::uint32_t top_bits) {
  Source source = stream_source(seed, bits, top_bits, 12, 11);
  source.safe = true;
  return source;
}

}  // namespace pqrsa::primes
