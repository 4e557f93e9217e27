#include "host/schemes/identify.hpp"

#include <algorithm>
#include <set>

#include "host/jobs/status_file.hpp"
#include "host/keys/private_key.hpp"
#include "host/schemes/dsa/key.hpp"
#include "host/schemes/identify_records.hpp"
#include "host/schemes/paillier/json.hpp"
#include "host/schemes/pem_text.hpp"
#include "host/schemes/pkcs12.hpp"
#include "host/schemes/pqrsa/envelope.hpp"
#include "host/schemes/protected_text.hpp"
#include "host/schemes/rsa/key_file.hpp"

namespace pqrsa::schemes {
namespace {

using pem::text_of;
using storage::ConstBytes;
using storage::File;
using storage::Path;
using storage::SecretBytes;

constexpr std::size_t kMagicBytes = 8;
constexpr std::string_view kRecordMagic = "pqrsaWRK";
// RSA keys are slow to decode, and come in folders of up to millions.
constexpr std::size_t kMaxKeysTried = 1000;

/// Thrown where a passphrase would be asked for.
struct Locked : std::exception {};

keys::Keyring keyring_of(const keys::PassphraseSource& passphrase) {
  return keys::Keyring(passphrase ? passphrase : []() -> keys::Passphrase { throw Locked(); });
}

FileFacts post_quantum_key(Job& job, const keys::KeyFile& file) {
  const bool is_private = file.kind() == keys::Kind::private_key;
  if (is_private) {
    keys::read_through_private_key(job, file);
  } else {
    keys::read_public_key(job, file);
  }
  const keys::Identity& identity = file.identity();
  return {.scheme = "pqrsa",
          .kind = is_private ? "private" : "public",
          .description = is_private ? "private key" : "public key",
          .format_version = keys::format_version_for(identity.shape),
          .fingerprints = {storage::hex(identity.fingerprint)},
          .modulus_bytes = identity.shape.modulus_bytes(),
          .purpose = identity.purpose == keys::Purpose::blind ? "blind" : "general",
          .protection = !is_private           ? ""
                        : file.is_protected() ? "argon2id"
                                              : "none",
          .shape = identity.shape,
          .prime_storage = file.prime_storage()};
}

FileFacts post_quantum_file(const EnvelopeFacts& envelope) {
  std::string kind(envelope.kind.noun);
  std::ranges::replace(kind, ' ', '-');
  const bool sealed = envelope.kind.magic == kCiphertext.magic || envelope.kind.magic == kTreeCache.magic;
  return {.scheme = "pqrsa",
          .kind = kind,
          .description = fmt::format("post-quantum RSA {}", envelope.kind.noun),
          .format_version = envelope.kind.version,
          .fingerprints = {storage::hex(envelope.fingerprint)},
          .modulus_bytes = envelope.modulus_bytes,
          .note = sealed ? "only the private key can show that the rest of it is whole" : ""};
}

bool is_paillier_key(std::string_view text) {
  const auto has = [&](std::string_view words) { return text.find(words) != std::string_view::npos; };
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return first < text.size() && text[first] == '{' &&
         (has("\"DAJ\"") || has("\"pqrsa-paillier-public-") || has("\"pqrsa-paillier-private-"));
}

FileFacts paillier_key(Job& job, std::string_view text, std::string_view name) try {
  const paillier::AnyKey key = paillier::parse_key(text);
  const paillier::PublicKey& pub = paillier::public_part(key);
  const auto* const whole = std::get_if<paillier::PrivateKey>(&key);
  const auto* const share = std::get_if<paillier::KeyShare>(&key);
  FileFacts facts{.scheme = "paillier",
                  .kind = "public",
                  .description = "Paillier public key",
                  .fingerprints = {pub.id},
                  .modulus_bits = bigint::bit_length(pub.n)};
  if (whole != nullptr) {
    paillier::check({job, {}}, *whole);
    facts.kind = "private";
    facts.description = "Paillier private key";
  } else if (share != nullptr) {
    paillier::check({job, {}}, *share);
    facts.kind = "share";
    facts.description = fmt::format("share {} of a Paillier private key", share->index);
  }
  if (facts.kind != "public") facts.protection = "none";
  if (!pub.is_standard() || share != nullptr) facts.format_version = 1;
  facts.note =
      pub.generator != 0 ? "it is of the subgroup variant" : fmt::format("its degree is {}", pub.degree);
  if (pub.threshold) {
    facts.note += fmt::format(", and any {} of its {} shares decrypt", pub.threshold->needed,
                              pub.threshold->verifiers.size());
  }
  return facts;
} catch (const Exception& error) {
  if (error.cause() != Cause::bad_input) throw;
  fail(Cause::bad_input, "{} is not a sound Paillier key: {}", name, error.what());
}

FileFacts rsa_key(const rsa::StoredKey& stored, std::string_view name) {
  rsa::require_prime_factors(stored.key, name);
  constexpr std::array kStorageNames{"", "compressed ", "multi-power "};
  const std::string kind = stored.is_private() ? "private" : "public";
  const rsa::Purpose purpose = rsa::purpose_of(stored.pss);
  FileFacts facts{.scheme = "rsa",
                  .kind = kind,
                  .description = fmt::format(
                      "{}RSA {} key", kStorageNames.at(static_cast<std::size_t>(stored.storage)), kind),
                  .fingerprints = {storage::hex(rsa::fingerprint(stored))},
                  .modulus_bits = stored.key.bits(),
                  .purpose = stored.pss && purpose == rsa::Purpose::general ? "pss" : rsa::name_of(purpose),
                  .note = "`pqrsa rsa inspect` tells more"};
  if (stored.is_private()) facts.protection = stored.was_encrypted ? "standard" : "none";
  if (stored.storage != rsa::Storage::standard)
    facts.format_version = purpose == rsa::Purpose::general ? 1 : 2;
  return facts;
}

FileFacts dsa_key(Job& job, const pem::Key& fields, std::string_view name) {
  const dsa::Key key = dsa::checked_key(job, fields, fields.part, name, {});
  FileFacts facts{.scheme = "dsa",
                  .kind = "parameters",
                  .description = "DSA parameters",
                  .modulus_bits = bigint::bit_length(key.p),
                  .note = fmt::format("its q has {} bits", bigint::bit_length(key.q))};
  if (fields.part == pem::Part::parameters) return facts;
  facts.kind = fields.part == pem::Part::private_key ? "private" : "public";
  facts.description = fmt::format("DSA {} key", facts.kind);
  const SecretBytes der = pem::encode(dsa::fields_of(key, pem::Part::public_key), pem::Encoding::der);
  facts.fingerprints = {storage::hex(storage::Sha256().update(der).finish())};
  if (facts.kind == "private") facts.protection = fields.was_encrypted ? "standard" : "none";
  return facts;
}

[[noreturn]] void refuse_foreign(std::string_view name, std::string_view cause = {}) {
  if (!cause.empty()) fail(Cause::bad_input, "{} is not a file that pqrsa reads: {}", name, cause);
  fail(
      Cause::bad_input,
      "{} is not one of pqrsa's files, or is of a kind that has no header to tell it by: a NIST key or other "
      "NIST file, a raw integer, a seed, or a ciphertext or signature of standard RSA or DSA",
      name);
}

FileFacts locked_key(std::string kind, std::string description, std::string protection) {
  return {.kind = std::move(kind),
          .description = std::move(description),
          .has_unnamed_key = true,
          .protection = std::move(protection),
          .note = "the passphrase hides its type and its fingerprint"};
}

FileFacts small_key(Job& job, ConstBytes bytes, std::string_view name, keys::Keyring& keyring) try {
  if (is_paillier_key(text_of(bytes))) return paillier_key(job, text_of(bytes), name);
  if (rsa::is_own_format(bytes, name)) return rsa_key(rsa::decode_key(bytes, name, keyring), name);
  const pem::Key fields = pem::decode(bytes, name, "", keyring);
  if (fields.type == "DSA") return dsa_key(job, fields, name);
  // A DSA signature is two short integers, and so has the DER of a public key.
  if (fields.part == pem::Part::public_key && bigint::bit_length(fields.numbers.at("n")) <= 256)
    refuse_foreign(name);
  return rsa_key(rsa::decode_key(bytes, name, keyring), name);
} catch (const pem::NoKey& error) {
  refuse_foreign(name, error.cause);
} catch (const Locked&) {
  return pkcs12::starts_file(bytes) ? locked_key("pkcs12", "PKCS #12 file", "standard")
                                    : locked_key("private", "private key in a standard format", "standard");
}

FileFacts small_file(Job& job, ConstBytes bytes, std::string_view name, keys::Keyring& keyring) try {
  const std::optional<SecretBytes> opened = open_protected_text(bytes, name, keyring);
  FileFacts facts = small_key(job, opened ? *opened : bytes, name, keyring);
  if (opened) facts.protection = "argon2id";
  return facts;
} catch (const Locked&) {
  FileFacts facts = locked_key(
      "private", "private key (Paillier key or share, or compressed or multi-power RSA)", "argon2id");
  facts.format_version = 1;
  return facts;
}

/// The version of the record that the file starts with, if it does.
std::optional<std::uint64_t> record_version(ConstBytes start) {
  if (!text_of(start).starts_with(kRecordMagic) || start.size() < 2 * kMagicBytes) return std::nullopt;
  return storage::words_of(start.subspan(kMagicBytes, kLimbBytes))[0];
}

std::optional<FileFacts> work_directory(const Path& folder) {
  for (const char* record : {"job", "job.copy", "published", "published.copy"}) {
    std::error_code ignored;
    if (!is_regular_file(folder / record, ignored)) continue;
    std::array<std::uint8_t, 2 * kMagicBytes> start{};
    File::open(folder / record).read(start);
    if (!record_version(start)) continue;
    return FileFacts{
        .kind = "work-directory",
        .description = "work directory",
        .format_version = record_version(start),
        .has_unnamed_key = true,
        .job = exists(folder / jobs::kStatusFile) ? jobs::read_report(folder / jobs::kStatusFile).job : "",
        .note = "`pqrsa status` tells how far the job has come"};
  }
  return std::nullopt;
}

/// Only the records of a work directory have a header, so its other files are told by their names.
std::optional<FileFacts> work_file(const Path& path, ConstBytes start) {
  const std::string name = path.filename();
  const bool named = name.starts_with("piece-") || name == "log" || name == "log.copy" || name == "lock" ||
                     name == jobs::kStatusFile || name == ".pqrsa-issued";
  const std::optional<std::uint64_t> version = record_version(start);
  if (!named && !version) return std::nullopt;
  std::optional<FileFacts> facts = path == "-" ? std::nullopt : work_directory(storage::parent_of(path));
  if (!facts && version) facts = FileFacts{.has_unnamed_key = true};
  if (!facts) return std::nullopt;
  facts->kind = "work-file";
  facts->description = "file of a work directory";
  if (version) facts->format_version = version;
  return facts;
}

FileFacts read_facts(Job& job, const Path& path, keys::Keyring& keyring) {
  if (std::error_code ignored; path != "-" && is_directory(path, ignored)) {
    if (std::optional<FileFacts> facts = work_directory(path)) return *std::move(facts);
    fail(Cause::bad_input, "{} is a directory, and not a job's; name one of its files", path.string());
  }
  const File file = File::open(path);
  SecretBytes start(kMagicBytes);
  start.resize(file.read(start));
  const std::string magic(text_of(start));
  if (magic == "pqrsaPUB" || magic == "pqrsaKEY")
    return post_quantum_key(job, keys::KeyFile(job, file, start));
  if (const std::optional<EnvelopeFacts> envelope = examine_envelope(magic, file))
    return post_quantum_file(*envelope);

  Limb version = 0;
  const auto opens_as = [&](std::string_view wanted) {
    return magic == wanted && file.read(storage::writable_object_bytes(version)) == sizeof version;
  };
  if (opens_as("pqrsaCOR")) {
    return {.scheme = "rsa",
            .kind = "corpus",
            .description = "corpus of an audit of RSA keys",
            .format_version = version,
            .note = "`pqrsa rsa audit --against` checks that it is whole"};
  }
  if (opens_as("pqrsaARR")) {
    return {.scheme = "paillier",
            .kind = "array",
            .description = "array of Paillier ciphertexts",
            .format_version = version,
            .note = "EncryptedArray.load, in Python, checks that it is whole and gives its key"};
  }

  start.resize(pem::kMaxFileBytes + 1);
  start.resize(magic.size() + file.read(std::span(start).subspan(magic.size())));
  if (std::optional<FileFacts> facts = work_file(path, start)) return *std::move(facts);
  if (start.empty()) fail(Cause::bad_input, "{} is empty", file.name());
  if (text_of(start).starts_with("pqrsa timings 1\n"))
    return {.kind = "timings", .description = "remembered timings", .format_version = 1};
  if (std::optional<FileFacts> facts = identify_records(start, file)) return *std::move(facts);
  if (start.size() > pem::kMaxFileBytes) refuse_foreign(file.name());
  return small_file(job, start, file.name(), keyring);
}

/// Whether the file is a key that `facts` names. An RSA key then adds its fingerprint to them.
bool is_key_of(FileFacts& facts, Job& job, const Path& path) try {
  const auto among = [](const std::vector<std::string>& all, const std::string& one) {
    return std::ranges::find(all, one) != all.end();
  };
  const File file = File::open(path);
  if (facts.scheme == "pqrsa")
    return among(facts.fingerprints, storage::hex(keys::KeyFile(job, file).identity().fingerprint));
  const SecretBytes bytes = pem::read_all(file);
  if (facts.scheme == "paillier")
    return among(facts.fingerprints, paillier::public_part(paillier::parse_key(text_of(bytes))).id);
  keys::Keyring keyring = keyring_of({});
  const rsa::StoredKey stored = rsa::decode_key(bytes, file.name(), keyring);
  const rsa::PublicKey& key = stored.key;
  const storage::Digest digest = storage::Sha256()
                                     .update(bigint::big_endian(key.modulus, key.bytes()))
                                     .update(bigint::big_endian(key.exponent, key.bytes()))
                                     .finish();
  if (!among(facts.key_digests, storage::hex(digest))) return false;
  // A copy without the mark for blind signatures has another fingerprint.
  if (rsa::purpose_of(stored.pss) == rsa::Purpose::general) return true;
  if (const std::string fingerprint = storage::hex(rsa::fingerprint(stored));
      !among(facts.fingerprints, fingerprint))
    facts.fingerprints.push_back(fingerprint);
  return true;
} catch (const Exception&) {
  return false;
} catch (const Locked&) {
  return false;
}

void find_key_files(FileFacts& facts, Job& job, const Path& path) {
  std::error_code ignored;
  std::vector<Path> folders{"."};
  if (is_regular_file(path, ignored) && !equivalent(storage::parent_of(path), ".", ignored))
    folders.insert(folders.begin(), storage::parent_of(path));
  for (const Path& folder : folders) {
    std::set<Path> candidates;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const Path ending = entry.path().extension();
      if ((ending == ".pub" || ending == ".key" || (ending == ".pem" && facts.scheme == "rsa")) &&
          entry.is_regular_file(ignored) && !equivalent(entry.path(), path, ignored))
        candidates.insert(entry.path().lexically_normal());
    }
    if (facts.scheme == "rsa" && candidates.size() > kMaxKeysTried) {
      candidates.erase(std::next(candidates.begin(), kMaxKeysTried), candidates.end());
      facts.note = fmt::format("only the first {} keys of a folder were tried", kMaxKeysTried);
    }
    for (const Path& candidate : candidates) {
      if (is_key_of(facts, job, candidate)) facts.key_files.push_back(candidate);
    }
  }
}

}  // namespace

FileFacts identify(Job& job, const Path& path, const keys::PassphraseSource& passphrase) try {
  keys::Keyring keyring = keyring_of(passphrase);
  FileFacts facts = read_facts(job, path, keyring);
  if (facts.kind != "public" && facts.kind != "private" &&
      !(facts.fingerprints.empty() && facts.key_digests.empty()))
    find_key_files(facts, job, path);
  return facts;
} catch (const Exception& error) {
  if (error.cause() != Cause::rejected) throw;
  throw Exception(Cause::bad_input, error.what());
}

}  // namespace pqrsa::schemes
