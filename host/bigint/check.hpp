// Results are checked modulo a random 61-bit prime, so no fault can be tuned to pass.
#pragma once

#include <functional>
#include <string_view>

#include "host/bigint/integer.hpp"

namespace pqrsa::bigint {

/// Arithmetic modulo one such prime.
class CheckPrime {
 public:
  /// Draws a fresh prime, which is common.
  explicit CheckPrime(Job& job);
  explicit CheckPrime(Limb value) : value_(value) {}
  /// A prime that this process draws once, for checks that begin and end inside one task.
  static const CheckPrime& own();

  [[nodiscard]] Limb value() const { return value_; }
  /// left * right + addend
  [[nodiscard]] Limb multiply_add(Limb left, Limb right, Limb addend = 0) const;

  /// B^limbs
  [[nodiscard]] Limb power_of_base(std::uint64_t limbs) const;
  /// The residue of the sum of numbers that have these residues, and start `pitch` limbs apart.
  [[nodiscard]] Limb combine(std::span<const Limb> residues, std::uint64_t pitch) const;

  /// These return common residues modulo this prime, which are 0 in a rehearsal.
  [[nodiscard]] Limb residue(Job& job, const Integer& number) const;
  [[nodiscard]] Limb residue_of_product(Job& job, const Extent& numbers) const;
  /// That of the sum of 1 / number.
  [[nodiscard]] Limb residue_of_inverses(Job& job, const Extent& numbers) const;

 private:
  Limb value_;
};

/// What an integer is known to be modulo a check prime, if that is not 0.
struct KnownResidue {
  Limb prime = 0;
  Limb residue = 0;
};

/// Calls `attempt`, which computes something and returns whether it passed its check. One failure is
/// reported and tried again; a second is a failure of the machine.
void verified(std::string_view what, const std::function<bool()>& attempt);

}  // namespace pqrsa::bigint
