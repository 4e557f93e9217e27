// DSA's parameters, keys and signatures.
#include "host/schemes/dsa/signature.hpp"
#include "tests/fuzz/targets.hpp"

namespace pqrsa::fuzz {
namespace {

namespace scheme = schemes::dsa;
using schemes::pem::Part;

constexpr bigint::Method kMethod = bigint::Method::montgomery;

schemes::pem::Key decoded(ConstBytes bytes) {
  keys::Keyring keyring(no_passphrase);
  return schemes::pem::decode(bytes, "it", "DSA", keyring);
}

mpz_class power(const mpz_class& base, const mpz_class& exponent, const mpz_class& modulus) {
  mpz_class result;
  mpz_powm(result.get_mpz_t(), base.get_mpz_t(), exponent.get_mpz_t(), modulus.get_mpz_t());
  return result;
}

void try_dsa_key(const Bytes& bytes) {
  accepts([&] {
    const schemes::pem::Key file = decoded(bytes);
    const scheme::Key key = scheme::checked_key(rig().job, file, file.part, "it", kMethod);
    require(key.g != 1 && power(key.g, key.q, key.p) == 1, "g has order q");
    require(file.part != Part::private_key || power(key.g, key.x, key.p) == key.y, "y goes with x");
  });
}

void try_dsa_signature(const Bytes& bytes) {
  static const Bytes kGenuine = contents(sample("dsa/message.sig"));
  static const scheme::Key kKey = scheme::checked_key(rig().job, decoded(contents(sample("dsa/public.pem"))),
                                                      Part::public_key, "it", kMethod);
  static const storage::Digest kDigest =
      storage::Sha256().update(storage::bytes_of(std::string_view("Pay the bearer\n"))).finish();
  const bool valid = scheme::verify(rig().job, kKey, std::array{Bytes(kDigest.begin(), kDigest.end())},
                                    std::array{scheme::from_der(bytes)})[0];
  require(valid == (bytes == kGenuine), "only the genuine signature is valid");
}

}  // namespace

void dsa(const Bytes& input) {
  // pem::read_all refuses an empty file.
  if (!input.empty()) try_dsa_key(input);
  try_dsa_signature(input);
}

}  // namespace pqrsa::fuzz
