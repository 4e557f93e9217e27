// Batches of exponentiations, on numbers that the host holds.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <span>
#include <vector>

#include "host/bigint/integer.hpp"
#include "host/bigint/method.hpp"

namespace pqrsa::bigint {

/// Of a base, an exponent or a modulus.
inline constexpr std::uint64_t kMaxPowerBits = 1 << 20;

/// Nothing is negative, and the modulus is not zero.
struct Power {
  mpz_class base;
  mpz_class exponent;
  mpz_class modulus;
};

/// Each base^exponent mod modulus, in order, as mpz_powm gives it. Sizes may be mixed. The kernels take the
/// odd part of each modulus, unless that is too long for them, and GMP its power of two.
std::vector<mpz_class> powmod(Job& job, std::span<const Power> powers, MethodOption method);

/// How to cut `count` exponentiations into tasks of whole batches, if each takes `limbs_each` limbs beside
/// the kernel's workspace.
struct PowerTasks {
  std::uint64_t portion = 0;
  std::uint64_t workspace_limbs = 0;
  std::uint64_t task_limbs = 0;
};
PowerTasks plan_power_tasks(const Job& job, Method method, std::uint64_t count, std::uint64_t width,
                            std::uint64_t limbs_each);

mpz_class from_limbs(std::span<const Limb> limbs);
/// Pads with zeros. The value must fit.
void to_limbs(std::span<Limb> out, const mpz_class& value);

/// A group of SIMD lanes takes as long as GMP does for up to this many powers.
inline constexpr std::size_t kFewPowers = 2;
/// The same for one, by GMP's constant-time method on the calling thread.
mpz_class lone_power(const Power& power);

}  // namespace pqrsa::bigint
