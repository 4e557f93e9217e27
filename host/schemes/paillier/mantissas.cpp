#include "host/schemes/paillier/mantissas.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/bigint/residues.hpp"
#include "host/storage/error.hpp"

namespace pqrsa::schemes::paillier {
namespace {

constexpr int kDoubleBits = std::numeric_limits<double>::digits;
constexpr std::int64_t kExponentStep = 16;
constexpr std::uint64_t kBoundStepBits = 64;

/// Each is values[i] times 2^twos[i].
struct Exact {
  Numbers values;
  std::vector<std::int64_t> twos;
};

Exact exact_of(const std::vector<double>& reals, const std::function<void()>& check_stop) {
  Exact exact;
  for (const double real : reals) {
    check_stop();
    if (!std::isfinite(real))
      fail(Cause::bad_input, "the number at index {} is not finite", exact.values.size());
    int twos = 0;
    const mpz_class value(std::ldexp(std::frexp(real, &twos), kDoubleBits));
    const auto zeros = static_cast<std::int64_t>(real == 0 ? 0 : mpz_scan1(value.get_mpz_t(), 0));
    exact.values.emplace_back(value >> zeros);
    exact.twos.push_back(real == 0 ? 0 : twos - kDoubleBits + zeros);
  }
  return exact;
}

Exact exact_of(const Integers& integers, const std::function<void()>& check_stop) {
  if (integers.width == 0 || integers.bytes.size() % integers.width != 0)
    fail(Cause::bad_input, "the bytes of the integers are not a multiple of their width");
  Exact exact{Numbers(integers.bytes.size() / integers.width), {}};
  exact.twos.resize(exact.values.size());
  const mpz_class range = mpz_class(1) << 8 * integers.width;
  for (std::size_t i = 0; i < exact.values.size(); ++i) {
    check_stop();
    const std::uint8_t* const bytes = &integers.bytes[i * integers.width];
    mpz_import(exact.values[i].get_mpz_t(), integers.width, -1, 1, 0, 0, bytes);
    if (bytes[integers.width - 1] >= 0x80) exact.values[i] -= range;
  }
  return exact;
}

std::int64_t exponent_for(const Exact& exact, std::optional<std::int64_t> usual) {
  // A double that happens to be whole still gives a negative exponent, so that a result is a double too.
  std::int64_t needed = -1;
  for (const std::int64_t twos : exact.twos) needed = std::min(needed, twos >> 2);
  std::int64_t exponent = usual.value_or(needed);
  while (exponent > needed) exponent -= kExponentStep;
  return exponent;
}

/// Rounds to the nearest, by way of the top 64 bits and a last bit for all below them.
double nearest_double(const mpz_class& mantissa, std::int64_t twos) {
  const mpz_class size = abs(mantissa);
  const std::uint64_t dropped = std::max(bigint::bit_length(size), kLimbBits) - kLimbBits;
  const Limb top = mpz_class(size >> dropped).get_ui() | (mpz_scan1(size.get_mpz_t(), 0) < dropped ? 1 : 0);
  const double real =
      std::ldexp(static_cast<double>(top), static_cast<int>(twos + static_cast<std::int64_t>(dropped)));
  if (std::isinf(real)) fail(Cause::bad_input, "overflow: a number is beyond the range of a double");
  return mantissa < 0 ? -real : real;
}

}  // namespace

Mantissas mantissas_of(const Plain& plain, const Scale& scale, const std::function<void()>& check_stop) {
  if (scale.exponent && std::abs(*scale.exponent) > kMaxExponent)
    fail(Cause::bad_input, "--exponent is from -{0} to {0}", kMaxExponent);
  Exact exact = std::visit([&](const auto& numbers) { return exact_of(numbers, check_stop); }, plain);
  const std::int64_t exponent = scale.exponent ? *scale.exponent
                                : std::holds_alternative<Integers>(plain)
                                    ? 0
                                    : exponent_for(exact, scale.usual_exponent);
  Mantissas mantissas{std::move(exact.values), exponent};
  std::uint64_t bits = 1;
  for (std::size_t i = 0; i < mantissas.values.size(); ++i) {
    check_stop();
    mpz_class& value = mantissas.values[i];
    const std::int64_t shift = exact.twos[i] - kDigitBits * exponent;
    value = shift >= 0 ? value << shift : nearest(value, mpz_class(1) << -shift);
    bits = std::max<std::uint64_t>(bits, mpz_sizeinbase(value.get_mpz_t(), 2));
  }
  if (scale.most.empty()) {
    const std::uint64_t fraction_bits = std::max<std::int64_t>(-kDigitBits * exponent, 0);
    const std::uint64_t whole_bits = std::max(bits, fraction_bits + 1) - fraction_bits;
    mantissas.bound = mpz_class(1) << (scale.is_tight ? round_up(bits, 8)
                                                      : fraction_bits + round_up(whole_bits, kBoundStepBits));
    return mantissas;
  }
  mantissas.bound = abs(parse_fixed(scale.most, exponent).mantissa);
  // The nearest double may be a little more, and may be rounded the other way.
  if (!std::holds_alternative<Integers>(plain)) mantissas.bound += (mantissas.bound >> (kDoubleBits - 1)) + 1;
  for (std::size_t i = 0; i < mantissas.values.size(); ++i) {
    if (abs(mantissas.values[i]) > mantissas.bound)
      fail(Cause::bad_input, "the number at index {} is larger than --max", i);
  }
  return mantissas;
}

Plain plain_of(const Numbers& mantissas, std::int64_t exponent) {
  if (exponent < 0) {
    std::vector<double> reals;
    for (const mpz_class& mantissa : mantissas)
      reals.push_back(nearest_double(mantissa, kDigitBits * exponent));
    return reals;
  }
  const std::uint64_t shift = kDigitBits * exponent;
  std::uint64_t bits = 0;
  for (const mpz_class& mantissa : mantissas) {
    const mpz_class value = mantissa << shift;
    bits = std::max(bits, bigint::bit_length(value < 0 ? mpz_class(~value) : value));
  }
  Integers integers{limbs_for_bits(bits + 1) * kLimbBytes};
  integers.bytes.resize(mantissas.size() * integers.width);
  const mpz_class range = mpz_class(1) << 8 * integers.width;
  for (std::size_t i = 0; i < mantissas.size(); ++i)
    mpz_export(&integers.bytes[i * integers.width], nullptr, -1, 1, 0, 0,
               reduced(mantissas[i] << shift, range).get_mpz_t());
  return integers;
}

mpz_class packed(std::span<const mpz_class> slots, std::uint64_t slot_bits) {
  mpz_class mantissa = 0;
  for (std::size_t i = slots.size(); i-- > 0;) mantissa = (mantissa << slot_bits) + slots[i];
  return mantissa;
}

bool unpack(Numbers& slots, mpz_class mantissa, std::uint64_t count, std::uint64_t slot_bits,
            const mpz_class& bound) {
  const mpz_class half = mpz_class(1) << (slot_bits - 1);
  for (std::uint64_t i = 0; i < count; ++i) {
    const mpz_class rest = (mantissa + half) >> slot_bits;
    if (abs(slots.emplace_back(mantissa - (rest << slot_bits))) > bound) return false;
    mantissa = rest;
  }
  return mantissa == 0;
}

}  // namespace pqrsa::schemes::paillier
