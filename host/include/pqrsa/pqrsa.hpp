// The pqrsa library: all that the pqrsa program does. The manual is docs/library.md.
#pragma once

#include <pqrsa/audit.hpp>
#include <pqrsa/dsa.hpp>
#include <pqrsa/engine.hpp>
#include <pqrsa/keys.hpp>
#include <pqrsa/machine.hpp>
#include <pqrsa/math.hpp>
#include <pqrsa/messages.hpp>
#include <pqrsa/paillier.hpp>
#include <pqrsa/paillier_arrays.hpp>
#include <pqrsa/plan.hpp>
#include <pqrsa/primes.hpp>
#include <pqrsa/rsa.hpp>
#include <pqrsa/status.hpp>
#include <pqrsa/units.hpp>
