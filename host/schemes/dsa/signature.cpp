#include "host/schemes/dsa/signature.hpp"

#include <openssl/bn.h>
#include <openssl/dsa.h>
#include <openssl/err.h>

#include <algorithm>
#include <memory>
#include <new>
#include <numeric>

#include "host/bigint/check.hpp"
#include "host/bigint/residues.hpp"
#include "host/modular/multi_power.hpp"
#include "host/modular/rows.hpp"
#include "host/storage/error.hpp"

namespace pqrsa::schemes::dsa {
namespace {

using modular::Batch;
using modular::Columns;
using modular::Device;
using modular::Ring;
using OwnedSignature = std::unique_ptr<DSA_SIG, decltype(&DSA_SIG_free)>;

// Two powers and their product, and shorter batches modulo q.
constexpr std::uint64_t kLiveBatches = 8;

/// The digest's leftmost bits, as many as q has. That is whole bytes.
mpz_class truncated(const Bytes& digest, const mpz_class& q) {
  return bigint::from_big_endian(std::span(digest).first(std::min(digest.size(), bigint::byte_length(q))));
}

/// modular::map_rows, where the first result of the last row must be 1. A row has two results.
Columns checked_rows(Job& job, const Key& key, const Columns& inputs, bigint::MethodOption method,
                     const std::function<Columns(Device&, const Columns&)>& run) {
  const modular::RowOperation operation{
      .name = "DSA",
      .moduli = {key.p, key.q},
      .method = bigint::choose_method(job, method, modular::width_of(key.p)),
      .live_batches = kLiveBatches,
      .result_columns = 2,
      .run = run};
  Columns results;
  bigint::verified("a batch of DSA powers", [&] {
    results = modular::map_rows(job, inputs, operation);
    return results[0].back() == 1;
  });
  return results;
}

void append_row(Columns& columns, modular::Numbers row) {
  for (std::size_t j = 0; j < row.size(); ++j) columns[j].push_back(std::move(row[j]));
}

/// g^a y^b for each row of public exponents, by Lim and Lee's comb: each exponent is cut into short pieces,
/// and each piece gets its own base.
modular::Numbers products_of_powers(Job& job, const Key& key, const Columns& exponents) {
  constexpr std::uint64_t kPieces = 18;
  const std::uint64_t piece_bits = ceil_div(bigint::bit_length(key.q), kPieces);
  const mpz_class radix = mpz_class(1) << piece_bits;
  modular::Numbers bases;
  modular::Numbers pieces;
  for (std::size_t j = 0; j < exponents.size(); ++j) {
    mpz_class base = j == 0 ? key.g : key.y;
    modular::Numbers rests = exponents[j];
    for (std::uint64_t piece = 0; piece < kPieces; ++piece) {
      bases.push_back(base);
      mpz_powm(base.get_mpz_t(), base.get_mpz_t(), radix.get_mpz_t(), key.p.get_mpz_t());
      for (mpz_class& rest : rests) {
        pieces.emplace_back(rest.get_ui() % radix.get_ui());
        rest >>= piece_bits;
      }
    }
  }
  const modular::VectorRing ring(job.backend(), key.p);
  const modular::Vector products =
      modular::multi_power(ring, ring.upload(bases.size(), [&](std::uint64_t i) { return bases[i]; }), 1,
                           std::move(pieces), exponents[0].size());
  return ring.download(products, 0, products.count);
}

BIGNUM* to_bignum(const mpz_class& value) {
  const storage::SecretBytes bytes = bigint::big_endian(value, bigint::byte_length(value));
  return BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr);
}

mpz_class from_bignum(const BIGNUM* value) {
  Bytes bytes(BN_num_bytes(value));
  BN_bn2bin(value, bytes.data());
  return bigint::from_big_endian(bytes);
}

}  // namespace

std::vector<InversePair> uniform_nonces(const mpz_class& q, std::size_t count) {
  std::vector<mpz_class> values(count);
  for (mpz_class& value : values) value = bigint::random_residue(q);
  std::vector<mpz_class> inverses = bigint::invert_all(values, q).value();
  std::vector<InversePair> pairs(count);
  for (std::size_t i = 0; i < count; ++i) pairs[i] = {std::move(values[i]), std::move(inverses[i])};
  return pairs;
}

std::vector<InversePair> lenstra_nonces(const mpz_class& q, std::size_t count) {
  return lenstra_pairs(q, count, LenstraShape::for_modulus(q, 3));
}

std::vector<Signature> sign(Job& job, const Key& key, std::span<const Bytes> digests, const Nonces& nonces,
                            bigint::MethodOption method) {
  // GMP's time depends on its operands, so x enters only under a random factor.
  const InversePair blind = uniform_nonces(key.q, 1)[0];
  const mpz_class blinded_x = key.x * blind.value % key.q;
  const auto run = [&](Device& device, const Columns& inputs) -> Columns {
    const Ring mod_p(device, key.p);
    const Ring mod_q(device, key.q);
    const auto column = [&](std::size_t j) { return device.upload(inputs[j], modular::width_of(key.q)); };
    const Batch r = mod_q.reduce(mod_p.power(mod_p.constant(key.g), column(0)));
    const Batch sum = mod_q.multiply_add(r, mod_q.constant(blinded_x),
                                         mod_q.multiply(column(2), mod_q.constant(blind.value)));
    const Batch s = mod_q.multiply(mod_q.multiply(sum, column(1)), mod_q.constant(blind.inverse));
    return {device.download(r), device.download(s)};
  };

  std::vector<Signature> signatures(digests.size());
  std::vector<std::size_t> pending(digests.size());
  std::iota(pending.begin(), pending.end(), 0);
  while (!pending.empty()) {
    // A row is k, its inverse and the digest. The last has k = q, which must give r = 1.
    const std::vector<InversePair> k = nonces(key.q, pending.size());
    Columns rows(3);
    for (std::size_t i = 0; i < pending.size(); ++i)
      append_row(rows, {k[i].value, k[i].inverse, truncated(digests[pending[i]], key.q)});
    append_row(rows, {key.q, 0, 0});
    const Columns results = checked_rows(job, key, rows, method, run);
    for (std::size_t i = 0; i < pending.size(); ++i) signatures[pending[i]] = {results[0][i], results[1][i]};
    std::erase_if(pending, [&](std::size_t i) { return signatures[i].r != 0 && signatures[i].s != 0; });
  }
  return signatures;
}

std::vector<bool> verify(Job& job, const Key& key, std::span<const Bytes> digests,
                         std::span<const Signature> signatures) {
  std::vector<std::size_t> in_range;
  modular::Numbers denominators;
  for (std::size_t i = 0; i < signatures.size(); ++i) {
    const auto& [r, s] = signatures[i];
    if (r <= 0 || r >= key.q || s <= 0 || s >= key.q) continue;
    in_range.push_back(i);
    denominators.push_back(s);
  }
  // Every s has an inverse, since q is prime.
  const modular::Numbers w = bigint::invert_all(denominators, key.q).value();
  Columns exponents(2);
  for (std::size_t n = 0; n < in_range.size(); ++n) {
    const std::size_t i = in_range[n];
    append_row(exponents, {truncated(digests[i], key.q) * w[n] % key.q, signatures[i].r * w[n] % key.q});
  }
  // A last row stands for g^(q - 1) y^1, which must be y / g.
  append_row(exponents, {key.q - 1, 1});
  modular::Numbers v;
  bigint::verified("a batch of DSA powers", [&] {
    v = products_of_powers(job, key, exponents);
    return v.back() * key.g % key.p == key.y;
  });
  std::vector<bool> valid(signatures.size());
  for (std::size_t n = 0; n < in_range.size(); ++n)
    valid[in_range[n]] = v[n] % key.q == signatures[in_range[n]].r;
  return valid;
}

Bytes to_der(const Signature& signature) {
  const OwnedSignature pair(DSA_SIG_new(), DSA_SIG_free);
  if (!pair || DSA_SIG_set0(pair.get(), to_bignum(signature.r), to_bignum(signature.s)) != 1)
    throw std::bad_alloc();
  Bytes der(i2d_DSA_SIG(pair.get(), nullptr));
  std::uint8_t* end = der.data();
  i2d_DSA_SIG(pair.get(), &end);
  return der;
}

Signature from_der(storage::ConstBytes bytes) {
  const std::uint8_t* next = bytes.data();
  const OwnedSignature pair(d2i_DSA_SIG(nullptr, &next, std::ssize(bytes)), DSA_SIG_free);
  if (!pair) {
    ERR_clear_error();
    return {};
  }
  const BIGNUM* r = nullptr;
  const BIGNUM* s = nullptr;
  DSA_SIG_get0(pair.get(), &r, &s);
  const Signature signature{from_bignum(r), from_bignum(s)};
  return std::ranges::equal(to_der(signature), bytes) ? signature : Signature();
}

}  // namespace pqrsa::schemes::dsa
