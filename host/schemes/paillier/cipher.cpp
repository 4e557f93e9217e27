#include "host/schemes/paillier/cipher.hpp"

#include <algorithm>

#include "host/bigint/residues.hpp"
#include "host/modular/multi_power.hpp"
#include "host/schemes/paillier/logarithm.hpp"
#include "host/storage/error.hpp"

namespace pqrsa::schemes::paillier {
namespace {

using modular::Batch;
using modular::Columns;
using modular::Device;
using modular::Ring;

constexpr std::uint64_t kOnePrimeMarginBits = 256;

[[noreturn]] void fail_outside(std::string_view why) {
  fail(Cause::rejected, "the ciphertext is outside the group, as it {}; it is damaged or not for this key",
       why);
}

/// modular::map_rows on the engine. The costliest powers use the first of the moduli.
Columns map_rows(const Engine& engine, const Columns& inputs, const Numbers& moduli,
                 std::uint64_t result_columns, const std::function<Columns(Device&, const Columns&)>& run) {
  return modular::map_rows(
      engine.job, inputs,
      {.name = "Paillier",
       .moduli = moduli,
       .method = bigint::choose_method(engine.job, engine.method, modular::width_of(moduli[0])),
       .live_batches = kLiveBatches,
       .result_columns = result_columns,
       .run = run});
}

Numbers values_of(std::span<const Ciphertext> ciphertexts) {
  Numbers values;
  for (const Ciphertext& ciphertext : ciphertexts) values.push_back(ciphertext.value);
  return values;
}

Batch fresh_masks(Device& device, const PublicKey& key, std::size_t count, bool is_short) {
  Numbers draws(count);
  if (is_short) {
    const std::uint64_t bits = key.short_exponent_bits();
    for (mpz_class& draw : draws) draw = bigint::random_below(mpz_class(1) << bits);
    const Ring ring(device, key.modulus);
    return ring.power(ring.constant(key.mask_base), device.upload(draws, limbs_for_bits(bits)));
  }
  for (mpz_class& draw : draws) {
    // Only with a toy key is there any chance of drawing a multiple of a prime.
    do {
      draw = bigint::random_residue(key.n);
    } while (bigint::bit_length(key.n) < kMinKeyBits && gcd(draw, key.n) != 1);
  }
  // x^n modulo n^(k+1) depends only on x modulo n^k, so the early powers can be short ones.
  Batch masks = device.upload(draws, modular::width_of(key.n));
  for (std::uint64_t k = 1; k <= key.degree; ++k)
    masks = Ring(device, power_of(key.n, k + 1)).power(masks, key.n);
  return masks;
}

Ciphertexts masked(const Engine& engine, const PublicKey& key, Ciphertexts ciphertexts, bool is_short) {
  Numbers moduli;
  for (std::uint64_t k = key.degree; k > 0; --k) moduli.push_back(power_of(key.n, k + 1));
  Columns products =
      map_rows(engine, {values_of(ciphertexts)}, moduli, 1, [&](Device& device, const Columns& values) {
        const Ring ring(device, key.modulus);
        return Columns{device.download(
            ring.multiply(ring.upload(values[0]), fresh_masks(device, key, values[0].size(), is_short)))};
      });
  for (std::size_t i = 0; i < ciphertexts.size(); ++i) ciphertexts[i].value = std::move(products[0][i]);
  return ciphertexts;
}

/// Modulo the product of those primes to the power s.
std::vector<std::optional<mpz_class>> residues_modulo(const Engine& engine, const PublicKey& key,
                                                      std::span<const PrivateKey::Factor> primes,
                                                      std::span<const Ciphertext> ciphertexts) {
  std::vector<Logarithm> logarithms;
  Numbers factors;
  Numbers moduli;
  for (const auto& [prime, order] : primes) {
    factors.push_back(logarithms.emplace_back(key, prime, order).modulus());
    std::ranges::copy(logarithms.back().moduli(), std::back_inserter(moduli));
  }
  moduli.insert(moduli.end(), {key.plain_modulus, key.modulus});
  // A row's results are its remainder for each prime, and then its plaintext.
  Columns results =
      map_rows(engine, {values_of(ciphertexts)}, moduli, primes.size() + 1,
               [&](Device& device, const Columns& inputs) {
                 const Batch values = device.upload(inputs[0], modular::width_of(key.modulus));
                 Columns columns;
                 std::vector<Batch> parts;
                 for (std::size_t j = 0; j < factors.size(); ++j) {
                   const Ring ring(device, factors[j] * primes[j].prime);
                   const Batch without_masks = ring.power(ring.reduce(values), primes[j].order);
                   columns.push_back(logarithms[j].remainders(device, without_masks));
                   parts.push_back(logarithms[j].of(device, without_masks));
                 }
                 columns.push_back(device.download(
                     parts.size() == 1 ? parts[0] : Ring(device, key.plain_modulus).crt(parts, factors)));
                 return columns;
               });

  std::vector<std::optional<mpz_class>> residues(ciphertexts.size());
  for (std::size_t i = 0; i < residues.size(); ++i) {
    if (results[0][i] == 1 && results[primes.size() - 1][i] == 1) {
      residues[i] = std::move(results.back()[i]);
    } else if (key.generator == 0) {
      fail(Cause::machine, "a decryption came out wrong; the processor or its memory is faulty");
    }
  }
  return residues;
}

}  // namespace

void require_in_range(const PublicKey& key, const mpz_class& value) {
  if (value <= 0) fail_outside("is not positive");
  if (value >= key.modulus) fail_outside(fmt::format("is not below n^{}", key.degree + 1));
}

void require_unit(const PublicKey& key, const mpz_class& value) {
  if (gcd(value, key.n) != 1) fail_outside("shares a factor with n");
}

/// By the binomial theorem, whose terms vanish after the one in n^s.
mpz_class unmasked(const PublicKey& key, const mpz_class& mantissa) {
  const mpz_class m = reduced(mantissa, key.plain_modulus);
  mpz_class sum = 1;
  mpz_class binomial = 1;
  mpz_class power = 1;
  for (std::uint64_t k = 1; k <= key.degree; ++k) {
    binomial = binomial * (m - (k - 1)) / k;
    power *= key.n;
    sum += binomial % key.plain_modulus * power;
  }
  return sum % key.modulus;
}

Ciphertexts encrypt(const Engine& engine, const PublicKey& key, std::span<const Number> numbers,
                    const mpz_class& bound) {
  Ciphertexts ciphertexts;
  for (const Number& number : numbers)
    ciphertexts.push_back({unmasked(key, number.mantissa), {number.exponent, 0, bound}});
  return masked(engine, key, std::move(ciphertexts), key.has_short_masks());
}

Ciphertexts rerandomise(const Engine& engine, const PublicKey& key, Ciphertexts ciphertexts) {
  return masked(engine, key, std::move(ciphertexts), key.generator != 0);
}

std::vector<std::optional<mpz_class>> decrypt(const Engine& engine, const PrivateKey& key,
                                              std::span<const Ciphertext> ciphertexts) {
  return residues_modulo(engine, key.pub, key.factors, ciphertexts);
}

std::vector<std::optional<mpz_class>> decrypt_within(const Engine& engine, const PrivateKey& key,
                                                     std::span<const Ciphertext> ciphertexts,
                                                     const mpz_class& bound) {
  const bool by_one = key.pub.generator == 0 && bound << kOnePrimeMarginBits < key.factors[0].prime;
  const mpz_class modulus = by_one ? power_of(key.factors[0].prime, key.pub.degree) : key.pub.plain_modulus;
  std::vector<std::optional<mpz_class>> mantissas =
      residues_modulo(engine, key.pub, std::span(key.factors).first(by_one ? 1 : 2), ciphertexts);
  for (std::optional<mpz_class>& mantissa : mantissas) {
    if (mantissa && *mantissa > bound) *mantissa -= modulus;
    if (mantissa && *mantissa < -bound) mantissa.reset();
  }
  return mantissas;
}

Ciphertexts scale(const Engine& engine, const PublicKey& key, std::span<const Ciphertext> ciphertexts,
                  std::span<const Rescaling> rescalings) {
  Columns rows{values_of(ciphertexts), {}, {}};
  for (const Rescaling& rescaling : rescalings) {
    // Only a factor's residue modulo n^s affects the plaintext, so one that does not fit a row is reduced.
    mpz_class& size = rows[1].emplace_back(abs(rescaling.multiplier));
    if (size >= key.modulus) size %= key.plain_modulus;
    rows[2].emplace_back(rescaling.multiplier < 0 ? 1 : 0);
  }
  rows = map_rows(engine, rows, {key.modulus}, 1, [&](Device& device, const Columns& inputs) {
    const Ring ring(device, key.modulus);
    const Batch values = ring.upload(inputs[0]);
    // Inverting keeps the exponent of a negative factor short. All are inverted, whatever their signs, and
    // the base is value + (inverse - value) * negative.
    const Batch bases = ring.multiply_add(ring.subtract(ring.invert(values).value(), values),
                                          device.upload(inputs[2], 1), values);
    const Batch exponents = device.upload(inputs[1], modular::width_of(std::ranges::max(inputs[1])));
    return Columns{device.download(ring.power(bases, exponents))};
  });
  Ciphertexts products;
  for (std::size_t i = 0; i < rows[0].size(); ++i)
    products.push_back({std::move(rows[0][i]), rescalings[i].result});
  return products;
}

Ciphertext dot(const Engine& engine, const PublicKey& key, std::span<const Ciphertext> ciphertexts,
               std::span<const Rescaling> rescalings) {
  Ciphertext sum{1, rescalings[0].result};
  sum.encoding.bound = 0;
  Numbers multipliers;
  for (const auto& [multiplier, result] : rescalings) {
    multipliers.push_back(multiplier);
    if (!result.bound) sum.encoding.bound.reset();
    if (sum.encoding.bound) *sum.encoding.bound += *result.bound;
  }
  const modular::VectorRing ring(engine.job.backend(), key.modulus);
  const modular::Vector bases =
      ring.upload(ciphertexts.size(), [&](std::uint64_t i) { return ciphertexts[i].value; });
  sum.value = ring.download(modular::multi_power(ring, bases, 1, std::move(multipliers), 1), 0, 1)[0];
  return sum;
}

Terms::Terms(const PublicKey& key, Ciphertexts terms) : ciphertexts(std::move(terms)) {
  std::vector<Encoding> encodings(ciphertexts.size());
  std::ranges::transform(ciphertexts, encodings.begin(), &Ciphertext::encoding);
  alignment = alignment_of(key, encodings);
}

Ciphertexts add(const Engine& engine, const PublicKey& key, std::span<const Terms> lists) {
  Ciphertexts sums(lists.size());
  const auto include = [&](std::size_t list, const mpz_class& value) {
    sums[list].value = sums[list].value * value % key.modulus;
  };
  std::vector<bigint::Power> powers;
  std::vector<std::size_t> owners;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    const auto& [ciphertexts, alignment] = lists[list];
    sums[list].encoding = alignment.sum;
    for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
      if (alignment.multipliers[i] == 1) {
        include(list, ciphertexts[i].value);
      } else {
        powers.push_back({ciphertexts[i].value, alignment.multipliers[i], key.modulus});
        owners.push_back(list);
      }
    }
  }
  const Numbers lowered = engine.raise(powers);
  for (std::size_t i = 0; i < lowered.size(); ++i) include(owners[i], lowered[i]);
  return sums;
}

Numbers permute(const Engine& engine, const PublicKey& key, std::span<const mpz_class> inputs) {
  Columns rows(2);
  for (const mpz_class& input : inputs) {
    rows[0].push_back(unmasked(key, input % key.n));
    rows[1].emplace_back(input / key.n);
  }
  return map_rows(engine, rows, {key.modulus}, 1, [&](Device& device, const Columns& ours) {
    const Ring ring(device, key.modulus);
    return Columns{
        device.download(ring.multiply(ring.upload(ours[0]), ring.power(ring.upload(ours[1]), key.n)))};
  })[0];
}

Numbers unpermute(const Engine& engine, const PrivateKey& key, std::span<const mpz_class> images) {
  const mpz_class& n = key.pub.n;
  Ciphertexts ciphertexts;
  for (const mpz_class& image : images) ciphertexts.push_back({image});
  const std::vector<std::optional<mpz_class>> classes = decrypt(engine, key, ciphertexts);
  // The generator is 1 modulo n, so an image is m2^n there.
  const Numbers primes{key.factors[0].prime, key.factors[1].prime};
  Numbers inputs =
      map_rows(engine, {values_of(ciphertexts)}, {primes[0], primes[1], n, key.pub.modulus}, 1,
               [&](Device& device, const Columns& ours) {
                 const Batch values = device.upload(ours[0], modular::width_of(key.pub.modulus));
                 std::vector<Batch> roots;
                 for (const mpz_class& prime : primes) {
                   const Ring field(device, prime);
                   roots.push_back(field.power(field.reduce(values), bigint::invert(n, prime - 1).value()));
                 }
                 return Columns{device.download(Ring(device, n).crt(roots, primes))};
               })[0];
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = *classes[i] + n * inputs[i];
  if (!std::ranges::equal(permute(engine, key.pub, inputs), images))
    fail(Cause::machine, "a root came out wrong, and was withheld; the processor or its memory is faulty");
  return inputs;
}

mpz_class signed_value(const PublicKey& key, const storage::Digest& message) {
  FieldHash hash("pqrsa paillier signature v1");
  hash.add(key.n).add_bytes(message);
  for (;;) {
    if (mpz_class value = hash.take_below(key.modulus); gcd(value, key.n) == 1) return value;
  }
}

}  // namespace pqrsa::schemes::paillier
