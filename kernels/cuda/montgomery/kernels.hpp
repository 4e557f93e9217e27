// The kernels behind the CUDA back end's Montgomery, whose contracts they have.
#pragma once

#include "kernels/cuda/stream.hpp"
#include "kernels/exponentiator.hpp"

namespace pqrsa::kernels::cuda::montgomery {

void fermat(Stream& stream, Span flags, ConstBatch numbers, std::uint64_t bits, Span workspace);
std::uint64_t fermat_workspace(const Card& card, std::uint64_t count, std::uint64_t width);
/// How many Fermat tests of this width the card runs at once.
std::uint64_t resident_tests(const Card& card, std::uint64_t width);

void power(Stream& stream, Batch out, ConstBatch base, ConstBatch exponent, ConstBatch modulus,
           Span workspace);
std::uint64_t power_workspace(const Card& card, std::uint64_t count, std::uint64_t width);

void multiply_add(Stream& stream, Batch out, ConstBatch left, ConstBatch right, ConstBatch addend,
                  ConstBatch modulus);
void public_power(Stream& stream, Batch out, ConstBatch base, Limb exponent, ConstBatch modulus);

void table_products(Stream& stream, const TableProducts& products);

/// Products of two words added to 64 bits with a carry, per second.
double measure_ceiling(Stream& stream);

}  // namespace pqrsa::kernels::cuda::montgomery
