// Encrypting and decrypting arrays, and arithmetic on them.
#include <numeric>

#include "host/api/paillier/array.hpp"
#include "host/bigint/residues.hpp"
#include "host/schemes/paillier/mantissas.hpp"

namespace pqrsa::paillier {
namespace {

using modular::Places;
using modular::Vector;
using scheme::Mantissas;
using scheme::Numbers;
using State = Array::State;

// Packed doubles are rounded to 52 bits after the point, since every bit takes room in every slot.
constexpr std::int64_t kPackedExponent = -13;

/// What a mantissa of `array` may become, when it is multiplied by a factor of that exponent and bound.
scheme::Encoding grown(const State& array, std::int64_t exponent, const mpz_class& bound) {
  scheme::Encoding result{array.encoding.exponent + exponent};
  if (std::abs(result.exponent) > scheme::kMaxExponent)
    fail(Cause::bad_input, "overflow: the result's exponent is beyond {}", scheme::kMaxExponent);
  // With no bound, there must be room for a mantissa of 64 bits and for the margin that decryption tests.
  const mpz_class size = bound * array.encoding.bound.value_or(
                                     bound > 1 ? mpz_class(1) << 2 * scheme::kMarginBits : mpz_class(1));
  if (const mpz_class limit = array.range().max_mantissa; size > limit) {
    fail(Cause::bad_input,
         "overflow: the result could need {} bits and wrap around, since {} holds {}; {}, or take fewer "
         "digits, with "
         "a higher --exponent or a lower --max where the numbers go in",
         bigint::bit_length(size), array.packing ? "a slot" : "the key", bigint::bit_length(limit + 1) - 1,
         array.packing ? "pack with more --headroom" : "use a longer key");
  }
  if (array.encoding.bound) result.bound = size;
  return result;
}

State with(State array, Vector values, scheme::Encoding encoding) {
  array.values = std::move(values);
  array.encoding = std::move(encoding);
  array.needs_mask = true;
  return array;
}

/// The lengths before an axis, of it and after it.
struct Axis {
  std::uint64_t outer = 1;
  std::uint64_t length = 1;
  std::uint64_t inner = 1;

  Axis(const State& array, std::size_t axis) {
    if (axis >= array.shape.size()) fail(Cause::bad_input, "the array has no axis {}", axis);
    if (array.packing && axis + 1 == array.shape.size())
      fail(Cause::bad_input, "the numbers of a packed axis cannot be added to each other");
    for (std::size_t i = 0; i < array.shape.size(); ++i)
      (i < axis ? outer : i == axis ? length : inner) *= array.shape[i];
  }
  Axis(std::uint64_t before, std::uint64_t own, std::uint64_t after)
      : outer(before), length(own), inner(after) {}

  /// The places of the array in the order that has this axis last.
  [[nodiscard]] Places moved_last() const {
    Places places(outer * length * inner);
    for (std::uint64_t i = 0; i < places.size(); ++i)
      places[i] = (i / length / inner * length + i % length) * inner + i / length % inner;
    return places;
  }
};

void require_count(const Mantissas& numbers, std::uint64_t count) {
  if (numbers.values.size() != count)
    fail(Cause::bad_input, "there are {} plain numbers, and the array needs {}", numbers.values.size(),
         count);
}

std::uint64_t number_count(const State& array) {
  const std::uint64_t size = array.checked_size();
  return array.packing && size != 0 ? size / array.shape.back() * array.packing->row_numbers : size;
}

/// The mantissa of ciphertext i, from those of all the numbers.
mpz_class mantissa_at(const State& array, const Numbers& numbers, std::uint64_t i) {
  if (!array.packing) return numbers[i];
  const auto [row_numbers, slot_bits] = *array.packing;
  const std::uint64_t first = i % array.shape.back() * array.slots();
  return scheme::packed(std::span(numbers).subspan(i / array.shape.back() * row_numbers + first,
                                                   std::min(array.slots(), row_numbers - first)),
                        slot_bits);
}

/// The numbers as ciphertexts with no masks, in an array like that one.
State unmasked(ArrayCall& work, State array, const Mantissas& numbers) {
  require_count(numbers, number_count(array));
  array.encoding = {.bound = 1};
  array.encoding = grown(array, numbers.exponent, numbers.bound);
  array.values = work.ring(array.key).upload(array.checked_size(), [&](std::uint64_t i) {
    return scheme::unmasked(array.pub(), mantissa_at(array, numbers.values, i));
  });
  return array;
}

const modular::FixedBase& short_masks(ArrayCall& work, const PublicKey& key) {
  auto& kept = key.state->masks[work.device() == Device::cpu ? 0 : 1];
  if (kept.load() == nullptr) {
    const scheme::PublicKey& pub = key.state->key;
    auto made =
        std::make_unique<const modular::FixedBase>(work.ring(key), pub.mask_base, pub.short_exponent_bits());
    if (const modular::FixedBase* none = nullptr; kept.compare_exchange_strong(none, made.get()))
      std::ignore = made.release();
  }
  return *kept.load();
}

State lowered(ArrayCall& work, const State& array, std::int64_t exponent) {
  if (exponent == array.encoding.exponent) return array;
  const Numbers factor{mpz_class(1) << scheme::kDigitBits * (array.encoding.exponent - exponent)};
  const scheme::Encoding encoding = grown(array, exponent - array.encoding.exponent, factor[0]);
  return with(array, work.ring(array.key).power(array.values, factor), encoding);
}

void require_alike(const State& left, const State& right) {
  if (left.pub().id != right.pub().id) fail(Cause::bad_input, "the arrays are under different keys");
  const Packing ours = left.packing.value_or(Packing());
  const Packing theirs = right.packing.value_or(Packing());
  if (ours.row_numbers != theirs.row_numbers || ours.slot_bits != theirs.slot_bits)
    fail(Cause::bad_input,
         "the arrays are packed differently; pack both, with the same --max, --exponent and --headroom");
}

Array sum_of(ArrayCall& work, State left, State right) {
  const std::int64_t exponent = std::min(left.encoding.exponent, right.encoding.exponent);
  left = lowered(work, left, exponent);
  right = lowered(work, right, exponent);
  if (!right.encoding.bound) left.encoding.bound.reset();
  if (left.encoding.bound) *left.encoding.bound += *right.encoding.bound;
  const scheme::Encoding encoding = grown(left, 0, 1);
  return held(with(left, work.ring(left.key).multiply(left.values, right.values), encoding));
}

Mantissas mantissas_of(const ArrayCall& work, const Plain& numbers, const scheme::Scale& scale) {
  return scheme::mantissas_of(numbers, scale, [&] { work.check_stop(); });
}

Mantissas factors_of(const ArrayCall& work, const State& array, const Operand& factors) {
  return mantissas_of(
      work, factors.numbers,
      {.usual_exponent =
           factors.is_scalar || array.packing ? std::nullopt : std::optional(scheme::kWeightExponent),
       .exponent = factors.precision.exponent,
       .most = factors.precision.most,
       .is_tight = factors.is_scalar || array.packing});
}

Array group_sums(ArrayCall& work, const State& array, Places members, Places ends, std::uint64_t most_terms,
                 Shape shape) {
  const scheme::Encoding encoding = grown(array, 0, most_terms);
  State result =
      with(array, work.ring(array.key).group_products(array.values, std::move(members), std::move(ends)),
           encoding);
  result.shape = std::move(shape);
  return held(std::move(result));
}

}  // namespace

Array encrypt(Engine& engine, const PublicKey& key, const Plain& numbers, const Shape& shape,
              const Precision& precision, std::optional<std::uint64_t> headroom_bits, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    scheme::Scale scale{scheme::kFixedPointExponent, precision.exponent, precision.most};
    if (headroom_bits && !scale.exponent && !std::holds_alternative<Integers>(numbers))
      scale.exponent = kPackedExponent;
    const Mantissas mantissas = mantissas_of(work, numbers, scale);
    State array{.key = key, .shape = shape, .device = work.device()};
    if (headroom_bits) {
      if (shape.empty()) fail(Cause::bad_input, "a lone number has no axis to pack");
      const std::uint64_t headroom = in_range("--headroom", *headroom_bits, 0, kernels::kMaxModulusBits);
      array.packing = {shape.back(), bigint::bit_length(mantissas.bound | 1) + headroom + 1};
      if (array.slots() == 0)
        fail(Cause::bad_input, "overflow: the key cannot hold a slot of {} bits", array.packing->slot_bits);
      array.shape.back() = ceil_div(shape.back(), array.slots());
    }
    array = unmasked(work, std::move(array), mantissas);
    if (!array.pub().has_short_masks()) return held(work.masked(std::move(array)));
    const modular::VectorRing& ring = work.ring(key);
    array.values =
        ring.multiply(array.values, short_masks(work, key).random_powers(ring, array.values.count));
    return held(std::move(array));
  });
}

Plain decrypt(Engine& engine, const PrivateKey& key, const Array& encrypted, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    if (array.pub().id != key.state->key.pub.id) fail(Cause::rejected, "the array is for another key");
    const mpz_class each = array.encoding.bound.value_or(array.pub().max_mantissa >> scheme::kMarginBits);
    const auto [row_numbers, slot_bits] = array.packing.value_or(Packing());
    const mpz_class bound =
        array.packing ? mpz_class(1) << slot_bits * std::min(row_numbers, array.slots()) : each;
    Numbers numbers;
    std::uint64_t place = 0;
    work.for_each_block(array, [&](const scheme::Ciphertexts& block) {
      for (std::optional<mpz_class>& mantissa :
           scheme::decrypt_within(work.engine(), key.state->key, block, bound)) {
        const std::uint64_t first = array.packing ? place++ % array.shape.back() * array.slots() : 0;
        if (!mantissa ||
            (array.packing &&
             !scheme::unpack(numbers, *mantissa, std::min(array.slots(), array.packing->row_numbers - first),
                             array.packing->slot_bits, each))) {
          fail(Cause::rejected, "{}",
               array.encoding.bound
                   ? "a number is beyond the array's bound, so the array is damaged or was altered"
                   : "overflow: a sum or product outgrew the key, or a ciphertext is not for this key");
        }
        if (!array.packing) numbers.push_back(*std::move(mantissa));
      }
    });
    return scheme::plain_of(numbers, array.encoding.exponent);
  });
}

Array take(Engine& engine, const Array& encrypted, std::span<const std::uint64_t> places, const Shape& shape,
           const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    State array = work.open(encrypted);
    array.shape = shape;
    if (array.checked_size() != places.size())
      fail(Cause::bad_input, "the shape does not have {} places", places.size());
    bool in_order = places.size() == array.values.count;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] >= array.values.count) fail(Cause::bad_input, "the array has no place {}", places[i]);
      if (array.packing && places[i] % shape.back() != i % shape.back())
        fail(Cause::bad_input, "the last axis of a packed array must stay whole");
      in_order = in_order && places[i] == i;
    }
    if (in_order) return held(std::move(array));
    // Whoever made the ciphertexts would recognise them, and so learn the places.
    return held(with(array, work.ring(array.key).take(array.values, places), array.encoding));
  });
}

Array join(Engine& engine, const Array& first, const Array& second, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    require_alike(work.open(first), work.open(second));
    const std::int64_t exponent = std::min(first.exponent(), second.exponent());
    State left = lowered(work, *first.state, exponent);
    const State right = lowered(work, *second.state, exponent);
    if (left.shape.size() <= (left.packing ? 1 : 0) ||
        !std::equal(left.shape.begin() + 1, left.shape.end(),
                    right.shape.begin() + (right.shape.empty() ? 0 : 1), right.shape.end()) ||
        right.shape.empty())
      fail(Cause::bad_input, "the arrays must have a first axis that is not packed, and agree in all others");
    left.shape[0] += right.shape[0];
    std::ignore = left.checked_size();
    if (!right.encoding.bound) left.encoding.bound.reset();
    if (left.encoding.bound) left.encoding.bound = std::max(*left.encoding.bound, *right.encoding.bound);
    return held(with(left, work.ring(left.key).joined(left.values, right.values), left.encoding));
  });
}

Array negate(Engine& engine, const Array& encrypted, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    return held(with(array, work.ring(array.key).invert(array.values), array.encoding));
  });
}

Array add(Engine& engine, const Array& first, const Array& second, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& left = work.open(first);
    const State& right = work.open(second);
    require_alike(left, right);
    if (left.shape != right.shape) fail(Cause::bad_input, "the arrays have different shapes");
    return sum_of(work, left, right);
  });
}

Array add(Engine& engine, const Array& encrypted, const Operand& addends, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    const std::int64_t own = array.encoding.exponent;
    scheme::Scale scale{own < 0 ? own : scheme::kFixedPointExponent, addends.precision.exponent,
                        addends.precision.most, addends.is_scalar || array.packing};
    // Lowering a ciphertext's exponent takes a power, and in a slot there is no room for it.
    const bool are_integers = std::holds_alternative<Integers>(addends.numbers);
    if (!scale.exponent && own < 0 && are_integers) scale.exponent = own;
    if (!scale.exponent && array.packing && !are_integers) {
      const std::int64_t exact = mantissas_of(work, addends.numbers, {}).exponent;
      scale.exponent = std::min(own, std::max(exact, kPackedExponent));
    }
    Mantissas numbers = mantissas_of(work, addends.numbers, scale);
    if (addends.is_scalar && numbers.values.size() == 1)
      numbers.values = Numbers(number_count(array), numbers.values[0]);
    return sum_of(work, array, unmasked(work, array, numbers));
  });
}

Array multiply(Engine& engine, const Array& encrypted, const Operand& factors, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    const Mantissas numbers = factors_of(work, array, factors);
    require_count(numbers, factors.is_scalar ? 1 : array.values.count);
    const scheme::Encoding encoding = grown(array, numbers.exponent, numbers.bound);
    return held(with(array, work.ring(array.key).power(array.values, numbers.values), encoding));
  });
}

Array contract(Engine& engine, const Array& encrypted, std::size_t axis, const Operand& matrix,
               std::uint64_t columns, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    const Axis along(array, axis);
    Mantissas numbers = factors_of(work, array, matrix);
    State result = with(array, {}, grown(array, numbers.exponent, numbers.bound * along.length));
    result.shape[axis] = columns;
    const std::uint64_t size = result.checked_size();
    require_count(numbers, along.length * columns);
    const modular::VectorRing& ring = work.ring(array.key);
    if (along.length == 0) {
      result.values = ring.take(array.values, Places(size, array.values.count));
      return held(std::move(result));
    }
    const Vector rows = along.inner == 1 ? array.values : ring.take(array.values, along.moved_last());
    result.values =
        modular::multi_power(ring, rows, along.outer * along.inner, std::move(numbers.values), columns);
    if (along.inner > 1)
      result.values = ring.take(result.values, Axis(along.outer, along.inner, columns).moved_last());
    return held(std::move(result));
  });
}

Array sum(Engine& engine, const Array& encrypted, std::size_t axis, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    const Axis along(array, axis);
    Places ends(along.outer * along.inner);
    for (std::size_t i = 0; i < ends.size(); ++i) ends[i] = (i + 1) * along.length;
    Shape shape = array.shape;
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
    return group_sums(work, array, along.moved_last(), std::move(ends), along.length, std::move(shape));
  });
}

Array sum_by_bucket(Engine& engine, const Array& encrypted, std::span<const std::int64_t> buckets,
                    std::uint64_t features, std::uint64_t bucket_count, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const State& array = work.open(encrypted);
    const Axis along(array, 0);
    State result = array;
    result.shape[0] = bucket_count;
    result.shape.insert(result.shape.begin(), features);
    Places ends(result.checked_size());
    if (buckets.size() != along.length * features)
      fail(Cause::bad_input, "there must be a bucket for each row and feature");
    // Calls visit(a sum, a place that goes into it).
    const auto each_term = [&](const auto& visit) {
      for (std::size_t i = 0; i < buckets.size(); ++i) {
        if (buckets[i] < 0) continue;
        const auto bucket = static_cast<std::uint64_t>(buckets[i]);
        if (bucket >= bucket_count)
          fail(Cause::bad_input, "there are {} buckets, and row {} names {}", bucket_count, i / features,
               bucket);
        for (std::uint64_t k = 0; k < along.inner; ++k)
          visit((i % features * bucket_count + bucket) * along.inner + k, i / features * along.inner + k);
      }
    };
    each_term([&](std::uint64_t total, std::uint64_t /*place*/) { ++ends[total]; });
    Places members(std::reduce(ends.begin(), ends.end()));
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::uint64_t{0});
    each_term([&](std::uint64_t total, std::uint64_t place) { members[ends[total]++] = place; });
    // The bound goes by all the rows, so that it tells nothing of the buckets.
    return group_sums(work, array, std::move(members), std::move(ends), along.length, result.shape);
  });
}

Array rerandomise(Engine& engine, const Array& encrypted, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    State array = work.masked(work.open(encrypted));
    array.encoding = scheme::blurred(array.range(), array.encoding);
    return held(std::move(array));
  });
}

}  // namespace pqrsa::paillier
