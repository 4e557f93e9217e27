// Encryption, what can be done under it, and the trapdoor permutation, each on a batch.
//
// Every variant's ciphertext is (1 + n)^m times a mask, modulo n^(s+1). The mask is r^(n^s) for a uniform r,
// or a short power of PublicKey::mask_base.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/schemes/paillier/encoding.hpp"

namespace pqrsa::schemes::paillier {

/// Unless a declaration says otherwise, its value is below the key's modulus and coprime to it.
struct Ciphertext {
  mpz_class value = 1;
  Encoding encoding = {};
};
using Ciphertexts = std::vector<Ciphertext>;

/// Rejects a value that is out of range, or with `require_unit` one that shares a factor with n. The second
/// test takes about as long as reading the value.
void require_in_range(const PublicKey& key, const mpz_class& value);
void require_unit(const PublicKey& key, const mpz_class& value);

/// (1 + n)^m, for any integer m.
mpz_class unmasked(const PublicKey& key, const mpz_class& mantissa);

/// The numbers have no decimal places, and their mantissas are within `bound`, which fits the key.
Ciphertexts encrypt(const Engine& engine, const PublicKey& key, std::span<const Number> numbers,
                    const mpz_class& bound);

/// Multiplies each by a fresh mask. A fixed base is not used here, since its masks would not hide where a
/// ciphertext came from if that has a mask of another kind, or from whoever holds the private key.
Ciphertexts rerandomise(const Engine& engine, const PublicKey& key, Ciphertexts ciphertexts);

/// Each one's residue modulo n^s, by the Chinese remainder theorem. None for a value outside the subgroup.
std::vector<std::optional<mpz_class>> decrypt(const Engine& engine, const PrivateKey& key,
                                              std::span<const Ciphertext> ciphertexts);

/// Each one's signed mantissa. None if that is beyond `bound`, which fits the key.
///
/// Where the bound is far below the first prime, this works modulo that prime alone, in half the time. A
/// larger mantissa is then taken for a small one only if it lies within the bound of a multiple of the prime,
/// which no one can arrange who does not know the prime to 256 bits. So the answers tell nothing of it.
std::vector<std::optional<mpz_class>> decrypt_within(const Engine& engine, const PrivateKey& key,
                                                     std::span<const Ciphertext> ciphertexts,
                                                     const mpz_class& bound);

/// Applies to each its own rescaling. The results are not masked afresh.
Ciphertexts scale(const Engine& engine, const PublicKey& key, std::span<const Ciphertext> ciphertexts,
                  std::span<const Rescaling> rescalings);

/// The sum of the results of `scale`, which all have the encoding of the first but for their bounds. It costs
/// far less than they would. There is at least one term.
Ciphertext dot(const Engine& engine, const PublicKey& key, std::span<const Ciphertext> ciphertexts,
               std::span<const Rescaling> rescalings);

/// Ciphertexts that are to be added up.
struct Terms {
  /// Fails if the sum could wrap around.
  Terms(const PublicKey& key, Ciphertexts terms);

  Ciphertexts ciphertexts;
  Alignment alignment;
};

/// The sum of each list, not masked afresh. An empty list gives zero.
Ciphertexts add(const Engine& engine, const PublicKey& key, std::span<const Terms> lists);

// Section 4.3, for standard keys alone.

/// m1 + n m2 becomes (1 + n)^m1 m2^n. Both m1 and m2 are below n, and m2 is coprime to it.
Numbers permute(const Engine& engine, const PublicKey& key, std::span<const mpz_class> inputs);
/// Its inverse, on units. Each result is checked, since a wrong one would give away a prime.
Numbers unpermute(const Engine& engine, const PrivateKey& key, std::span<const mpz_class> images);

/// What a signature of the message with this SHA-256 is permuted to.
mpz_class signed_value(const PublicKey& key, const storage::Digest& message);

}  // namespace pqrsa::schemes::paillier
