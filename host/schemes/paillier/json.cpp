#include "host/schemes/paillier/json.hpp"

#include <fmt/ranges.h>
#include <sodium/utils.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "host/bigint/residues.hpp"
#include "host/storage/error.hpp"

namespace pqrsa::schemes::paillier {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr int kBase64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
constexpr int kMaxDepth = 32;
constexpr int kNumberOverflow = 406;
// A bound is written as a multiple of a power of two, rounded up to this many bits.
constexpr std::uint64_t kBoundBits = 32;

constexpr std::string_view kPublicKey = "pqrsa-paillier-public-key";
constexpr std::string_view kPrivateKey = "pqrsa-paillier-private-key";
constexpr std::string_view kKeyShare = "pqrsa-paillier-private-share";
constexpr std::string_view kThreshold = "pqrsa-paillier-threshold";
constexpr std::string_view kCiphertext = "pqrsa-paillier-ciphertext";
constexpr std::string_view kDecryptionShare = "pqrsa-paillier-decryption-share";
constexpr std::string_view kSignature = "pqrsa-paillier-signature";

std::string base64(const mpz_class& number) {
  const storage::SecretBytes bytes = bigint::big_endian(number, bigint::byte_length(number));
  std::string text(sodium_base64_encoded_len(bytes.size(), kBase64), '\0');
  sodium_bin2base64(text.data(), text.size(), bytes.data(), bytes.size(), kBase64);
  text.pop_back();
  return text;
}

/// The opening of one of our own objects.
std::string heading(std::string_view format) {
  return fmt::format(R"({{"format": "{}", "version": {})", format, kVersion);
}

/// The library's own messages quote the text, which may be secret.
Json parse_json(std::string_view text) try {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > kMaxDepth) fail(Cause::bad_input, "its JSON is nested more than {} deep", kMaxDepth);
    return true;
  });
} catch (const Json::exception& error) {
  if (text.find('\0') != std::string_view::npos)
    fail(Cause::bad_input, "it is UTF-16 or binary, and not JSON in UTF-8");
  if (text.empty()) fail(Cause::bad_input, "it is empty");
  if (text.starts_with("-----BEGIN")) fail(Cause::bad_input, "it is PEM, and not JSON");
  fail(Cause::bad_input, "{}",
       error.id == kNumberOverflow
           ? "it has a long number outside quotes; write it as a string, as python-paillier does"
           : "it is not one whole JSON object");
}

/// A JSON object, whose readers name what is missing.
class Fields {
 public:
  explicit Fields(const Json& json) : json_(json) {
    if (!json.is_object())
      fail(Cause::bad_input, "it is not a JSON object{}", json.is_array() ? "; give each a line" : "");
  }

  [[nodiscard]] bool has(const char* name) const { return json_.contains(name); }
  [[nodiscard]] bool says(const char* name, std::string_view value) const {
    return has(name) && at(name).is_string() && text(name) == value;
  }

  [[nodiscard]] const Json& at(const char* name) const {
    if (!has(name)) fail(Cause::bad_input, "it has no \"{}\"", name);
    return json_.at(name);
  }

  [[nodiscard]] const std::string& text(const char* name) const { return text_of(at(name), name); }
  [[nodiscard]] mpz_class number(const char* name) const { return number_of(at(name), name); }

  [[nodiscard]] Numbers numbers(const char* name) const {
    if (!at(name).is_array()) fail(Cause::bad_input, "its \"{}\" is not a list", name);
    Numbers all;
    for (const Json& one : at(name)) all.push_back(number_of(one, name));
    return all;
  }

  [[nodiscard]] std::int64_t integer(const char* name, std::int64_t least, std::int64_t most) const {
    const double value = at(name).is_number() ? at(name).get<double>() : NAN;
    if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most))
      fail(Cause::bad_input, "its \"{}\" is not a whole number from {} to {}, without quotes", name, least,
           most);
    return static_cast<std::int64_t>(value);
  }

  void require_format(std::string_view format) const {
    if (!says("format", format)) fail(Cause::bad_input, "its \"format\" is not {}", format);
    if (at("version") != kVersion)
      fail(Cause::bad_input, "its \"version\" is not {}; it may need a newer pqrsa", kVersion);
  }

  void require_key(const PublicKey& key, const char* name = "key") const {
    if (text(name) != key.id) fail(Cause::rejected, "it is for another key than this one, {}", key.id);
  }

 private:
  static const std::string& text_of(const Json& value, const char* name) {
    if (!value.is_string()) fail(Cause::bad_input, "its \"{}\" is not a string", name);
    return value.get_ref<const std::string&>();
  }

  static mpz_class number_of(const Json& value, const char* name) {
    const std::string& text = text_of(value, name);
    storage::SecretBytes bytes(text.size() + 1);
    std::size_t length = 0;
    if (sodium_base642bin(bytes.data(), bytes.size(), text.data(), text.find_last_not_of('=') + 1, nullptr,
                          &length, nullptr, kBase64) != 0)
      fail(Cause::bad_input, "its \"{}\" is not base64url", name);
    return bigint::from_big_endian(std::span(bytes).first(length));
  }

  const Json& json_;
};

PublicKey read_public(const Fields& fields) {
  PublicKey key;
  if (fields.has("format")) {
    fields.require_format(kPublicKey);
    key.n = fields.number("modulus");
    key.degree = fields.integer("degree", 1, kMaxDegree);
    if (fields.has("generator")) key.generator = fields.number("generator");
    if (key.is_standard()) fail(Cause::bad_input, "it has neither a generator nor a degree above 1");
  } else {
    if (!fields.says("kty", "DAJ") || !fields.says("alg", "PAI-GN1"))
      fail(Cause::bad_input, R"(its "kty" and "alg" are not "DAJ" and "PAI-GN1")");
    key.n = fields.number("n");
    if (fields.has("pqrsa_base")) key.fixed_base = fields.number("pqrsa_base");
  }
  if (fields.has("threshold")) {
    const Fields threshold(fields.at("threshold"));
    threshold.require_format(kThreshold);
    key.threshold = {static_cast<std::uint64_t>(threshold.integer("needed", 1, kMaxShares)),
                     threshold.number("base"), threshold.numbers("verifiers")};
  }
  return completed(std::move(key));
}

PrivateKey read_private(const Fields& fields) {
  if (fields.has("format")) {
    fields.require_format(kPrivateKey);
  } else if (!fields.says("kty", "DAJ")) {
    fail(Cause::bad_input, R"(its "kty" is not "DAJ")");
  } else if (const Json& uses = fields.at("key_ops");
             std::find(uses.begin(), uses.end(), "decrypt") == uses.end()) {
    fail(Cause::bad_input, R"(its "key_ops" lack "decrypt")");
  }
  const PublicKey pub = read_public(Fields(fields.at("pub")));
  const auto factor = [&](const char* prime_name, const char* order_name) {
    const mpz_class prime = fields.number(prime_name);
    return PrivateKey::Factor{prime, pub.generator != 0 ? fields.number(order_name) : prime - 1};
  };
  return {pub, {factor("p", "alpha_p"), factor("q", "alpha_q")}};
}

std::string public_object(const PublicKey& key) {
  std::string text =
      key.is_standard()
          ? fmt::format(R"({{"kty": "DAJ", "alg": "PAI-GN1", "key_ops": ["encrypt"], "n": "{}", "kid": "{}")",
                        base64(key.n), key.id)
          : fmt::format(R"({}, "modulus": "{}", "degree": {})", heading(kPublicKey), base64(key.n),
                        key.degree);
  if (key.generator != 0) text += fmt::format(R"(, "generator": "{}")", base64(key.generator));
  if (key.fixed_base != 0) text += fmt::format(R"(, "pqrsa_base": "{}")", base64(key.fixed_base));
  if (key.threshold) {
    std::vector<std::string> verifiers(key.threshold->verifiers.size());
    std::ranges::transform(key.threshold->verifiers, verifiers.begin(), base64);
    text += fmt::format(R"(, "threshold": {}, "needed": {}, "base": "{}", "verifiers": ["{}"]}})",
                        heading(kThreshold), key.threshold->needed, base64(key.threshold->base),
                        fmt::join(verifiers, R"(", ")"));
  }
  return text + "}";
}

mpz_class decimal_value(const Json& value, std::string_view name) {
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const auto digits = text.begin() + (text.starts_with('-') ? 1 : 0);
  if (digits == text.end() ||
      !std::all_of(digits, text.end(), [](char letter) { return letter >= '0' && letter <= '9'; }))
    fail(Cause::bad_input, "its \"{}\" is not a string of decimal digits", name);
  return mpz_class(text, 10);
}

std::string bound_text(const mpz_class& bound) {
  const std::uint64_t shift = std::max(bigint::bit_length(bound), kBoundBits) - kBoundBits;
  const mpz_class multiple = (bound + (mpz_class(1) << shift) - 1) >> shift;
  return fmt::format("[{}, {}]", multiple.get_str(), shift);
}

mpz_class bound_in(const PublicKey& key, const Json& pair) {
  if (!pair.is_array() || pair.size() != 2 || !pair[0].is_number_unsigned() ||
      !pair[1].is_number_unsigned() || pair[1].get<std::uint64_t>() > kernels::kMaxModulusBits)
    fail(Cause::bad_input, "its \"pqrsa_bound\" is not two whole numbers that a key can hold");
  // Rounding may have taken it past the limit.
  return std::min<mpz_class>(mpz_class(pair[0].get<std::uint64_t>()) << pair[1].get<std::uint64_t>(),
                             key.max_mantissa);
}

}  // namespace

AnyKey parse_key(std::string_view text) {
  const Json json = parse_json(text);
  const Fields fields(json);
  if (fields.says("format", kKeyShare)) {
    fields.require_format(kKeyShare);
    return KeyShare{read_public(Fields(fields.at("pub"))),
                    static_cast<std::uint64_t>(fields.integer("index", 1, kMaxShares)),
                    fields.number("secret")};
  }
  if (fields.has("pub")) return read_private(fields);
  return read_public(fields);
}

const PublicKey& public_part(const AnyKey& key) {
  if (const auto* whole = std::get_if<PrivateKey>(&key)) return whole->pub;
  if (const auto* share = std::get_if<KeyShare>(&key)) return share->pub;
  return std::get<PublicKey>(key);
}

std::string key_text(const PublicKey& key) { return public_object(key) + "\n"; }

std::string key_text(const PrivateKey& key) {
  const auto& [p, q] = key.factors;
  std::string secrets = fmt::format(R"("p": "{}", "q": "{}")", base64(p.prime), base64(q.prime));
  if (key.pub.generator != 0)
    secrets += fmt::format(R"(, "alpha_p": "{}", "alpha_q": "{}")", base64(p.order), base64(q.order));
  return (key.pub.is_standard()
              ? fmt::format(R"({{"kty": "DAJ", "key_ops": ["decrypt"], {}, "pub": {}, "kid": "{}"}})",
                            secrets, public_object(key.pub), key.pub.id)
              : fmt::format(R"({}, {}, "pub": {}}})", heading(kPrivateKey), secrets,
                            public_object(key.pub))) +
         "\n";
}

std::string key_text(const KeyShare& share) {
  return fmt::format(R"({}, "index": {}, "secret": "{}", "pub": {}}})", heading(kKeyShare), share.index,
                     base64(share.secret), public_object(share.pub)) +
         "\n";
}

Ciphertext parse_ciphertext(const PublicKey& key, std::string_view text) {
  Json json = parse_json(text);
  if (json.is_array() && json.size() == 2) json = {{"v", json[0]}, {"e", json[1]}};
  if (json.is_array())
    fail(Cause::bad_input, "it is neither a JSON object nor a pair of a value and an exponent");
  const Fields fields(json);
  if (fields.has("pqrsa_error"))
    fail(Cause::bad_input, "the command that wrote this input failed here, so the input is not complete");
  Ciphertext ciphertext;
  if (fields.has("format")) {
    fields.require_format(kCiphertext);
    fields.require_key(key);
    ciphertext = {fields.number("value"), {fields.integer("exponent", -kMaxExponent, kMaxExponent)}};
  } else {
    ciphertext = {decimal_value(fields.at("v"), "v"), {fields.integer("e", -kMaxExponent, kMaxExponent)}};
    if (!key.is_standard())
      fail(Cause::rejected, "it is for a standard key, and this one has a subgroup or a degree above 1");
    if (fields.has("pqrsa_key")) fields.require_key(key, "pqrsa_key");
  }
  if (fields.has("pqrsa_places"))
    ciphertext.encoding.places = fields.integer("pqrsa_places", 0, kMaxExponent);
  if (fields.has("pqrsa_bound")) ciphertext.encoding.bound = bound_in(key, fields.at("pqrsa_bound"));
  require_in_range(key, ciphertext.value);
  return ciphertext;
}

std::string ciphertext_text(const PublicKey& key, const Ciphertext& ciphertext, std::uint64_t gap) {
  const auto& [value, encoding] = ciphertext;
  std::string text = key.is_standard()
                         ? fmt::format(R"({{"v": "{}", "e": {}, "pqrsa_key": "{}")", value.get_str(),
                                       encoding.exponent, key.id)
                         : fmt::format(R"({}, "key": "{}", "value": "{}", "exponent": {})",
                                       heading(kCiphertext), key.id, base64(value), encoding.exponent);
  if (encoding.bound) text += R"(, "pqrsa_bound": )" + bound_text(*encoding.bound);
  if (encoding.places != 0) text += fmt::format(R"(, "pqrsa_places": {})", encoding.places);
  if (gap != 0) text += fmt::format(R"(, "pqrsa_gap": {})", gap);
  return text + "}\n";
}

void check_list_wrapper(const PublicKey& key, std::string_view text) {
  const Json json = parse_json(text);
  if (!json.contains("public_key")) return;
  const Fields stated(json.at("public_key"));
  const mpz_class n = stated.has("kty") ? read_public(stated).n : decimal_value(stated.at("n"), "n");
  if (n != key.n || (stated.has("g") && decimal_value(stated.at("g"), "g") != n + 1))
    fail(Cause::rejected, "its \"public_key\" is another key than this one, {}", key.id);
}

DecryptionShare parse_decryption_share(const PublicKey& key, std::string_view text) {
  const Json json = parse_json(text);
  const Fields fields(json);
  fields.require_format(kDecryptionShare);
  fields.require_key(key);
  return {static_cast<std::uint64_t>(fields.integer("index", 1, std::ssize(key.threshold->verifiers))),
          fields.number("value"), fields.number("challenge"), fields.number("response")};
}

std::string decryption_share_text(const PublicKey& key, const DecryptionShare& share) {
  return fmt::format(R"({}, "key": "{}", "index": {}, "value": "{}", "challenge": "{}", "response": "{}"}})",
                     heading(kDecryptionShare), key.id, share.index, base64(share.value),
                     base64(share.challenge), base64(share.response)) +
         "\n";
}

mpz_class parse_signature(const PublicKey& key, std::string_view text) {
  const Json json = parse_json(text);
  const Fields fields(json);
  fields.require_format(kSignature);
  fields.require_key(key);
  const mpz_class first = fields.number("s1");
  const mpz_class second = fields.number("s2");
  if (first >= key.n || second >= key.n || gcd(second, key.n) != 1)
    fail(Cause::rejected, "its numbers are out of range");
  return first + key.n * second;
}

std::string signature_text(const PublicKey& key, const mpz_class& signature) {
  return fmt::format(R"({}, "key": "{}", "s1": "{}", "s2": "{}"}})", heading(kSignature), key.id,
                     base64(signature % key.n), base64(signature / key.n)) +
         "\n";
}

}  // namespace pqrsa::schemes::paillier
