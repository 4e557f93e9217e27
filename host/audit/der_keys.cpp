#include "host/audit/der_keys.hpp"

#include <openssl/pkcs7.h>
#include <openssl/provider.h>
#include <openssl/x509.h>

#include "host/bigint/residues.hpp"
#include "host/schemes/libcrypto.hpp"
#include "host/schemes/pem.hpp"
#include "host/schemes/pem_text.hpp"

namespace pqrsa::audit {
namespace {

using schemes::libcrypto::own;
using schemes::libcrypto::Owned;
using storage::ConstBytes;
namespace pem = schemes::pem;

constexpr std::size_t kNameBytes = 256;
constexpr std::uint8_t kSequenceTag = 0x30;

/// While libcrypto parses a certificate, it looks through all its decoders for one that knows the key. That
/// takes ten times as long as the parsing, and a context with no decoders spares it.
OSSL_LIB_CTX* bare_context() {
  static OSSL_LIB_CTX* const kContext = [] {
    OSSL_LIB_CTX* const context = OSSL_LIB_CTX_new();
    schemes::libcrypto::require(context != nullptr && OSSL_PROVIDER_load(context, "null") != nullptr);
    return context;
  }();
  return kContext;
}

/// Takes an object of that type off the front of the bytes. Null if they start with none.
template <class Object>
Owned<Object> take(ConstBytes& bytes, const ASN1_ITEM* type, void (*release)(Object*)) {
  const unsigned char* next = bytes.data();
  ASN1_VALUE* const value =
      ASN1_item_d2i_ex(nullptr, &next, std::ssize(bytes), type, bare_context(), nullptr);
  ERR_clear_error();
  if (value != nullptr) bytes = bytes.subspan(next - bytes.data());
  return {reinterpret_cast<Object*>(value), release};
}

/// PKCS #1's RSAPublicKey.
std::optional<mpz_class> take_modulus(ConstBytes& bytes) {
  const unsigned char* next = bytes.data();
  const Owned<EVP_PKEY> key(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &next, std::ssize(bytes)), EVP_PKEY_free);
  BIGNUM* number = nullptr;
  if (key) EVP_PKEY_get_bn_param(key.get(), "n", &number);
  ERR_clear_error();
  if (number == nullptr) return std::nullopt;
  const Owned<BIGNUM> modulus = own(number, BN_free);
  std::vector<std::uint8_t> digits(BN_num_bytes(number));
  BN_bn2bin(number, digits.data());
  bytes = bytes.subspan(next - bytes.data());
  return bigint::from_big_endian(digits);
}

void add_key(const X509_PUBKEY* key, const X509_NAME* subject, Place place, KeySink& sink) {
  std::array<char, kNameBytes> text{};
  ASN1_OBJECT* algorithm = nullptr;
  const unsigned char* start = nullptr;
  int length = 0;
  X509_PUBKEY_get0_param(&algorithm, &start, &length, nullptr, key);
  const int type = OBJ_obj2nid(algorithm);
  if (type != NID_rsaEncryption && type != NID_rsassaPss && type != NID_rsaesOaep && type != NID_rsa) {
    OBJ_obj2txt(text.data(), text.size(), algorithm, 0);
    return sink.skip(type == NID_X9_62_id_ecPublicKey ? "EC" : type == NID_dsa ? "DSA" : text.data());
  }
  if (subject != nullptr && X509_NAME_oneline(subject, text.data(), text.size()) != nullptr)
    place.label = text.data();
  ConstBytes bytes(start, length);
  const std::optional<mpz_class> modulus = take_modulus(bytes);
  modulus ? sink.add(place, *modulus) : sink.unreadable(place, "its RSA key is damaged");
}

void add_certificate(const X509* certificate, const Place& place, KeySink& sink) {
  add_key(X509_get_X509_PUBKEY(certificate), X509_get_subject_name(certificate), place, sink);
}

bool take_public_object(ConstBytes& bytes, const Place& place, KeySink& sink) {
  if (const auto certificate = take(bytes, ASN1_ITEM_rptr(X509), X509_free)) {
    add_certificate(certificate.get(), place, sink);
  } else if (const auto key = take(bytes, ASN1_ITEM_rptr(X509_PUBKEY), X509_PUBKEY_free)) {
    add_key(key.get(), nullptr, place, sink);
  } else if (const auto request = take(bytes, ASN1_ITEM_rptr(X509_REQ), X509_REQ_free)) {
    add_key(X509_REQ_get_X509_PUBKEY(request.get()), X509_REQ_get_subject_name(request.get()), place, sink);
  } else if (const std::optional<mpz_class> modulus = take_modulus(bytes)) {
    sink.add(place, *modulus);
  } else if (const auto bundle = take(bytes, ASN1_ITEM_rptr(PKCS7), PKCS7_free)) {
    if (!PKCS7_type_is_signed(bundle.get()) || bundle->d.sign == nullptr) return false;
    for (int i = 0; i < sk_X509_num(bundle->d.sign->cert); ++i)
      add_certificate(sk_X509_value(bundle->d.sign->cert, i), place, sink);
  } else if (take(bytes, ASN1_ITEM_rptr(X509_CRL), X509_CRL_free)) {
    sink.skip("X509 CRL");
  } else {
    return false;
  }
  return true;
}

struct Encrypted : std::exception {};

bool read_private_key(ConstBytes bytes, const Place& place, KeySink& sink) {
  if (bytes.size() > pem::kMaxFileBytes) return false;
  keys::Keyring keyring([]() -> keys::Passphrase { throw Encrypted(); });
  std::optional<pem::Key> key;
  try {
    key = pem::decode(bytes, "it", "RSA", keyring);
  } catch (const pem::NoKey&) {
    return false;
  } catch (const Encrypted&) {
    sink.skip("encrypted");
  } catch (const Exception& error) {
    if (error.cause() != Cause::bad_input) throw;
    sink.skip("private key of another type");
  }
  if (key) sink.add(place, key->numbers.at("n"));
  return true;
}

bool read_block(const pem::Block& block, const Place& place, KeySink& sink) {
  const std::string& label = block.label;
  const bool is_private = label.ends_with("PRIVATE KEY") && label != "OPENSSH PRIVATE KEY";
  if (is_private) return read_private_key(block.text, place, sink);
  if (label == "OPENSSH PRIVATE KEY") {
    sink.unreadable(place, "it is an OpenSSH private key; give its .pub file");
    return true;
  }
  if (!label.ends_with("PUBLIC KEY") && label.find("CERTIFICATE") == std::string::npos && label != "PKCS7" &&
      label != "CMS") {
    sink.skip(label);
    return true;
  }
  // A block is tidy, so its Base64 is all that lies between its first line and its last.
  const std::string_view text = pem::text_of(block.text);
  const std::string_view body = text.substr(0, text.rfind("-----END")).substr(text.find('\n') + 1);
  const storage::SecretBytes der = pem::from_base64(body).value_or(storage::SecretBytes());
  ConstBytes bytes = der;
  return take_public_object(bytes, place, sink);
}

}  // namespace

bool read_der(ConstBytes bytes, const Place& place, KeySink& sink) {
  if (bytes.empty() || bytes[0] != kSequenceTag) return false;
  if (!take_public_object(bytes, place, sink)) return read_private_key(bytes, place, sink);
  for (Place next = place;;) {
    while (!bytes.empty() && bytes[0] <= ' ') bytes = bytes.subspan(1);
    if (bytes.empty()) return true;
    ++next.line;
    if (take_public_object(bytes, next, sink)) continue;
    sink.unreadable(next, "it is damaged DER, so the rest of the file was not read");
    return true;
  }
}

void read_pem(std::string_view text, const Place& place, KeySink& sink) {
  const std::vector<pem::Block> blocks = pem::blocks_of(storage::bytes_of(text));
  if (blocks.empty()) sink.unreadable(place, "its PEM lacks a whole BEGIN or END line");
  for (const pem::Block& block : blocks) {
    if (block.label.starts_with("PGP ")) {
      sink.skip(block.label);
    } else if (!block.flaw.empty() || !read_block(block, place, sink)) {
      sink.unreadable(
          place, fmt::format("its {} block {}", block.label, block.flaw.empty() ? "is damaged" : block.flaw));
    }
  }
}

}  // namespace pqrsa::audit
