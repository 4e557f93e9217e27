// The round-off guard of the floating-point FFT, on coefficients that no whole product would give alone.
#include <cmath>

#include "tests/support/catch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/kernels/cpu/fft_guard_test.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/montgomery/fft_carry-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {
namespace {

/// Whether a number with this one coefficient trips the guard.
bool trips(Wrap wrap, double coefficient) {
  constexpr std::size_t kLength = 96;
  constexpr std::size_t kPosition = 7;
  Complex values[kLength];
  for (Complex& value : values) value = {real(0), real(0)};
  // Both halves hold it, times the number of leaves in each.
  values[kPosition].re = values[kLength / 2 + kPosition].re = real(coefficient * 16);
  Carrier carrier(fft_plan(4096));
  if (wrap == Wrap::radix) {
    carrier.carry_and_halve<Wrap::radix>(values);
  } else {
    carrier.divide_and_carry(values, values, real(2));
  }
  return hn::GetLane(carrier.tripped()) != 0;
}

}  // namespace
}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pqrsa::kernels::cpu::montgomery {

HWY_EXPORT(trips);

TEST_CASE("the FFT's guard trips on each fraction and each magnitude that it should", "[montgomery]") {
  REQUIRE(fft_plan(4096).length == 96);
  for (const Wrap wrap : {Wrap::radix, Wrap::quotient}) {
    for (const double sign : {1.0, -1.0}) {
      for (const double fraction : {0.0, 0.2, 0.3, 0.5, 0.7, 0.8}) {
        CAPTURE(wrap, sign, fraction);
        CHECK(HWY_DYNAMIC_DISPATCH(trips)(wrap, sign * (0x1p40 + fraction)) ==
              (std::abs(fraction - 0.5) < 0.25));
      }
      for (int steps = 0; steps < 1024; ++steps) {
        CAPTURE(wrap, sign, steps);
        // What the carry adds blurs the limit itself.
        if (steps != 16) CHECK(HWY_DYNAMIC_DISPATCH(trips)(wrap, sign * steps * 0x1p45) == (steps > 16));
      }
    }
  }
}

}  // namespace pqrsa::kernels::cpu::montgomery
#endif
