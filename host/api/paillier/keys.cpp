#include "host/api/paillier/array.hpp"
#include "host/records/folders.hpp"
#include "host/records/issued_keys.hpp"
#include "host/schemes/protected_text.hpp"
#include "host/storage/disk.hpp"

namespace pqrsa::paillier {
namespace {

constexpr std::uint64_t kSafeBits = 2048;
constexpr std::uint64_t kMaxKeys = 1000;

scheme::KeyShape key_shape_of(const Session& session, const NewKey& request) {
  const std::uint64_t bits = in_range("--bits", request.bits, scheme::kMinKeyBits, scheme::kMaxKeyBits);
  if (bits % 2 != 0) fail(Cause::bad_input, "--bits must be even, since each prime has half of them");
  const scheme::KeyShape shape{bits, in_range("--degree", request.degree, 1, kernels::kMaxModulusBits),
                               request.subgroup, request.fixed_base};
  if ((shape.degree + 1) * bits > kernels::kMaxModulusBits) {
    fail(Cause::bad_input, "ciphertexts have (S + 1) B bits, at most {}, so --degree is from 1 to {} here",
         kernels::kMaxModulusBits, kernels::kMaxModulusBits / bits - 1);
  }
  if (shape.subgroup && shape.degree != 1) fail(Cause::bad_input, "--subgroup works only with --degree 1");
  if (shape.fixed_base && (shape.subgroup || shape.degree != 1))
    fail(Cause::bad_input, "--fixed-base works only with --degree 1, and with no --subgroup");
  if (bits < kSafeBits && session.is_root())
    log::warning(fmt::format("a key of fewer than {} bits is fit only for tests", kSafeBits));
  return shape;
}

std::vector<std::uint64_t> seed_numbers(const scheme::KeyShape& shape) {
  return {shape.bits, shape.degree, shape.subgroup ? 1U : shape.fixed_base ? 2U : 0U};
}

std::string description_of(const NewKey& request, std::string_view purpose, std::string_view more) {
  const auto& [bits, degree, subgroup, seed, protection, fixed_base] = request;
  return fmt::format("paillier {} --bits={} --degree={}{}{}{}", purpose, bits, degree,
                     subgroup     ? " --subgroup=true"
                     : fixed_base ? " --fixed-base=true"
                                  : "",
                     more, protection.get ? ", with a passphrase" : "");
}

/// A job that turns a seed into small files. All but those that end in ".pub" are private, and the last is
/// public.
class KeyFiles {
 public:
  /// `numbers` are the options that shape the keys, and `more` describes those that `request` does not have.
  KeyFiles(Session& session, const NewKey& request, const storage::Path& name, const std::string& purpose,
           const std::string& more, const std::vector<std::uint64_t>& numbers,
           const std::vector<storage::Path>& paths)
      : session_(session),
        bits_(request.bits),
        paths_(paths),
        keyring_(session.protection(request.protection, name.string())),
        context_(session, {.description = description_of(request, purpose, more),
                           .output = name,
                           .outputs = paths,
                           .stream =
                               [&](const primes::Seed& seed) {
                                 return primes::Stream{
                                     {.key = primes::derived_seed(seed, "paillier " + purpose, numbers)}};
                               },
                           .seed = request.seed}),
        issuer_(context_) {
    if (paths.size() == 2) issuer_.require_not_taken(paths[0]);
    context_.job().do_on_root([&] { require_room(); });
    if (paths[0].parent_path() == (name / "").parent_path())
      try_outputs(context_, name, paths, Access::owner);
    for (std::size_t i = 0; i < paths.size(); ++i) open(i);
  }

  scheme::Engine engine() { return {context_.job(), session_.method()}; }
  [[nodiscard]] primes::Seed seed() { return {context_.stream().key}; }

  /// To the next of the paths.
  void write(const std::string& text) {
    // A run that is cut off between two files is then completed by the next.
    if (written_ == 0) context_.job().keep_binding();
    const std::size_t number = written_++;
    const storage::Path& path = paths_[number];
    storage::OutputFile file = open(number);
    if (is_public(path)) {
      file.write(storage::bytes_of(text));
      return written_ == paths_.size() ? context_.finish(file) : context_.publish(file);
    }
    if (issuer_.was_taken(number, path))
      log::warning(fmt::format("an earlier run wrote {}, so it is not issued again", path.string()));
    file.write(schemes::protect_text(storage::bytes_of(text), keyring_));
    issuer_.publish(number, path, file);
  }

 private:
  static bool is_public(const storage::Path& path) { return path.extension() == ".pub"; }

  /// For the files that no earlier run wrote. Each holds at least n, in base64.
  void require_room() const {
    std::uint64_t missing = 0;
    std::error_code ignored;
    for (std::size_t i = 0; i < paths_.size(); ++i)
      missing += i < issuer_.count() || exists(paths_[i], ignored) ? 0 : 1;
    storage::require_room(paths_[0], missing, bits_ / 6);
  }

  storage::OutputFile open(std::size_t number) {
    const storage::Path& path = paths_[number];
    if (is_public(path)) return context_.open_output(path, Access::shared, Content::text);
    return issuer_.open(number, path);
  }

  Session& session_;
  std::uint64_t bits_;
  std::vector<storage::Path> paths_;
  keys::Keyring keyring_;
  Context context_;
  KeyIssuer issuer_;
  std::size_t written_ = 0;
};

}  // namespace

void generate_keys(Engine& engine, const NewKey& request, const std::filesystem::path& given_name,
                   std::optional<std::uint64_t> wanted, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    const scheme::KeyShape shape = key_shape_of(session, request);
    const bool numbered = wanted.has_value();
    const std::string name = numbered ? given_name.string() : pair_name(given_name);
    if (name == "-") fail(Cause::bad_input, "with --count, -o names a folder, such as -o keys");
    const std::uint64_t count = numbered ? in_range("--count", *wanted, 1, kMaxKeys) : 1;
    std::vector<storage::Path> paths;
    for (std::uint64_t i = 1; i <= count; ++i) {
      for (const char* ending : {".key", ".pub"})
        paths.emplace_back(numbered ? storage::Path(name) / fmt::format("key-{:06}{}", i, ending)
                                    : storage::Path(name + ending));
    }
    if (numbered) make_parents(session, name);
    KeyFiles job(session, request, given_name, "keygen", numbered ? fmt::format(" --count={}", count) : "",
                 seed_numbers(shape), paths);
    for (const scheme::PrivateKey& key : scheme::generate(job.engine(), job.seed(), shape, count)) {
      job.write(scheme::key_text(key));
      job.write(scheme::key_text(key.pub));
    }
    log::note(fmt::format("wrote {} {} {}", paths.front().string(), count == 1 ? "and" : "to",
                          paths.back().string()));
  });
}

PrivateKey PrivateKey::generate(Engine& engine, const NewKey& request, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const scheme::KeyShape shape = key_shape_of(work.session(), request);
    const primes::Seed seed = request.seed ? primes::Seed{*request.seed} : primes::random_seed();
    return held(scheme::generate(
        work.engine(), primes::derived_seed(seed, "paillier keygen", seed_numbers(shape)), shape, 1)[0]);
  });
}

void deal(Engine& engine, const NewKey& request, std::uint64_t count, std::uint64_t needed,
          const std::filesystem::path& given_name, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    const scheme::KeyShape shape = key_shape_of(session, request);
    if (shape.subgroup || shape.fixed_base)
      fail(Cause::bad_input, "a key that is held in shares has no subgroup or fixed base");
    const std::string name = pair_name(given_name);
    in_range("--shares", count, 1, scheme::kMaxShares);
    in_range("--threshold", needed, 1, count);
    std::vector<storage::Path> paths;
    for (std::uint64_t i = 1; i <= count; ++i) paths.emplace_back(fmt::format("{}-{}.share", name, i));
    paths.emplace_back(name + ".pub");
    KeyFiles job(session, request, given_name, "deal",
                 fmt::format(" --shares={} --threshold={}", count, needed),
                 {shape.bits, shape.degree, count, needed}, paths);
    const std::vector<scheme::KeyShare> shares = scheme::deal(job.engine(), job.seed(), shape, needed, count);
    for (const scheme::KeyShare& share : shares) job.write(scheme::key_text(share));
    job.write(scheme::key_text(shares[0].pub));
    log::note(fmt::format("wrote {0}.pub and {0}-1.share to {0}-{1}.share; any {2} of them can decrypt", name,
                          count, needed));
  });
}

void extract(Engine& engine, const Input& key_file, const Output& output, const Call& call) {
  Session::run(
      engine, call,
      [&](Session& session) {
        KeyJob work(session, key_file, assignment_of(session, "extract", {}, output));
        storage::OutputFile out = work.context().open_output(Access::shared, Content::text);
        out.write(storage::bytes_of(scheme::key_text(work.public_key())));
        work.context().finish(out);
      },
      Reach::this_process);
}

}  // namespace pqrsa::paillier
