// The engine's members: short forms for bytes in memory and small jobs.
#include <pqrsa/messages.hpp>

#include "host/api/key_use.hpp"
#include "host/bigint/gf2_power.hpp"
#include "host/bigint/powmod.hpp"
#include "host/keys/generate.hpp"
#include "host/primes/primality.hpp"
#include "kernels/binary_field.hpp"

namespace pqrsa {
namespace {

using namespace api;
using jobs::Job;

constexpr std::uint64_t kMaxGf2OperandBits = 65536;
constexpr std::size_t kShortPowerBytes = 1024;

primes::Seed seed_of(const std::optional<Secret>& seed) {
  return seed ? primes::Seed{*seed} : primes::random_seed();
}

KeyInfo info_of(const keys::Identity& identity, bool is_private, bool has_passphrase) {
  return {.modulus_bytes = identity.shape.modulus_bytes(),
          .prime_bits = identity.shape.prime_bits,
          .prime_count = identity.shape.prime_count,
          .fingerprint = identity.fingerprint,
          .is_private = is_private,
          .has_passphrase = has_passphrase,
          .for_blind_signatures = identity.purpose == keys::Purpose::blind,
          .security_note = std::string(keys::security_note(identity.shape))};
}

mpz_class number_of(const Bytes& bytes, std::uint64_t max_bits, std::string_view role, std::size_t index) {
  mpz_class number;
  mpz_import(number.get_mpz_t(), bytes.size(), -1, 1, 0, 0, bytes.data());
  if (const std::size_t bits = mpz_sizeinbase(number.get_mpz_t(), 2); bits > max_bits)
    fail(Cause::bad_input, "the {} at index {} has {} bits, and the limit is {}", role, index, bits,
         max_bits);
  return number;
}

std::vector<bigint::Power> powers_of(std::span<const Power> powers,
                                     std::uint64_t max_modulus_bits = bigint::kMaxPowerBits,
                                     std::uint64_t max_operand_bits = bigint::kMaxPowerBits) {
  std::vector<bigint::Power> numbers;
  for (std::size_t i = 0; i < powers.size(); ++i) {
    numbers.push_back({number_of(powers[i].base, max_operand_bits, "base", i),
                       number_of(powers[i].exponent, max_operand_bits, "exponent", i),
                       number_of(powers[i].modulus, max_modulus_bits, "modulus", i)});
    if (numbers.back().modulus == 0) fail(Cause::bad_input, "the modulus at index {} is zero", i);
  }
  return numbers;
}

/// Each is as long as its modulus.
std::vector<Bytes> results_of(std::span<const Power> powers, const std::vector<mpz_class>& numbers) {
  std::vector<Bytes> results;
  for (std::size_t i = 0; i < powers.size(); ++i)
    mpz_export(results.emplace_back(powers[i].modulus.size()).data(), nullptr, -1, 1, 0, 0,
               numbers[i].get_mpz_t());
  return results;
}

Call opening_with(std::string_view passphrase) { return {.passphrase = std::string(passphrase)}; }

/// Wipes the vector.
Secret secret_in(Bytes& bytes) {
  Secret secret{};
  std::ranges::copy(bytes, secret.begin());
  sodium_memzero(bytes.data(), bytes.size());
  return secret;
}

void refuse_resuming(const Call& call) {
  if (call.max_seconds)
    fail(Cause::bad_input, "the members of Engine never resume, so they take no max_seconds");
}

/// Returns work(job, session), for a job that writes no file.
template <class Work>
auto computed(Engine& engine, const Call& call, const Work& work) {
  refuse_resuming(call);
  std::invoke_result_t<Work, Job&, Session&> result{};
  Session::run(engine, call, [&](Session& session) {
    Context context(session);
    result = work(context.job(), session);
  });
  return result;
}

}  // namespace

std::string_view version() noexcept { return PQRSA_VERSION; }

Engine::Engine(Options options) : state_(std::make_unique<State>(std::move(options))) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

Device Engine::device() const noexcept { return state_->options.device; }

KeyInfo Engine::generate_key(const KeyRequest& request, const File& private_key, const File& public_key,
                             const Call& call) {
  refuse_resuming(call);
  KeyInfo info;
  Session::run(*this, call, [&](Session& session) {
    const keys::Shape shape = keys::shape_of_size(request.modulus_bytes, request.prime_bits);
    const std::vector<storage::Path> pair{session.path(Output(private_key)),
                                          session.path(Output(public_key))};
    if (storage::is_stream(pair[0]) || storage::is_stream(pair[1]) ||
        weakly_canonical(absolute(pair[0])) == weakly_canonical(absolute(pair[1])))
      fail(Cause::bad_input, "the halves of a key go to two regular files");
    const keys::Purpose purpose = keys::Purpose::general;
    Context context(
        session, {.description = {},
                  .stream = [&](const primes::Seed& seed) { return keys::stream_for(seed, shape, purpose); },
                  .seed = request.seed,
                  .pair = pair,
                  .resumes = false});
    storage::OutputFile private_file = context.open_output(pair[0], Access::owner, Content::private_key);
    storage::OutputFile public_file = context.open_output(pair[1], Access::shared, Content::binary);
    const primes::Stream stream = context.stream();
    const keys::Identity identity = keys::generate(
        context.job(), shape, stream,
        keys::lone_search(context.job(), shape, stream, {.method = session.method()}), private_file,
        public_file, purpose, {request.passphrase.begin(), request.passphrase.end()});
    context.finish(private_file, public_file);
    info = info_of(identity, true, !request.passphrase.empty());
  });
  return info;
}

KeyInfo Engine::inspect_key(const Input& key) {
  return computed(*this, {}, [&](Job& job, Session& session) {
    const keys::KeyFile file(job, session.open(session.path(key, "--key")));
    const bool is_private = file.kind() == keys::Kind::private_key;
    if (is_private) {
      keys::read_through_private_key(job, file);
    } else {
      keys::read_public_key(job, file);
    }
    return info_of(file.identity(), is_private, file.is_protected());
  });
}

void Engine::encrypt(const Input& public_key, const Input& message, const Output& ciphertext) {
  pqrsa::encrypt(*this, public_key, message, ciphertext);
}

void Engine::decrypt(const Input& private_key, const Input& ciphertext, const Output& message,
                     std::string_view passphrase) {
  pqrsa::decrypt(*this, {private_key}, {ciphertext}, message, {}, opening_with(passphrase));
}

Secret Engine::encapsulate(const Input& public_key, const Output& ciphertext) {
  Bytes secret;
  pqrsa::encapsulate(*this, public_key, ciphertext, secret);
  return secret_in(secret);
}

Secret Engine::decapsulate(const Input& private_key, const Input& ciphertext, std::string_view passphrase) {
  Bytes secret;
  pqrsa::decapsulate(*this, {private_key}, ciphertext, secret, opening_with(passphrase));
  return secret_in(secret);
}

void Engine::sign(const Input& private_key, const Input& message, const Output& signature,
                  std::string_view passphrase) {
  pqrsa::sign(*this, {private_key}, message, signature, Layout::pqrsa, opening_with(passphrase));
}

bool Engine::verify(const Input& public_key, const Input& message, const Input& signature) try {
  pqrsa::verify(*this, public_key, message, signature);
  return true;
} catch (const Exception& exception) {
  if (exception.cause() != Cause::rejected) throw;
  return false;
}

std::vector<Bytes> Engine::primes(std::uint64_t bits, std::uint64_t count, const std::optional<Secret>& seed,
                                  const Call& call) {
  return computed(*this, call, [&](Job& job, Session& session) {
    if (bits < primes::kMinBits || bits > primes::kMaxBits)
      fail(Cause::bad_input, "primes have {} to {} bits, not {}", primes::kMinBits, primes::kMaxBits, bits);
    const primes::Stream stream = primes::list_stream(
        storage::from_words<primes::Seed>(job.on_root([&] { return storage::words_of(seed_of(seed)); })),
        bits);
    std::vector<Bytes> found;
    found.reserve(count);
    primes::find_primes(job, stream, count, {.method = session.method()}, [&](std::span<const Limb> indices) {
      Job alone = job.alone();
      const storage::SecretLimbs limbs =
          alone.fetch(primes::expand(alone, stream, alone.constant(indices).reshaped(indices.size(), 1)));
      for (std::size_t first = 0; first < limbs.size(); first += stream.width()) {
        const storage::ConstBytes prime =
            storage::bytes_of(limbs).subspan(first * kLimbBytes, ceil_div(bits, 8));
        found.emplace_back(prime.begin(), prime.end());
      }
    });
    return found;
  });
}

std::vector<bool> Engine::are_prime(std::span<const Bytes> numbers, const Call& call) {
  return computed(*this, call, [&](Job& job, Session& session) {
    std::vector<mpz_class> values(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i)
      values[i] = number_of(numbers[i], bigint::kMaxPowerBits, "number", i);
    return primes::are_prime(job, values, session.method());
  });
}

std::vector<Bytes> Engine::power_mod(std::span<const Power> powers, const Call& call) {
  // A job would take longer to start than a short power takes.
  const auto is_short = [](const Power& power) {
    return power.modulus.size() <= kShortPowerBytes && power.exponent.size() <= kShortPowerBytes;
  };
  if (powers.size() <= bigint::kFewPowers && std::ranges::all_of(powers, is_short) &&
      call.method == Method::automatic && state_->options.ranks.state() == nullptr && !call.max_seconds &&
      !call.stop.stop_requested()) {
    std::vector<mpz_class> results;
    std::ranges::transform(powers_of(powers), std::back_inserter(results), bigint::lone_power);
    return results_of(powers, results);
  }
  return computed(*this, call, [&](Job& job, Session& session) {
    return results_of(powers, bigint::powmod(job, powers_of(powers), session.method()));
  });
}

std::vector<Bytes> Engine::gf2_power(std::span<const Power> powers, const Call& call) {
  return computed(*this, call, [&](Job& job, Session& /*session*/) {
    const std::vector<bigint::Power> numbers =
        powers_of(powers, kernels::kMaxPolynomialDegree + 1, kMaxGf2OperandBits);
    for (std::size_t i = 0; i < powers.size(); ++i) {
      if (powers[i].modulus[0] % 2 == 0)
        fail(Cause::bad_input, "the modulus at index {} has no constant term", i);
    }
    return results_of(powers, bigint::gf2_power(job, numbers));
  });
}

}  // namespace pqrsa
