// The greatest common divisors of many moduli with one huge number, by product and remainder trees.
#pragma once

#include "host/audit/moduli.hpp"

namespace pqrsa::audit {

Integer product_of(Job& job, const List& moduli);

/// gcd(modulus, value), for each modulus.
List common_divisors(Job& job, const List& moduli, const Integer& value);

struct BatchGcd {
  Integer product;  ///< Of the moduli.
  List divisors;
};

/// For each modulus, its gcd with the product of all the others, and of `earlier` unless that is empty. With
/// `in_phases`, it names its phases for the user.
BatchGcd batch_gcd(Job& job, const List& moduli, const Integer& earlier = {}, bool in_phases = false);

}  // namespace pqrsa::audit
