// Shares a batch out to the threads, a SIMD group at a time, and redoes exactly what the FFT cannot take.
//
// The workspace is scratch space for each thread, and then a limb for each number, to list those to redo.
#include <algorithm>
#include <chrono>
#include <numeric>
#include <vector>

#include "kernels/cpu/montgomery/declassify.hpp"
#include "kernels/cpu/montgomery/group.hpp"
#include "kernels/cpu/parts.hpp"

namespace pqrsa::kernels::cpu {
namespace montgomery {
namespace {

/// The FFT's set-up, an inversion for the most part, costs what it saves on some 400 bits of exponent.
constexpr std::uint64_t kMinFftExponentLimbs = 8;

/// Enough for one thread in either arithmetic.
std::uint64_t scratch_limbs(Operation operation, std::uint64_t bits) {
  return std::max(kernel_shape(operation, bits, Arithmetic::exact).scratch_limbs,
                  kernel_shape(operation, bits, faster_arithmetic(bits)).scratch_limbs);
}

std::uint64_t lanes(std::uint64_t bits) {
  return kernel_shape(Operation::fermat, bits, Arithmetic::exact).lanes;
}

bool is_multiple_of_3(ConstSpan number) {
  Limb sum = 0;
  for (std::uint64_t i = 0; i < number.size; ++i)
    sum += (number.address[i] >> 32) + (number.address[i] & 0xFFFFFFFF);
  return declassify_redo_mask(sum % 3 == 0 ? 1 : 0) != 0;
}

class CpuMontgomery final : public Montgomery {
 public:
  explicit CpuMontgomery(Threads& threads) : threads_(threads) {}

  void fermat(Span flags, ConstBatch numbers, std::uint64_t bits, Span workspace) override {
    run({Operation::fermat, bits, numbers, packed(flags, numbers.count, 1)}, faster_arithmetic(bits),
        workspace);
  }

  void power(Batch out, ConstBatch base, ConstBatch exponent, ConstBatch modulus, Span workspace) override {
    const std::uint64_t bits = out.width * kLimbBits;
    run({Operation::power, bits, modulus, out, base, exponent},
        exponent.width < kMinFftExponentLimbs ? Arithmetic::exact : faster_arithmetic(bits), workspace);
  }

  void multiply_add(Batch out, ConstBatch left, ConstBatch right, ConstBatch addend, ConstBatch modulus,
                    Span workspace) override {
    run({Operation::multiply_add, out.width * kLimbBits, modulus, out, left, right, addend},
        Arithmetic::exact, workspace);
  }

  void public_power(Batch out, ConstBatch base, Limb exponent, ConstBatch modulus, Span workspace) override {
    run({Operation::public_power, out.width * kLimbBits, modulus, out, base, {}, {}, exponent},
        Arithmetic::exact, workspace);
  }

  void table_products(const TableProducts& products, Span workspace) override {
    const Batch out = products.out;
    // The transforms' set-up takes about forty products.
    constexpr std::uint64_t kLeastFftTerms = 64;
    const bool is_long = products.passes == 1 && products.starts.width >= kLeastFftTerms;
    run({.operation = Operation::table_products,
         .bits = out.width * kLimbBits,
         .moduli = {products.modulus.address, out.count, out.width, 0},
         .out = out,
         .products = &products},
        is_long ? faster_arithmetic(out.width * kLimbBits) : Arithmetic::exact, workspace);
  }

  std::uint64_t table_workspace(std::uint64_t count, std::uint64_t width) override {
    const std::uint64_t bits = width * kLimbBits;
    return slots(count, bits) * scratch_limbs(Operation::table_products, bits) + count;
  }

  std::uint64_t radix_bits(std::uint64_t width) override {
    return kernel_shape(Operation::table_products, width * kLimbBits, Arithmetic::exact).radix_bits;
  }

  std::uint64_t fermat_workspace(std::uint64_t count, std::uint64_t bits) override {
    return slots(count, bits) * scratch_limbs(Operation::fermat, bits) + count;
  }

  std::uint64_t power_workspace(std::uint64_t count, std::uint64_t width) override {
    const std::uint64_t bits = width * kLimbBits;
    return slots(count, bits) * scratch_limbs(Operation::power, bits) + count;
  }

  std::uint64_t full_batch(std::uint64_t bits) override { return threads_.count() * lanes(bits); }

  double multiply_adds_per_test(std::uint64_t bits) override {
    return static_cast<double>(bits) *
           kernel_shape(Operation::fermat, bits, faster_arithmetic(bits)).multiply_adds_per_square;
  }

  double measure_multiply_add_ceiling(std::uint64_t bits) override {
    // The best of several, since the first wakes the threads and any may be interrupted.
    double best = 0;
    for (int attempt = 0; attempt < 5; ++attempt) {
      std::vector<double> issued(threads_.count());
      const auto start = std::chrono::steady_clock::now();
      threads_.for_each(issued.size(), [&](std::uint64_t item, unsigned /*slot*/) {
        issued[item] = run_multiply_adds(faster_arithmetic(bits));
      });
      const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
      best = std::max(best, std::reduce(issued.begin(), issued.end()) / seconds.count());
    }
    return best;
  }

 private:
  [[nodiscard]] std::uint64_t slots(std::uint64_t count, std::uint64_t bits) const {
    return std::min<std::uint64_t>(threads_.count(), ceil_div(count, lanes(bits)));
  }

  void run(const Job& job, Arithmetic arithmetic, Span workspace) {
    if (job.out.count == 0) return;
    const std::uint64_t all_scratch = slots(job.out.count, job.bits) * scratch_limbs(job.operation, job.bits);
    std::span<std::uint64_t> pending(workspace.address + all_scratch, job.out.count);
    std::iota(pending.begin(), pending.end(), std::uint64_t{0});
    // The FFT's radix is a multiple of 3, so such moduli would only take up lanes there.
    const auto is_hopeless = [&](std::uint64_t i) {
      return arithmetic == Arithmetic::fft && is_multiple_of_3(job.moduli[i]);
    };
    const std::size_t hopeless =
        std::partition(pending.begin(), pending.end(), is_hopeless) - pending.begin();
    pending =
        pending.first(hopeless + run_listed(job, arithmetic, pending.subspan(hopeless), workspace).size());
    if (!pending.empty()) run_listed(job, Arithmetic::exact, pending, workspace);
  }

  /// Computes the listed numbers, and returns the front of the list with those that are still to do.
  std::span<std::uint64_t> run_listed(const Job& job, Arithmetic arithmetic, std::span<std::uint64_t> list,
                                      Span workspace) {
    constexpr std::uint64_t kDone = ~std::uint64_t{0};
    const KernelShape shape = kernel_shape(job.operation, job.bits, arithmetic);
    // The constants of a modulus cost about a dozen products, so each thread computes a shared one's only
    // once.
    const bool reuses_constants = job.moduli.stride == 0 &&
                                  (arithmetic == Arithmetic::exact || job.products != nullptr) &&
                                  job.operation != Operation::fermat;
    std::vector<unsigned> groups_done(threads_.count());
    threads_.for_each(ceil_div(list.size(), shape.lanes), [&](std::uint64_t item, unsigned slot) {
      const std::uint64_t first = item * shape.lanes;
      const std::span<std::uint64_t> group = list.subspan(first, std::min(shape.lanes, list.size() - first));
      const unsigned redo = run_group(job, arithmetic, group, workspace.address + slot * shape.scratch_limbs,
                                      reuses_constants && groups_done[slot]++ > 0);
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        if ((redo >> lane & 1) == 0) group[lane] = kDone;
      }
    });
    return {list.begin(), std::remove(list.begin(), list.end(), kDone)};
  }

  Threads& threads_;
};

}  // namespace
}  // namespace montgomery

std::unique_ptr<Montgomery> make_montgomery(Threads& threads) {
  return std::make_unique<montgomery::CpuMontgomery>(threads);
}

}  // namespace pqrsa::kernels::cpu
