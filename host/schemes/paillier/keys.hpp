// Paillier's keys, with the variants of section 4 of his "Composite-Residuosity Based Cryptography".
// docs/paillier.md specifies them.
#pragma once

#include <gmpxx.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/bigint/powmod.hpp"
#include "host/primes/seed.hpp"
#include "host/storage/digest.hpp"

namespace pqrsa::schemes::paillier {

inline constexpr std::uint64_t kMinKeyBits = 512;
inline constexpr std::uint64_t kMaxKeyBits = kernels::kMaxModulusBits / 2;
inline constexpr std::uint64_t kMaxDegree = kernels::kMaxModulusBits / kMinKeyBits - 1;
inline constexpr std::uint64_t kMaxShares = 255;
/// A random number this much longer than a modulus is as good as uniform below it.
inline constexpr std::uint64_t kSlackBits = 128;

using Numbers = std::vector<mpz_class>;

/// Where exponentiations run, always in the constant-time kernels. Much of what uses it draws random
/// numbers, and so wants a job on one rank.
struct Engine {
  jobs::Job& job;
  bigint::MethodOption method;

  [[nodiscard]] Numbers raise(std::span<const bigint::Power> powers) const {
    return bigint::powmod(job, powers, method);
  }
  [[nodiscard]] Numbers raise(std::span<const mpz_class> bases, const mpz_class& exponent,
                              const mpz_class& modulus) const;
  [[nodiscard]] mpz_class raise(const mpz_class& base, const mpz_class& exponent,
                                const mpz_class& modulus) const {
    return raise(std::span(&base, 1), exponent, modulus)[0];
  }
};

/// SHAKE256 of a list of fields, each after its length.
class FieldHash {
 public:
  explicit FieldHash(std::string_view label) { add_bytes(storage::bytes_of(label)); }

  FieldHash& add_bytes(storage::ConstBytes bytes);
  FieldHash& add(const mpz_class& number);
  /// The next bytes of the output, as a big-endian number.
  mpz_class take(std::size_t bytes);
  mpz_class take_below(const mpz_class& bound);

 private:
  storage::Shake256 shake_;
};

/// What checks the decryptions of share holders.
struct Threshold {
  std::uint64_t needed = 0;
  mpz_class base;     ///< The paper's v.
  Numbers verifiers;  ///< Its v_i, from share 1 on.

  /// Its Delta.
  [[nodiscard]] mpz_class factorial() const { return mpz_class::factorial(verifiers.size()); }
};

struct PublicKey {
  mpz_class n;
  std::uint64_t degree = 1;  ///< Damgard and Jurik's s.
  mpz_class generator = 0;   ///< Of the subgroup variant, or else 0.
  std::optional<Threshold> threshold = {};
  /// Damgard, Jurik and Nielsen's h, or else 0. Encryption then masks with a short power of h^n.
  mpz_class fixed_base = 0;

  // Set by completed().
  mpz_class plain_modulus = 0;  ///< n^s
  mpz_class modulus = 0;        ///< n^(s+1)
  mpz_class max_mantissa = 0;
  std::string id = {};
  /// Of short masks: h^n, or the generator over 1 + n, whose order is the secret alpha.
  mpz_class mask_base = 0;

  /// Whether python-paillier knows its kind.
  [[nodiscard]] bool is_standard() const { return degree == 1 && generator == 0; }
  /// Whether encryption masks with a power of one base, by an exponent of short_exponent_bits().
  [[nodiscard]] bool has_short_masks() const { return generator != 0 || fixed_base != 0; }
  [[nodiscard]] std::uint64_t short_exponent_bits() const;
  /// The most bits in each prime factor of alpha.
  [[nodiscard]] std::uint64_t order_bits() const;
};

struct PrivateKey {
  struct Factor {
    mpz_class prime;
    mpz_class order;  ///< Of every mask modulo the prime: prime - 1, or the subgroup variant's alpha_p.
  };
  PublicKey pub;
  std::array<Factor, 2> factors;
};

struct KeyShare {
  PublicKey pub;
  std::uint64_t index = 0;  ///< From 1.
  mpz_class secret;
};

// These three throw Cause::bad_input, with words that say what is wrong with "it".
PublicKey completed(PublicKey key);
void check(const Engine& engine, const PrivateKey& key);
void check(const Engine& engine, const KeyShare& share);

struct KeyShape {
  std::uint64_t bits = 0;  ///< Even.
  std::uint64_t degree = 1;
  bool subgroup = false;    ///< Only with degree 1.
  bool fixed_base = false;  ///< Likewise, and with no subgroup.
};

/// The first keys of that seed. They are the same on every rank.
std::vector<PrivateKey> generate(const Engine& engine, const primes::Seed& seed, const KeyShape& shape,
                                 std::uint64_t count);

/// A key of safe primes that exists only as shares, of which any `needed` decrypt (section 4.4).
std::vector<KeyShare> deal(const Engine& engine, const primes::Seed& seed, const KeyShape& shape,
                           std::uint64_t needed, std::uint64_t shares);

mpz_class power_of(const mpz_class& base, std::uint64_t exponent);
/// In [0, modulus), even for a negative value.
mpz_class reduced(const mpz_class& value, const mpz_class& modulus);

}  // namespace pqrsa::schemes::paillier
