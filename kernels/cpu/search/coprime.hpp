#pragma once

#include "kernels/buffer.hpp"

namespace pqrsa::kernels::cpu {

/// Sieve::coprime on one thread, with a pair of numbers in each SIMD lane.
void flag_coprime(Span flags, ConstBatch values, ConstBatch moduli);

}  // namespace pqrsa::kernels::cpu
