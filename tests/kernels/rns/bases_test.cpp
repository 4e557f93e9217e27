#include "kernels/rns/bases.hpp"

#include <set>

#include "kernels/rns/positional.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/numbers.hpp"

namespace pqrsa::test {
namespace {

using namespace kernels::rns;
using Words = std::vector<Word>;

/// The smallest and largest sizes, and those where the words of the CPU narrow, for both back ends.
std::vector<Shape> shapes() {
  std::vector<Shape> all;
  for (const unsigned bits : {2, 415, 416, 1793, 1794, 4096, 7107, 16384}) all.push_back(word_shape(bits));
  for (const unsigned bits : {2, 4096, 16384}) all.push_back(byte_shape(bits, 8));
  return all;
}

/// A pair of bases, and the definitions of tables.hpp in GMP's integers.
struct Model {
  Bases bases;
  Tables tables = bases.tables();
  Shape shape = bases.shape();
  std::array<mpz_class, 2> product{product_of(kW), product_of(kV)};

  [[nodiscard]] mpz_class product_of(Side side) const {
    mpz_class result = 1;
    for (unsigned i = 0; i < shape.channels; ++i) result *= tables.channels[side][i].modulus;
    return result;
  }

  [[nodiscard]] Words stored(Side side, const mpz_class& number) const {
    mpz_class scale = 1;
    if (side == kV) mpz_invert(scale.get_mpz_t(), product[kW].get_mpz_t(), product[kV].get_mpz_t());
    const mpz_class scaled = number * scale << kWordBits;
    Words words;
    for (unsigned i = 0; i < shape.channels; ++i) {
      words.push_back(static_cast<Word>(mpz_fdiv_ui(scaled.get_mpz_t(), tables.channels[side][i].modulus)));
    }
    return words;
  }

  /// With the digits and the fractions of the shape. The estimate is rounded as tables.hpp says.
  [[nodiscard]] Words convert(Side side, const Words& words, const Word* factors = nullptr) const {
    const Conversion conversion = conversion_from(side, tables, factors);
    std::vector<__uint128_t> sums(shape.channels);
    __uint128_t estimate = side == kW ? 0 : __uint128_t{1} << (shape.fraction_bits - 1);
    for (unsigned source = 0; source < shape.channels; ++source) {
      for (unsigned bit = 0; bit < shape.channel_bits; bit += shape.digit_bits) {
        const __uint128_t digit = words[source] >> bit & ((Word{1} << shape.digit_bits) - 1);
        const Word weight = conversion.weight(source, bit);
        estimate += digit * (conversion.fraction(source, weight) >> (64 - shape.fraction_bits));
        for (unsigned i = 0; i < shape.channels; ++i) sums[i] += digit * conversion.entry(source, weight, i);
      }
    }
    Words result;
    for (unsigned i = 0; i < shape.channels; ++i) {
      const __uint128_t sum = sums[i] + (estimate >> shape.fraction_bits) * conversion.correction(0, i);
      result.push_back(conversion.to[i].reduce(static_cast<std::uint64_t>(sum % conversion.to[i].modulus)));
    }
    return result;
  }
};

kernels::ConstSpan view(const std::vector<Limb>& limbs) { return {limbs.data(), limbs.size()}; }

}  // namespace

TEST_CASE("RNS channels are distinct primes, with room for the modulus", "[rns]") {
  for (const unsigned bits : {2, 64, 1019, 1020, 4096, 16384}) {
    for (const Shape& shape : {word_shape(bits), byte_shape(bits, 8)}) {
      const Model model{Bases(shape)};
      std::set<Word> primes;
      for (const Side side : {kW, kV}) {
        for (unsigned i = 0; i < shape.channels; ++i) {
          const mpz_class modulus = model.tables.channels[side][i].modulus;
          if (modulus > 1 << 26 && mpz_probab_prime_p(modulus.get_mpz_t(), 1) != 0)
            primes.insert(modulus.get_ui());
        }
      }
      CAPTURE(bits, shape.digit_bits);
      CHECK(primes.size() == 2 * shape.channels);
      CHECK(power_of_two(bits) * 16 <= model.product[kW]);
      CHECK(model.product[kW] < model.product[kV]);
    }
  }
}

TEST_CASE("RNS bases that break a bound are refused", "[rns]") {
  Shape narrow_sums = byte_shape(4096, 8);
  narrow_sums.sum_bits = 25;
  CHECK_THROWS_WITH(Bases(narrow_sums), mentions("must fit its accumulator"));

  Shape short_fractions = byte_shape(4096, 8);
  short_fractions.fraction_bits = 19;
  CHECK_THROWS_WITH(Bases(short_fractions), mentions("within 1/4"));

  Shape small_primes = byte_shape(4096, 8);
  small_primes.channel_bits = 16;
  small_primes.product_bits = small_primes.channels * small_primes.channel_bits;
  CHECK_THROWS_WITH(Bases(small_primes), mentions("7/8"));
}

TEST_CASE("RNS conversions keep their promises at the edges of the estimate", "[rns]") {
  for (const Shape& shape : shapes()) {
    CAPTURE(shape.channels, shape.digit_bits);
    const Model model{Bases(shape)};
    const auto& [w, v] = model.product;
    for (const mpz_class& r : Integers{0, 1, w / 4, v / 2}) {
      CHECK(model.convert(kV, model.stored(kV, r)) == model.stored(kW, r));
    }
    for (const mpz_class& q : Integers{0, w / 4 + 1, w - 1}) {
      CHECK(model.convert(kW, model.stored(kW, q)) == model.stored(kV, q));
    }
    // The true sum is a hair above an integer, so the estimate falls short, unless it has the bits of W.
    if (shape.channels > 2) CHECK(model.convert(kW, model.stored(kW, 1)) == model.stored(kV, 1 + w));
  }
}

TEST_CASE("a folded RNS conversion turns a product into q N", "[rns]") {
  Random random(21);
  for (const Shape& shape : {word_shape(1024), byte_shape(1024, 8)}) {
    const Model model{Bases(shape)};
    const mpz_class& w = model.product[kW];
    const mpz_class modulus = random.bits(1024) | 1;
    Words factors;
    for (const Side side : {kW, kV}) {
      for (unsigned i = 0; i < shape.channels; ++i) {
        const Channel& channel = model.tables.channels[side][i];
        factors.push_back(
            modulus_factor(side, channel, channel.residue(view(to_limbs(modulus, 16)), shape.limbs)));
      }
    }
    const mpz_class q = w - 1;
    const mpz_class& xy = modulus;
    Words expected = model.stored(kV, q);
    for (unsigned i = 0; i < shape.channels; ++i) {
      expected[i] = model.tables.channels[kV][i].multiply(expected[i], model.stored(kV, modulus)[i]);
    }
    CHECK(model.convert(kW, model.stored(kW, xy), factors.data()) == expected);
  }
}

TEST_CASE("numbers enter and leave the RNS within their bounds, whatever the length of the modulus",
          "[rns]") {
  Random random(22);
  for (const Shape& shape : shapes()) {
    const Model model{Bases(shape)};
    const mpz_class& w = model.product[kW];
    const unsigned bits = shape.product_bits - 5;
    std::vector<Limb> scratch(scratch_limbs(shape));
    const auto result = [&] { return from_limbs(std::span(scratch).first(shape.limbs)); };
    for (const mpz_class& modulus :
         Integers{3, power_of_two(bits) - 1, power_of_two(bits - 1) + 1, random.runs(bits / 2) | 1}) {
      CAPTURE(shape.channels, shape.digit_bits, modulus);
      const std::vector<Limb> limbs = to_limbs(modulus, limbs_for_bits(bits));
      montgomery_one(scratch.data(), view(limbs), model.tables);
      CHECK(result() < w / 4);
      CHECK(result() % modulus == w % modulus);
      for (const mpz_class& x : Integers{0, modulus - 1, modulus, 2 * modulus - 1}) {
        const Words words = model.stored(kV, x);
        reconstruct(
            scratch.data(), [&](unsigned channel) { return words[channel]; }, view(limbs), model.tables);
        CHECK(result() == x % modulus);
      }
    }
  }
}

}  // namespace pqrsa::test
