// DSA signatures of many digests under one key, as in FIPS 186-4, sections 4.6 and 4.7.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "host/schemes/dsa/key.hpp"
#include "host/schemes/lenstra.hpp"

namespace pqrsa::schemes::dsa {

using Bytes = std::vector<std::uint8_t>;

/// As it starts, it signs nothing.
struct Signature {
  mpz_class r = 0;
  mpz_class s = 0;
};

/// Gives `count` fresh secrets k below q, with their inverses.
using Nonces = std::function<std::vector<InversePair>(const mpz_class& q, std::size_t count)>;

/// From the operating system, with one inversion for them all.
std::vector<InversePair> uniform_nonces(const mpz_class& q, std::size_t count);
/// With three times the random bits of q. See lenstra.hpp.
std::vector<InversePair> lenstra_nonces(const mpz_class& q, std::size_t count);

/// The key is private, and checked. The job is on one rank, since each would draw other nonces.
std::vector<Signature> sign(Job& job, const Key& key, std::span<const Bytes> digests, const Nonces& nonces,
                            bigint::MethodOption method);

/// On the calling rank alone.
std::vector<bool> verify(Job& job, const Key& key, std::span<const Bytes> digests,
                         std::span<const Signature> signatures);

Bytes to_der(const Signature& signature);
/// Anything but exactly the DER of two natural numbers gives a signature that signs nothing.
Signature from_der(storage::ConstBytes bytes);

}  // namespace pqrsa::schemes::dsa
