#include "host/jobs/job_record.hpp"

#include <fmt/ranges.h>

#include "host/jobs/journal.hpp"
#include "host/storage/digest.hpp"
#include "host/storage/sealing.hpp"
#include "host/storage/sizes.hpp"

namespace pqrsa::jobs {
namespace {

using storage::Secret;
using storage::SecretLimbs;

constexpr std::size_t kKeyWords = sizeof(Secret) / kLimbBytes;
constexpr std::size_t kProtectionWords = sizeof(storage::Protection) / kLimbBytes;
constexpr Limb kOptionsPlace = 1;

/// Passes each file to `hash`, after its size.
template <class Hash>
Hash hash_of(std::span<const storage::File> files, Hash hash, const std::function<void()>& check_stop = {}) {
  for (const storage::File& file : files) {
    const std::uint64_t size = file.size().value_or(0);
    storage::SecretBytes buffer(std::min(size, 256 * storage::kKiB));
    hash.update(storage::object_bytes(size));
    for (std::uint64_t first = 0; first < size; first += buffer.size()) {
      const storage::Bytes block = std::span(buffer).first(std::min(buffer.size(), size - first));
      if (check_stop) check_stop();
      file.read_at(first, block);
      hash.update(block);
    }
  }
  return hash;
}

/// With no passphrase, `protection` has only its salt.
Secret key_of(const Secret& digest, const storage::Protection& protection,
              const storage::Passphrase& passphrases) {
  const Secret salted = storage::derived_key(digest, "job", storage::object_bytes(protection));
  if (protection.passes == 0) return salted;
  return storage::derived_key(salted, "passphrase", protection.derive_key(passphrases));
}

SecretLimbs options_words(const Options& options) {
  SecretLimbs words;
  for (const auto& [name, value] : options) {
    std::ranges::copy(storage::text_words(name), std::back_inserter(words));
    std::ranges::copy(storage::text_words(value), std::back_inserter(words));
  }
  return words;
}

/// Nothing if they were altered.
std::optional<Options> open_options(const Secret& key, const SecretLimbs& sealed) try {
  Options options;
  if (sealed.empty()) return options;
  const std::optional<SecretLimbs> words = storage::unseal(key, sealed, kOptionsPlace);
  if (!words) return std::nullopt;
  for (WordReader reader(*words); !reader.rest().empty();) {
    const std::string name = reader.text();
    options[name] = reader.text();
  }
  return options;
} catch (const JournalMismatch&) {
  return std::nullopt;
}

/// How a record of version 1 starts.
SecretLimbs version_1_words(const Binding& binding, const Secret& stream_key) {
  SecretLimbs words = storage::words_of(stream_key);
  words.push_back(hash_of(binding.inputs, storage::Checksum()).value());
  return words;
}

}  // namespace

Secret Binding::digest(const std::function<void()>& check_stop) const {
  storage::Sha256 hash;
  hash.update(storage::bytes_of(storage::text_words(description))).update(drawn ? Secret{} : stream_key);
  hash = hash_of(inputs, hash, check_stop);
  const auto add_listed = [&](const storage::Path& path) {
    hash.update(storage::bytes_of(storage::text_words(path.filename().native())));
    if (!exists(path)) return;
    const storage::File file = storage::File::open(path);
    hash = hash_of(std::span(&file, 1), hash, check_stop);
  };
  if (listed_inputs) listed_inputs(add_listed);
  return {hash.finish()};
}

std::string Binding::differences(bool with_passphrase) const {
  std::vector<std::string> names;
  if (!inputs.empty() || listed_inputs) names.emplace_back("another key or input");
  if (!drawn && stream_key != Secret{}) names.emplace_back("another seed");
  if (with_passphrase) names.emplace_back("another passphrase");
  return names.empty() ? "a record that was altered" : fmt::format("{}", fmt::join(names, " or "));
}

std::optional<std::string> Binding::other_option(const Options& earlier) const {
  for (const auto& [name, value] : earlier) {
    if (!options.contains(name) || options.at(name) != value)
      return fmt::format("other options: it began with {}{}{}", name, value.empty() ? "" : " ", value);
  }
  for (const auto& [name, value] : options) {
    if (!earlier.contains(name)) return fmt::format("other options: it began without {}", name);
  }
  return std::nullopt;
}

std::optional<JobRecord> JobRecord::parse(const storage::Record& record) try {
  JobRecord job;
  job.version_ = record.version;
  WordReader reader(record.words);
  if (record.version != 1)
    job.protection_ = storage::from_words<storage::Protection>(reader.take(kProtectionWords));
  const std::span<const Limb> secret =
      reader.take(kKeyWords + (record.version == 1 ? 1 : std::tuple_size_v<storage::Tag>));
  job.secret_words_.assign(secret.begin(), secret.end());
  job.description_ = reader.text();
  job.sealed_options_.assign(reader.rest().begin(), reader.rest().end());
  if (job.needs_passphrase() && !job.protection_.valid()) return std::nullopt;
  return job;
} catch (const JournalMismatch&) {
  return std::nullopt;
}

std::pair<SecretLimbs, Secret> JobRecord::make(const Binding& binding, const Secret& digest,
                                               const storage::Passphrase& passphrases) {
  storage::Protection protection = storage::Protection::fresh();
  if (passphrases.empty()) protection = {.salt = protection.salt};
  const Secret key = key_of(digest, protection, passphrases);
  SecretLimbs words = storage::words_of(storage::object_bytes(protection));
  std::ranges::copy(storage::seal(key, storage::words_of(binding.stream_key)), std::back_inserter(words));
  std::ranges::copy(storage::text_words(binding.description), std::back_inserter(words));
  if (!binding.options.empty())
    std::ranges::copy(storage::seal(key, options_words(binding.options), kOptionsPlace),
                      std::back_inserter(words));
  return {std::move(words), key};
}

std::optional<JobRecord::Contents> JobRecord::open(const Binding& binding, const Secret& digest,
                                                   const storage::Passphrase& passphrases) const {
  if (version_ == 1) {
    const Secret stream_key = binding.drawn ? storage::from_words<Secret>(secret_words_) : binding.stream_key;
    if (secret_words_ != version_1_words(binding, stream_key)) return std::nullopt;
    return Contents{stream_key, std::nullopt, std::nullopt};
  }
  if (needs_passphrase() && passphrases.empty()) return std::nullopt;
  const Secret key = key_of(digest, protection_, passphrases);
  const std::optional<SecretLimbs> stream_key = storage::unseal(key, secret_words_);
  std::optional<Options> options = open_options(key, sealed_options_);
  if (!stream_key || !options) return std::nullopt;
  return Contents{storage::from_words<Secret>(*stream_key), key, std::move(options)};
}

Limb summary_of(const Binding& binding, const Secret& digest, Limb version) {
  if (version != 1) {
    const SecretLimbs options = options_words(binding.options);
    return storage::words_of(storage::derived_key(digest, "summary", storage::bytes_of(options)))[0] | 1;
  }
  const SecretLimbs start = version_1_words(binding, binding.stream_key);
  storage::Checksum checksum;
  checksum.update(storage::bytes_of(std::span(start).subspan(binding.drawn ? kKeyWords : 0)));
  return checksum.update(storage::bytes_of(storage::text_words(binding.description))).value() | 1;
}

}  // namespace pqrsa::jobs
