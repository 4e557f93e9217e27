// The Machine of kernels/rns/ladder.hpp for one number.
//
// The accumulator, each slot and each kind of constant is an array with a word for each channel of W and then
// of V. A vector holds two neighbouring words in each 64-bit lane, and works on the even and the odd ones in
// turn. A conversion reads its whole matrix for one number, so its speed is that of the cache which holds it.
#include "kernels/cpu/rns/lone.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/cpu/rns/matrix.hpp"
#include "kernels/cpu/rns/team.hpp"
#include "kernels/exponentiator.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rns/lone.cpp"
#include <hwy/foreach_target.h>  // Before every other Highway header.

#include "kernels/cpu/rns/channel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::residues::HWY_NAMESPACE {
namespace {

using rns::kV;
using rns::kW;
using rns::Side;
using rns::Word;

constexpr unsigned kVectorWords = sizeof(Vector) / sizeof(Word);
constexpr unsigned kStripVectors = kLoneColumns / kVectorWords;
// No base has channels of fewer than 27 bits.
constexpr std::size_t kMostDigits = kMaxModulusBits / 26;

enum Array : unsigned { kModuli, kInverses, kRadices, kAccumulator, kSlots };

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vector get(const Word* words) { return hn::Set(kLanes, words[0] | Limb{words[1]} << 32); }
HWY_INLINE void put(Word* words, Vector vector) {
  words[0] = static_cast<Word>(hn::GetLane(vector));
  words[1] = static_cast<Word>(hn::GetLane(vector) >> 32);
}
#else
HWY_INLINE Vector get(const Word* words) { return hn::BitCast(kLanes, hn::LoadU(kHalves, words)); }
HWY_INLINE void put(Word* words, Vector vector) { hn::StoreU(hn::BitCast(kHalves, vector), kHalves, words); }
#endif

/// The even words or the odd ones, a lane for each.
HWY_INLINE Vector half(const Word* words, unsigned odd) {
  return odd != 0 ? hn::ShiftRight<32>(get(words)) : hn::And(get(words), hn::Set(kLanes, 0xFFFFFFFF));
}

/// Gives a sum of the even columns and one of the odd for each vector of a row.
HWY_NOINLINE void multiply_strip(Vector* out, const Word* row, std::span<const Word> digits) {
  Vector sums[2 * kStripVectors];
#pragma GCC unroll 32
  for (Vector& sum : sums) sum = hn::Zero(kLanes);
  for (const Word word : digits) {
    const Vector digit = factor(word);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kStripVectors; ++i, row += kVectorWords) {
      Vector entries = get(row);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
      asm("" : "+v"(entries.raw));  // Or GCC loads them twice.
#endif
      sums[2 * i] = hn::Add(sums[2 * i], product(entries, digit));
      sums[2 * i + 1] = hn::Add(sums[2 * i + 1], product(hn::ShiftRight<32>(entries), digit));
    }
  }
#pragma GCC unroll 32
  for (unsigned i = 0; i < 2 * kStripVectors; ++i) out[i] = sums[i];
}

class LoneMachine {
 public:
  static constexpr unsigned kWindowBits = kLoneWindowBits;

  LoneMachine(const Lone& lone, Team& team)
      : lone_(lone),
        team_(team),
        shape_(lone.tables.shape),
        side_words_(round_up(shape_.channels, kLoneColumns)) {
    std::fill_n(array(kModuli), 2 * side_words_ * kSlots, 0);
    fill(kModuli, [](const rns::Channel& channel) { return channel.modulus; });
    fill(kInverses, [](const rns::Channel& channel) { return channel.inverse; });
    fill(kRadices, [](const rns::Channel& channel) { return channel.radix; });
  }

  [[nodiscard]] Batch scratch() const {
    const std::uint64_t width = rns::scratch_limbs(shape_);
    return {lone_.memory + (kSlots + rns::power_slots(kWindowBits)) * side_words_, 1, width, width};
  }

  /// Channel::residue, for many channels at once.
  void load(ConstBatch numbers) {
    std::fill_n(array(kAccumulator), 2 * side_words_, 0);
    for (unsigned index = 0; index < 2 * shape_.limbs; ++index) {
      const Vector word = hn::Set(kLanes, rns::word_at(numbers[0], index));
      update_all([&](const Channel& channel, Vector sum, std::uint64_t, unsigned)
                     HWY_ATTR { return channel.reduce(hn::Add(sum, word)); });
    }
    for (const Side side : {kW, kV}) {
      Word* const words = array(kAccumulator) + side * side_words_;
      for (unsigned i = 0; i < shape_.channels; ++i) {
        const rns::Channel& channel = lone_.tables.channels[side][i];
        words[i] = channel.multiply(words[i], channel.load_scale);
      }
    }
  }

  void save(unsigned slot) { std::copy_n(array(kAccumulator), 2 * side_words_, array(kSlots + slot)); }

  void add(unsigned slot) {
    update_all([&](const Channel& channel, Vector x, std::uint64_t at, unsigned odd)
                   HWY_ATTR { return channel.add(x, half(array(kSlots + slot) + at, odd)); });
  }

  void run(const rns::Steps<kWindowBits>& steps) {
    const Team::Work from_w = [this](unsigned part) { convert(kW, part); };
    const Team::Work from_v = [this](unsigned part) { convert(kV, part); };
    for (std::uint64_t index = steps.count(); index-- > 0;) {
      if (steps.looks_up(index)) look_up(steps.digit(index, 0));
      const Word* const factors = array(steps.squares(index) ? kAccumulator : kSlots + steps.slot());
      const Vector doubling = hn::Set(kLanes, Limb{0} - steps.doubles(index, 0));
      update_all([&](const Channel& channel, Vector x, std::uint64_t at, unsigned odd) HWY_ATTR {
        const Vector y = half(factors + at, odd);
        return channel.multiply(x, hn::Add(y, hn::And(y, doubling)));
      });
      team_.share(from_w);
      team_.share(from_v);
    }
  }

  template <class Body>
  void each_number(const Body& body) {
    body(0, [&](unsigned channel) { return array(kAccumulator)[side_words_ + channel]; });
  }

 private:
  [[nodiscard]] Word* array(unsigned index) const {
    return reinterpret_cast<Word*>(lone_.memory) + 2 * side_words_ * index;
  }

  template <class Value>
  void fill(Array index, Value value) const {
    for (const Side side : {kW, kV})
      std::transform(lone_.tables.channels[side], lone_.tables.channels[side] + shape_.channels,
                     array(index) + side * side_words_, value);
  }

  /// Replaces each half of the accumulator's vector at that word by change(its channels, it, at, odd).
  template <class Change>
  HWY_INLINE void update(std::uint64_t at, Change change) const {
    const auto changed = [&](unsigned odd) HWY_ATTR {
      const Channel channel(half(array(kModuli) + at, odd), half(array(kInverses) + at, odd),
                            half(array(kRadices) + at, odd));
      return change(channel, half(array(kAccumulator) + at, odd), at, odd);
    };
    put(array(kAccumulator) + at, hn::Or(changed(0), hn::ShiftLeft<32>(changed(1))));
  }

  template <class Change>
  HWY_INLINE void update_all(Change change) const {
    for (std::uint64_t at = 0; at < 2 * side_words_; at += kVectorWords) update(at, change);
  }

  void look_up(Word digit) const {
    Word* const chosen = array(kSlots + rns::kFactorSlot);
    const std::uint64_t words = 2 * side_words_;
    std::fill_n(chosen, words, 0);
    for (unsigned entry = 0; entry < 1U << kWindowBits; ++entry) {
      const Vector mask = hn::Set(kLanes, rns::mask_if<Limb>(digit == entry));
      const Word* const offered = array(kSlots + rns::kTableSlot + entry);
      for (std::uint64_t at = 0; at < words; at += kVectorWords)
        put(chosen + at, hn::Or(get(chosen + at), hn::And(mask, get(offered + at))));
    }
  }

  /// The words of one base, and then the multiple of W or V to subtract, as two more.
  void fill_digits(Word* digits, Side from) const {
    const Word* const source = array(kAccumulator) + from * side_words_;
    const Word* const fractions = lone_.matrices[from];
    const unsigned bits = shape_.channel_bits;
    Limb high = from == kW ? 0 : Limb{1} << (bits - 1);
    Limb low = 0;
    std::copy_n(source, shape_.channels, digits);
    for (std::uint64_t i = 0; i < shape_.channels; ++i) {
      high += Limb{digits[i]} * fractions[kEstimateWords * i];
      low += Limb{digits[i]} * fractions[kEstimateWords * i + 1];
    }
    const Limb multiple = (high + (low >> bits)) >> bits;
    digits[shape_.channels] = static_cast<Word>(multiple % (Limb{1} << bits));
    digits[shape_.channels + 1] = static_cast<Word>(multiple >> bits);
  }

  /// One part of the strips. From W it adds q N to V, and from V it replaces W.
  void convert(Side from, unsigned part) const {
    std::array<Word, kMostDigits> digits;
    fill_digits(digits.data(), from);
    const std::uint64_t strips = side_words_ / kLoneColumns;
    for (std::uint64_t strip = strips * part / team_.parts(); strip < strips * (part + 1) / team_.parts();
         ++strip) {
      Vector sums[2 * kStripVectors];
      multiply_strip(sums, lone_.matrices[from] + strip_offset(shape_, strip * kLoneColumns),
                     std::span(digits).first(shape_.channels + kEstimateWords));
      for (std::uint64_t i = 0; i < kStripVectors; ++i) {
        update((from == kW ? side_words_ : 0) + strip * kLoneColumns + i * kVectorWords,
               [&](const Channel& channel, Vector old, std::uint64_t, unsigned odd) HWY_ATTR {
                 const Vector value = channel.reduce_sum(sums[2 * i + odd]);
                 return from == kW ? channel.add(old, value) : value;
               });
      }
    }
  }

  const Lone& lone_;
  Team& team_;
  const rns::Shape& shape_;
  std::uint64_t side_words_;
};

}  // namespace

std::uint64_t lone_limbs_simd(const rns::Shape& shape) {
  return (kSlots + rns::power_slots(kLoneWindowBits)) * round_up(shape.channels, kLoneColumns) +
         rns::scratch_limbs(shape);
}

void lone_power_simd(Team& team, const Lone& lone, Batch out, ConstBatch base, ConstBatch exponent) {
  LoneMachine machine(lone, team);
  rns::Ladder(machine, lone.tables, lone.modulus, machine.scratch()).power(out, base, exponent);
}

}  // namespace pqrsa::kernels::cpu::residues::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pqrsa::kernels::cpu::residues {

HWY_EXPORT(lone_limbs_simd);
HWY_EXPORT(lone_power_simd);

std::uint64_t lone_limbs(const rns::Shape& shape) { return HWY_DYNAMIC_DISPATCH(lone_limbs_simd)(shape); }

unsigned lone_threads(const rns::Shape& shape, unsigned threads) {
  // A core takes a few microseconds for so many words, and threads take most of one to meet.
  constexpr std::uint64_t kLeastWords = 1 << 15;
  return std::clamp<std::uint64_t>(matrix_words(shape, kLoneColumns) / kLeastWords, 1, threads);
}

void lone_power(Threads& threads, const Lone& lone, Batch out, ConstBatch base, ConstBatch exponent) {
  Team team(lone_threads(lone.tables.shape, threads.count()));
  team.run(threads, [&] { HWY_DYNAMIC_DISPATCH(lone_power_simd)(team, lone, out, base, exponent); });
}

}  // namespace pqrsa::kernels::cpu::residues
#endif
