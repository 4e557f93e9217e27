#include "kernels/cpu/montgomery/fft_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>

#include "kernels/exponentiator.hpp"

namespace pqrsa::kernels::cpu::montgomery {
namespace {

struct Shape {
  std::size_t length;
  int digit_bits;

  /// Elements reach a little over the modulus, and must stay below X^2 / 4.
  [[nodiscard]] constexpr std::uint64_t modulus_bits() const { return 2 * length * digit_bits - 4; }
};

// Round-off grows with the root of the length, and fourfold with each bit of a digit. These digits keep its
// deviation on random numbers below 0.02, a twelfth of the guard's limit.
constexpr std::array<Shape, 12> kShapes{{{36, 22},
                                         {48, 22},
                                         {72, 22},
                                         {96, 22},
                                         {108, 22},
                                         {144, 22},
                                         {192, 22},
                                         {216, 22},
                                         {288, 21},
                                         {324, 21},
                                         {384, 21},
                                         {432, 21}}};
static_assert(kShapes.back().modulus_bits() >= kMaxModulusBits);

/// Radix 4 comes last, where blocks are short and twiddles change often.
int next_radix(std::size_t leaves_per_block) {
  if (leaves_per_block % 3 == 0) return 3;
  return std::countr_zero(leaves_per_block) % 2 == 0 ? 4 : 2;
}

Twiddle root_of_unity(long double turns) {
  const long double angle = 2 * std::numbers::pi_v<long double> * turns;
  return {static_cast<double>(std::cos(angle)), static_cast<double>(std::sin(angle))};
}

/// Fills in the twiddles that split x^length - exp(2 pi i turns).
void add_twiddles(FftPlan& plan, Wrap wrap, long double turns) {
  std::vector<long double> blocks{turns / 2, (turns + 1) / 2};
  for (FftPass& pass : plan.passes) {
    std::vector<long double> split;
    for (const long double block : blocks) {
      for (int k = 0; k < pass.radix; ++k) split.push_back((block + k) / pass.radix);
      for (int power = 1; power < pass.radix; ++power)
        pass.twiddles[static_cast<int>(wrap)].push_back(root_of_unity(block * power / pass.radix));
    }
    blocks = std::move(split);
  }
  for (const long double leaf : blocks)
    plan.leaf_roots[static_cast<int>(wrap)].push_back(root_of_unity(leaf));
}

FftPlan make_plan(Shape shape) {
  FftPlan plan{shape.length, shape.digit_bits, {}, {}};
  for (std::size_t block_length = shape.length / 2; block_length > kLeafLength;) {
    const int radix = next_radix(block_length / kLeafLength);
    plan.passes.push_back({radix, shape.length / block_length, block_length / radix, {}});
    block_length /= radix;
  }
  add_twiddles(plan, Wrap::radix, 1.0L / 3);
  add_twiddles(plan, Wrap::quotient, 1.0L / 4);
  return plan;
}

}  // namespace

const FftPlan& fft_plan(std::uint64_t bits) {
  static std::array<FftPlan, kShapes.size()> plans;
  static std::array<std::once_flag, kShapes.size()> made;
  const auto index = std::ranges::lower_bound(kShapes, bits, {}, &Shape::modulus_bits) - kShapes.begin();
  std::call_once(made.at(index), [&] { plans[index] = make_plan(kShapes[index]); });
  return plans[index];
}

}  // namespace pqrsa::kernels::cpu::montgomery
