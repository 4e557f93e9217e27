// Runs the CUDA exponentiations in the emulator under Valgrind, with every operand marked undefined. Valgrind
// then reports each branch and address of their source that depends on one. What nvcc makes of it is not seen
// here.
#include <valgrind/memcheck.h>

#include <iostream>
#include <vector>

#include "kernels/binary_field.hpp"
#include "kernels/cuda/backend.hpp"

namespace pqrsa::test {
namespace {

using kernels::Backend;
using kernels::Buffer;

Buffer upload_secret(Backend& backend, std::uint64_t limbs, Limb fill) {
  const std::vector<Limb> secret(limbs, fill);
  VALGRIND_MAKE_MEM_UNDEFINED(secret.data(), limbs * kLimbBytes);
  Buffer buffer = backend.allocate(limbs);
  backend.upload(buffer.span(), secret);
  return buffer;
}

/// Returns a limb of a result.
Limb run_kernels(Backend& backend, std::uint64_t width) {
  kernels::Montgomery& kernel = backend.montgomery();
  const Buffer modulus = upload_secret(backend, width, 0x9E3779B97F4A7C15);
  const Buffer value = upload_secret(backend, width, 77);
  const Buffer exponent = upload_secret(backend, 1, 65537);
  const Buffer flag = backend.allocate(1);
  const Buffer workspace = backend.allocate(kernel.power_workspace(1, width));
  const kernels::Batch values = single(value.span());
  const kernels::Batch moduli = single(modulus.span());
  kernel.fermat(flag.span(), moduli.window(0, 1), kLimbBits, workspace.span());
  kernel.multiply_add(values, values, values, values, moduli, workspace.span());
  kernel.public_power(values, values, 3, moduli, workspace.span());
  kernel.power(values, values, single(exponent.span()), moduli, workspace.span());
  Limb limb = 0;
  backend.download({&limb, 1}, value.span().subspan(0, 1));
  return limb;
}

/// With a modulus for each number, and with a shared one.
void run_rns(Backend& backend) {
  const Buffer modulus = upload_secret(backend, 1, 0x9E3779B97F4A7C15);
  const Buffer value = upload_secret(backend, 1, 77);
  const Buffer workspace = backend.allocate(backend.rns().power_workspace(1, 1));
  const kernels::Batch values = single(value.span());
  for (const std::uint64_t stride : {1, 0}) {
    backend.rns().power(values, values, values, {modulus.span().address, 1, 1, stride}, workspace.span());
  }
  backend.rns().fermat(value.span(), single(modulus.span()), kLimbBits, workspace.span());
  backend.synchronize();
}

void run_table_products(Backend& backend) {
  constexpr std::uint64_t kWidth = 16;
  const Buffer modulus = upload_secret(backend, kWidth, 0x9E3779B97F4A7C15);
  const Buffer table = upload_secret(backend, 2 * kWidth, 77);
  const Buffer choices = upload_secret(backend, 1, 0x0100);
  const Buffer start = backend.allocate(1);
  const Buffer result = backend.allocate(kWidth);
  backend.zero(start.span());
  backend.montgomery().table_products({single(result.span()), packed(table.span(), 2, kWidth), modulus.span(),
                                       single(start.span()), 2, single(choices.span()), 2},
                                      {});
  backend.synchronize();
}

/// On two lanes. The polynomial is public.
void run_binary_field(Backend& backend) {
  constexpr std::uint64_t kWidth = 5;
  const Buffer polynomial = backend.allocate(kWidth + 1);
  backend.upload(polynomial.span(), std::vector<Limb>(kWidth + 1, 1));
  const Buffer value = upload_secret(backend, 1, 77);
  const Buffer result = backend.allocate(kWidth);
  const Buffer workspace = backend.allocate(backend.binary_field().workspace(1, kWidth));
  backend.binary_field().power(single(result.span()), single(value.span()), single(value.span()),
                               single(polynomial.span()), workspace.span());
  backend.synchronize();
}

bool passes() {
  const auto backend = kernels::cuda::open(0);
  // Two lanes of each length of share.
  const Limb result = run_kernels(*backend, 12) ^ run_kernels(*backend, 16);
  run_rns(*backend);
  run_table_products(*backend);
  run_binary_field(*backend);
  const auto leaks = VALGRIND_COUNT_ERRORS;
  std::cerr << leaks << " leaks. Leaking on purpose; Valgrind should object:\n";
  static const volatile Limb kTable[2] = {};
  return leaks == 0 && kTable[result & 1] == 0 && VALGRIND_COUNT_ERRORS > 0;
}

}  // namespace
}  // namespace pqrsa::test

int main() try { return pqrsa::test::passes() ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
