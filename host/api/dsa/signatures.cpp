#include "host/api/dsa/key_use.hpp"
#include "host/bigint/residues.hpp"
#include "host/schemes/dsa/signature.hpp"
#include "host/schemes/rsa/padding/hash.hpp"

namespace pqrsa::dsa {
namespace {

using schemes::rsa::Hash;
using storage::ConstBytes;
using storage::SecretBytes;

// No signature's DER has more than 72 bytes.
constexpr std::size_t kSignatureRoom = 128;

SecretBytes digest_of(Hash& hash, Value& message) {
  message.feed([&](ConstBytes part) { hash.update(part); });
  return hash.finish();
}

Hash hash_named(const std::string& name) {
  choice_of("--hash", name, hash_names());
  return Hash(name);
}

}  // namespace

std::vector<std::string> hash_names() { return {"sha1", "sha224", "sha256", "sha384", "sha512"}; }

void sign(Engine& engine, const Input& private_key, const Items& messages, const Output& output,
          const Signing& signing, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    const auto& [hash_name, lenstra] = signing;
    if (lenstra) session.require_experimental("--nonces lenstra", schemes::kLenstraWarning);
    Hash hash = hash_named(hash_name);
    if (hash.name() == "sha1") session.warn("SHA-1 has collisions, so a signature over it can be forged");
    Flow flow = flow_of(session, "dsa sign", private_key, messages, " --hash " + hash_name);
    flow.options = given({{"--nonces", lenstra ? "lenstra" : ""}});
    flow.phase = "signing";
    flow.inputs = {{"IN", ""}};
    flow.outputs = {{"-o", session.path(output), Kind::exchanged, ".sig"}};
    flow.keeps_version_1_answers = false;  // That release did not record how it drew their nonces.
    Batches batches(session, std::move(flow));
    const scheme::Key key = load_key(session, batches.job(), batches.key_file(), Part::private_key);

    const auto prepare = [&](std::span<Value> values) {
      return Prepared{bigint::from_big_endian(digest_of(hash, values[0]))};
    };
    const auto sign_all = [&](jobs::Job& job, std::span<const SecretBytes> numbers) {
      std::vector<scheme::Bytes> digests(numbers.size(), scheme::Bytes(hash.bytes()));
      for (std::size_t i = 0; i < numbers.size(); ++i)
        std::ranges::copy_backward(numbers[i], digests[i].end());
      Strings encoded;
      for (const scheme::Signature& signature : scheme::sign(
               job, key, digests, signing.lenstra_nonces ? scheme::lenstra_nonces : scheme::uniform_nonces,
               session.method())) {
        const scheme::Bytes der = scheme::to_der(signature);
        encoded.emplace_back(der.begin(), der.end());
      }
      return encoded;
    };
    batches.run({bigint::bit_length(key.p),
                 prepare,
                 shared_step(batches.context(), sign_all),
                 release,
                 {},
                 2 * bigint::byte_length(key.q)});
  });
}

void verify(Engine& engine, const Input& public_key, const Items& messages, const Input& signatures,
            const std::string& hash_name, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    Hash hash = hash_named(hash_name);
    Flow flow = flow_of(session, "dsa verify", public_key, messages);
    flow.verify_against(session.path(signatures, "--signature"),
                        "the signature is damaged, or is not for this message, hash and key");
    Batches batches(session, std::move(flow));
    const scheme::Key key = load_key(session, batches.job(), batches.key_file(), Part::public_key);

    // An item's number is its signature's DER, which never starts with a zero, and then its digest.
    const auto prepare = [&](std::span<Value> values) -> std::optional<Prepared> {
      const std::optional<SecretBytes> der = values[1].take(kSignatureRoom);
      if (!der || scheme::from_der(*der).r == 0) return std::nullopt;
      return Prepared{bigint::from_big_endian(schemes::rsa::joined({*der, digest_of(hash, values[0])}))};
    };
    const auto verify_all = [&](jobs::Job& job, std::span<const SecretBytes> numbers) {
      std::vector<scheme::Bytes> digests;
      std::vector<scheme::Signature> parsed;
      for (const ConstBytes both : numbers) {
        const ConstBytes digest = both.last(hash.bytes());
        digests.emplace_back(digest.begin(), digest.end());
        parsed.push_back(scheme::from_der(both.first(both.size() - hash.bytes())));
      }
      Strings verdicts;
      for (const bool valid : scheme::verify(job, key, digests, parsed)) verdicts.emplace_back(1, valid);
      return verdicts;
    };
    batches.run({bigint::bit_length(key.p), prepare, shared_step(batches.context(), verify_all),
                 [](const Strings& /*kept*/, ConstBytes verdict) {
                   return verdict[0] != 0 ? std::optional(Strings()) : std::nullopt;
                 }});
  });
}

}  // namespace pqrsa::dsa
