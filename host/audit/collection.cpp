#include "host/audit/collection.hpp"

#include "host/bigint/residues.hpp"
#include "host/primes/primality.hpp"
#include "host/schemes/pem_text.hpp"
#include "host/storage/error.hpp"
#include "host/storage/log.hpp"
#include "kernels/exponentiator.hpp"

namespace pqrsa::audit {
namespace {

constexpr std::size_t kMaxNameBytes = 256;
constexpr std::uint64_t kLeastRealBits = 500;
constexpr std::size_t kMaxSkippedKinds = 32;
constexpr std::uint64_t kProgressBytes = 1 << 20;

std::string_view shortened(std::string_view name) {
  return name.substr(0, std::min(name.find('\0'), kMaxNameBytes));
}

Place shortened(Place place) {
  place.id = shortened(place.id);
  place.label = shortened(place.label);
  return place;
}

void for_each_entry(Job& job, storage::Sorter& entries, const std::function<void(const Entry&)>& visit) {
  storage::Sorter::Cursor cursor = entries.read();
  std::uint64_t uncounted = 0;
  while (const std::optional<std::string_view> bytes = cursor.next()) {
    const std::optional<Entry> entry = Entry::parse(*bytes);
    if (!entry) fail(Cause::machine, "the sorted keys were altered; this machine's memory or disk is faulty");
    visit(*entry);
    uncounted += bytes->size();
    if (uncounted >= kProgressBytes) job.advance(std::exchange(uncounted, 0));
  }
}

/// Reports the new members of each run of equal moduli. Each names the first member, and that names the
/// second.
class Duplicates {
 public:
  explicit Duplicates(Report& report) : report_(report) {}

  void add(const Entry& entry) {
    if (!first_ || first_->odd_part != entry.odd_part) {
      bytes_ = entry.bytes();
      first_ = Entry::parse(bytes_);
      first_is_due_ = entry.age == Age::fresh;
    } else if (entry.age == Age::fresh) {
      if (std::exchange(first_is_due_, false)) report_.duplicate(*first_, entry.place);
      report_.duplicate(entry, first_->place);
    }
  }

 private:
  Report& report_;
  std::string bytes_;
  std::optional<Entry> first_;
  bool first_is_due_ = false;
};

}  // namespace

void Collection::add(const Place& place, const mpz_class& modulus) {
  if (bigint::bit_length(modulus) > kMaxModulusBits)
    fail(Cause::bad_input, "{}: the modulus is past the limit of {} bits", describe(place), kMaxModulusBits);
  ++summary_.keys;
  if (modulus <= 1)
    return report_.invalid(shortened(place), modulus, modulus == 0 ? "it is zero" : "it is one");
  if (bigint::bit_length(modulus) < kLeastRealBits && !std::exchange(has_short_modulus_, true)) {
    log::warning(
        fmt::format("{} has a modulus of only {} bits; if that is a fingerprint, or part of a wrapped line, "
                    "the keys are not being audited",
                    describe(shortened(place)), bigint::bit_length(modulus)));
  }
  const std::uint64_t twos = mpz_scan1(modulus.get_mpz_t(), 0);
  if (twos != 0) report_.invalid(shortened(place), modulus, "it is even");
  const mpz_class odd = modulus >> twos;
  if (odd == 1) return;
  const storage::SecretBytes bytes = bigint::big_endian(odd, bigint::byte_length(odd));
  entries_.add(Entry{schemes::pem::text_of(bytes), Age::fresh, twos, shortened(place)}.bytes());
}

void Collection::skip(std::string_view kind) {
  const std::string name(shortened(kind));
  ++summary_.skipped[summary_.skipped.contains(name) || summary_.skipped.size() < kMaxSkippedKinds ? name
                                                                                                   : "other"];
}

void Collection::unreadable(const Place& place, std::string_view reason) {
  ++summary_.unreadable;
  if (first_problem_.empty()) first_problem_ = fmt::format("{}: {}", describe(shortened(place)), reason);
  report_.invalid(shortened(place), std::nullopt, reason);
}

void Collection::add_old(const Entry& entry) {
  ++summary_.corpus_keys;
  entries_.add(entry.bytes());
}

/// A new copy of an old modulus needs no new work, unless the old one shares a prime: the corpus does not
/// keep factors, so they are found again.
void Collection::for_each_distinct(Job& job, const std::function<void(const mpz_class&, bool)>& visit) {
  std::string odd_part;
  Age first = Age::old;
  Age last = Age::old;
  const auto flush = [&] {
    if (!odd_part.empty()) visit(Entry{odd_part}.odd_number(), last == Age::fresh && first != Age::old);
  };
  for_each_entry(job, entries_, [&](const Entry& entry) {
    if (entry.odd_part != odd_part) {
      flush();
      odd_part = entry.odd_part;
      first = entry.age;
    }
    last = entry.age;
  });
  flush();
}

Collection::Lists Collection::list_moduli(Job& job) {
  // For each width: the width, how many moduli have it, and how many of those are new.
  const storage::SecretLimbs counts = job.on_root([&] {
    storage::SecretLimbs words;
    for_each_distinct(job, [&](const mpz_class& modulus, bool is_fresh) {
      const std::uint64_t width = padded_width(mpz_size(modulus.get_mpz_t()));
      if (words.empty() || words[words.size() - 3] != width) words.insert(words.end(), {width, 0, 0});
      ++words[words.size() - 2];
      words.back() += is_fresh ? 1 : 0;
    });
    return words;
  });
  Census all;
  Census fresh;
  for (std::size_t i = 0; i < counts.size(); i += 3) {
    all[counts[i]] = counts[i + 1];
    if (counts[i + 2] != 0) fresh[counts[i]] = counts[i + 2];
  }
  Lists lists{List::create(job, all), {}};
  const bool has_old = fresh != all;
  lists.fresh = has_old ? List::create(job, fresh) : lists.all;
  lists.checksum = job.on_root([&] {
    storage::Checksum checksum;
    Writer all_writer(job, lists.all);
    Writer fresh_writer(job, lists.fresh);
    for_each_distinct(job, [&](const mpz_class& modulus, bool is_fresh) {
      all_writer.add(modulus);
      if (has_old && is_fresh) fresh_writer.add(modulus);
      checksum.update(
          storage::bytes_of(std::span(mpz_limbs_read(modulus.get_mpz_t()), mpz_size(modulus.get_mpz_t()))));
      checksum.update(storage::object_bytes(is_fresh));
    });
    return storage::SecretLimbs{checksum.value()};
  })[0];
  return lists;
}

void Collection::conclude(Job& job, const SharedPrimes& shared, CorpusWriter* corpus) {
  Reader sharers(job, shared.sharers);
  Reader divisors(job, shared.divisors);
  std::uint64_t left = shared.sharers.count();
  mpz_class sharer = 0;
  mpz_class divisor;
  std::optional<bool> is_prime;
  Duplicates duplicates(report_);
  for_each_entry(job, entries_, [&](Entry entry) {
    const mpz_class modulus = entry.odd_number();
    if (sharer < modulus && left > 0) {
      --left;
      sharer = sharers.next();
      divisor = divisors.next();
      is_prime.reset();
    }
    const bool shares = sharer == modulus;
    if (entry.twos == 0) {
      duplicates.add(entry);
      if (shares && is_proper(divisor, modulus)) {
        report_.factored(entry, divisor);
      } else if (shares && entry.age == Age::fresh &&
                 bigint::bit_length(modulus) <= kernels::kMaxModulusBits) {
        if (!is_prime) is_prime = primes::passes_baillie_psw(modulus);
        if (*is_prime) report_.invalid(entry.place, modulus, "it is prime, and divides another modulus");
      }
    }
    if (corpus == nullptr) return;
    entry.age = shares || entry.age == Age::old_sharer ? Age::old_sharer : Age::old;
    corpus->add(entry);
  });
}

}  // namespace pqrsa::audit
