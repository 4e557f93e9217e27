// The Baillie-PSW test of numbers so long that it pays to multiply by transforms, and takes long enough to be
// stopped. Its time depends on the number.
#pragma once

#include <gmpxx.h>

#include "host/jobs/task.hpp"

namespace pqrsa::primes {

/// The number is odd, and has no factor below 1000. It takes a few megabytes of the task's device.
bool passes_long_baillie_psw(jobs::Task& task, const mpz_class& number);

}  // namespace pqrsa::primes
