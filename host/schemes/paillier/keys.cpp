#include "host/schemes/paillier/keys.hpp"

#include <algorithm>

#include "host/bigint/residues.hpp"
#include "host/primes/batch_search.hpp"
#include "host/storage/error.hpp"

namespace pqrsa::schemes::paillier {
namespace {

using bigint::bit_length;

constexpr std::size_t kIdBytes = 8;
// With two top bits set in each prime, their product has its full length.
constexpr std::uint32_t kTopBits = 2;

void require(bool right, std::string_view problem) {
  if (!right) fail(Cause::bad_input, "{}", problem);
}

/// A search for an alpha_p of this length by baby and giant steps costs at least what factoring does.
std::uint64_t order_bits_for(std::uint64_t key_bits) { return key_bits / 8; }

/// Candidates of `bits` bits that are 1 modulo 2 * order.
primes::Source source_with_order(const primes::Seed& seed, std::uint64_t bits, const mpz_class& order) {
  const mpz_class quarter = mpz_class(1) << (bits - kTopBits);
  return {.bits = bits, .candidate = [=](std::uint64_t index) -> mpz_class {
            const mpz_class point =
                3 * quarter +
                FieldHash("pqrsa paillier prime v1").add_bytes(seed).add(index).take_below(quarter);
            const mpz_class candidate = point - point % (2 * order) + 1;
            return candidate > 3 * quarter ? candidate : 0;
          }};
}

Numbers first_primes(const Engine& engine, std::span<const primes::Source> sources) {
  Numbers found;
  for (primes::Found& one : primes::first_primes(engine.job, sources, engine.method))
    found.push_back(std::move(one.prime));
  return found;
}

/// (1 + n) times an n-th power whose order is alpha.
mpz_class subgroup_generator(const Engine& engine, const primes::Seed& seed, const PrivateKey& key) {
  const mpz_class& n = key.pub.n;
  const mpz_class square = n * n;
  mpz_class exponent = n;
  for (const PrivateKey::Factor& factor : key.factors) exponent *= (factor.prime - 1) / factor.order;
  const mpz_class root = FieldHash("pqrsa paillier generator v1").add_bytes(seed).take_below(n);
  return (1 + n) * engine.raise(root, exponent, square) % square;
}

}  // namespace

mpz_class power_of(const mpz_class& base, std::uint64_t exponent) {
  mpz_class power;
  mpz_pow_ui(power.get_mpz_t(), base.get_mpz_t(), exponent);
  return power;
}

mpz_class reduced(const mpz_class& value, const mpz_class& modulus) {
  mpz_class residue;
  mpz_mod(residue.get_mpz_t(), value.get_mpz_t(), modulus.get_mpz_t());
  return residue;
}

Numbers Engine::raise(std::span<const mpz_class> bases, const mpz_class& exponent,
                      const mpz_class& modulus) const {
  std::vector<bigint::Power> powers;
  for (const mpz_class& base : bases) powers.push_back({base, exponent, modulus});
  return raise(powers);
}

FieldHash& FieldHash::add_bytes(storage::ConstBytes bytes) {
  shake_.update(storage::object_bytes(std::uint64_t{bytes.size()}));
  shake_.update(bytes);
  return *this;
}

FieldHash& FieldHash::add(const mpz_class& number) {
  return add_bytes(bigint::big_endian(number, bigint::byte_length(number)));
}

mpz_class FieldHash::take(std::size_t bytes) {
  storage::SecretBytes output(bytes);
  shake_.extract(output);
  return bigint::from_big_endian(output);
}

mpz_class FieldHash::take_below(const mpz_class& bound) {
  return take(bigint::byte_length(bound) + kSlackBits / 8) % bound;
}

std::uint64_t PublicKey::order_bits() const { return order_bits_for(bit_length(n)); }

std::uint64_t PublicKey::short_exponent_bits() const {
  return generator != 0 ? 2 * order_bits() + kSlackBits : ceil_div(bit_length(n), 2);
}

PublicKey completed(PublicKey key) {
  const std::uint64_t bits = bit_length(key.n);
  require(key.n >= 15 && key.n % 2 == 1, "its modulus is even or tiny");
  require(key.degree >= 1 && key.degree <= kMaxDegree, fmt::format("its degree is not 1 to {}", kMaxDegree));
  require((key.degree + 1) * bits <= kernels::kMaxModulusBits,
          fmt::format("its ciphertexts would have {} bits, and the limit is {}", (key.degree + 1) * bits,
                      kernels::kMaxModulusBits));
  // The variants divide by small numbers.
  require((key.is_standard() && !key.threshold) ||
              (bits >= kMinKeyBits && gcd(key.n, mpz_class::factorial(kMaxShares)) == 1),
          "its modulus is too short or has a small factor");
  key.plain_modulus = power_of(key.n, key.degree);
  key.modulus = key.plain_modulus * key.n;
  key.max_mantissa = key.plain_modulus / 3 - 1;

  const auto is_element = [&](const mpz_class& value) {
    return value < key.modulus && gcd(value, key.n) == 1 && value * value % key.n != 1;
  };
  require(key.generator == 0 || (key.degree == 1 && !key.threshold && is_element(key.generator)),
          "its generator does not fit it");
  if (key.generator != 0) key.mask_base = key.generator * (key.modulus + 1 - key.n) % key.modulus;
  if (key.fixed_base != 0) {
    require(key.is_standard() && key.fixed_base < key.n && is_element(key.fixed_base),
            "its fixed base does not fit it");
    mpz_powm(key.mask_base.get_mpz_t(), key.fixed_base.get_mpz_t(), key.n.get_mpz_t(),
             key.modulus.get_mpz_t());
  }
  if (const std::optional<Threshold>& threshold = key.threshold) {
    require(threshold->needed >= 1 && threshold->needed <= threshold->verifiers.size() &&
                threshold->verifiers.size() <= kMaxShares,
            "its numbers of shares are out of range");
    require(is_element(threshold->base) && std::ranges::all_of(threshold->verifiers, is_element),
            "one of its verification keys is outside the group");
  }
  key.id = storage::hex(bigint::big_endian(
      FieldHash("pqrsa paillier key v1").add(key.n).add(key.degree).add(key.generator).take(kIdBytes),
      kIdBytes));
  return key;
}

void check(const Engine& engine, const PrivateKey& key) {
  const PublicKey& pub = key.pub;
  const auto& [p, q] = key.factors;
  require(p.prime > 1 && q.prime > 1 && p.prime * q.prime == pub.n, "p times q is not its modulus");
  require(gcd(p.prime, q.prime) == 1, "p and q are equal or share a factor");
  require(gcd(pub.n, (p.prime - 1) * (q.prime - 1)) == 1, "one of p and q divides the other less one");
  for (const auto& [prime, order] : key.factors) {
    require(engine.raise(2, prime - 1, prime) == 1, "p or q is not prime");
    if (pub.generator == 0) continue;
    require(order > 1 && bit_length(order) <= pub.order_bits() && (prime - 1) % order == 0 &&
                pub.generator % prime != 1 && engine.raise(pub.mask_base, order, prime * prime) == 1,
            "its alpha is not that of its generator");
  }
}

void check(const Engine& engine, const KeyShare& share) {
  const std::optional<Threshold>& threshold = share.pub.threshold;
  require(threshold && share.index >= 1 && share.index <= threshold->verifiers.size(),
          "its public key has no share of that number");
  require(share.secret < share.pub.modulus &&
              engine.raise(threshold->base, threshold->factorial() * share.secret, share.pub.modulus) ==
                  threshold->verifiers[share.index - 1],
          "its secret does not match its verification key");
}

std::vector<PrivateKey> generate(const Engine& engine, const primes::Seed& seed, const KeyShape& shape,
                                 std::uint64_t count) {
  // Each key has two of these seeds in a row, one for each prime.
  const auto seed_for = [&](std::string_view purpose, std::uint64_t i) {
    return primes::derived_seed(seed, purpose, {i / 2, i % 2});
  };
  const auto plain_source = [&](const primes::Seed& own) {
    return primes::stream_source(own, shape.bits / 2, kTopBits, shape.fixed_base ? 4 : 2,
                                 shape.fixed_base ? 3 : 1);
  };
  std::vector<primes::Source> sources;
  Numbers orders;
  if (shape.subgroup) {
    for (std::uint64_t i = 0; i < 2 * count; ++i)
      sources.push_back(primes::stream_source(seed_for("order", i), order_bits_for(shape.bits)));
    orders = first_primes(engine, std::exchange(sources, {}));
  }
  for (std::uint64_t i = 0; i < 2 * count; ++i) {
    sources.push_back(shape.subgroup ? source_with_order(seed_for("prime", i), shape.bits / 2, orders[i])
                                     : plain_source(seed_for("prime", i)));
  }
  Numbers found = first_primes(engine, sources);
  // With both primes 3 modulo 4 and this gcd, the units whose Jacobi symbol is 1 are a cyclic group.
  for (std::uint64_t i = 0; shape.fixed_base && i < 2 * count; i += 2) {
    for (std::uint64_t attempt = 2; gcd(found[i] - 1, found[i + 1] - 1) != 2; ++attempt)
      found[i + 1] = first_primes(
          engine, std::array{plain_source(primes::derived_seed(seed, "prime", {i / 2, attempt}))})[0];
  }
  const auto factor = [&](std::uint64_t i) {
    return PrivateKey::Factor{found[i], shape.subgroup ? orders[i] : found[i] - 1};
  };

  std::vector<PrivateKey> keys;
  for (std::uint64_t i = 0; i < 2 * count; i += 2) {
    PrivateKey key{{.n = found[i] * found[i + 1], .degree = shape.degree}, {factor(i), factor(i + 1)}};
    std::ranges::sort(key.factors, {}, &PrivateKey::Factor::prime);
    if (shape.subgroup) key.pub.generator = subgroup_generator(engine, seed_for("generator", i), key);
    if (shape.fixed_base) {
      const mpz_class root =
          FieldHash("pqrsa paillier generator v1").add_bytes(seed_for("generator", i)).take_below(key.pub.n);
      key.pub.fixed_base = key.pub.n - root * root % key.pub.n;
    }
    key.pub = completed(std::move(key.pub));
    check(engine, key);
    keys.push_back(std::move(key));
  }
  return keys;
}

std::vector<KeyShare> deal(const Engine& engine, const primes::Seed& seed, const KeyShape& shape,
                           std::uint64_t needed, std::uint64_t shares) {
  const auto source = [&](std::uint64_t i) {
    return primes::safe_source(primes::derived_seed(seed, "prime", {0, i}), shape.bits / 2, kTopBits);
  };
  const Numbers found = first_primes(engine, std::array{source(0), source(1)});
  PublicKey pub = completed({.n = found[0] * found[1], .degree = shape.degree});
  const mpz_class m = (found[0] / 2) * (found[1] / 2);
  const mpz_class order = pub.plain_modulus * m;

  FieldHash draws("pqrsa paillier dealer v1");
  draws.add_bytes(seed);
  // All but a negligible part of the squares generate them all.
  const mpz_class root = draws.take_below(pub.modulus);
  Threshold threshold{needed, root * root % pub.modulus, Numbers(shares)};
  Numbers coefficients{m * bigint::invert(m, pub.plain_modulus).value()};
  while (coefficients.size() < needed) coefficients.push_back(draws.take_below(order));

  Numbers secrets(shares);
  std::vector<bigint::Power> powers;
  for (std::uint64_t i = 0; i < shares; ++i) {
    for (std::size_t k = needed; k-- > 0;) secrets[i] = (secrets[i] * (i + 1) + coefficients[k]) % order;
    powers.push_back({threshold.base, threshold.factorial() * secrets[i] % order, pub.modulus});
  }
  threshold.verifiers = engine.raise(powers);
  // Nobody could repair a wrong one later, so each is computed twice.
  if (engine.raise(powers) != threshold.verifiers)
    fail(Cause::machine, "a verification key came out wrong; the processor or its memory is faulty");
  pub.threshold = std::move(threshold);
  pub = completed(std::move(pub));

  std::vector<KeyShare> dealt;
  dealt.reserve(shares);
  for (std::uint64_t i = 0; i < shares; ++i) dealt.push_back({pub, i + 1, secrets[i]});
  return dealt;
}

}  // namespace pqrsa::schemes::paillier
