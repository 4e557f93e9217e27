// Exponentiation in an ExactRing or an FftRing. Every lane runs the same steps, whatever its exponent.
#if defined(PQRSA_MONTGOMERY_LADDER) == defined(HWY_TARGET_TOGGLE)
#ifdef PQRSA_MONTGOMERY_LADDER
#undef PQRSA_MONTGOMERY_LADDER
#else
#define PQRSA_MONTGOMERY_LADDER
#endif

#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/montgomery/lanes-inl.hpp"
#include "kernels/exponentiator.hpp"

HWY_BEFORE_NAMESPACE();
namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE {

/// The longest numbers take about a tenth of a second for so many bits of an exponent.
inline constexpr std::uint64_t kBitsPerCheck = 1024;

/// Sets `out` to 2^(n-1), for the n below 2^bits whose limbs are given.
template <class Ring>
void fermat_ladder(Ring& ring, Word* out, const Word* limbs, std::uint64_t bits) {
  copy(out, ring.one(), ring.size());
  for (std::uint64_t bit = bits - 1; bit > 0; --bit) {
    if (bit % kBitsPerCheck == 0) check_interruption();
    ring.square(out, hn::ShiftRightSame(limbs[bit / kLimbBits], static_cast<int>(bit % kLimbBits)) & word(1));
  }
  ring.square(out, word(0));
}

/// Copies entry `choice` to `out`, and reads them all. Here the lanes hold neighbouring limbs of one number.
inline void choose_entry(Span out, ConstBatch entries, Limb choice) {
  Word masks[TableProducts::kMaxEntries];
  for (std::size_t entry = 0; entry < entries.count; ++entry)
    masks[entry] = mask_if_zero(word(choice ^ entry));
  const auto choose_limbs = [&](auto words, std::size_t first) HWY_ATTR {
    constexpr std::size_t kWords = decltype(words)::value;
    Word kept[kWords];
    PQRSA_UNROLL
    for (std::size_t k = 0; k < kWords; ++k) kept[k] = word(0);
    for (std::size_t entry = 0; entry < entries.count; ++entry) {
      const Word mask = pinned(masks[entry]);
      PQRSA_UNROLL
      for (std::size_t k = 0; k < kWords; ++k)
        kept[k] |= hn::LoadU(WordTag(), entries[entry].address + first + k * kLanes) & mask;
    }
    PQRSA_UNROLL
    for (std::size_t k = 0; k < kWords; ++k) hn::StoreU(kept[k], WordTag(), out.address + first + k * kLanes);
    return first + kWords * kLanes;
  };
  constexpr std::integral_constant<std::size_t, 8> kMany;
  std::size_t first = 0;
  while (first + kMany * kLanes <= out.size) first = choose_limbs(kMany, first);
  while (first < out.size) first = choose_limbs(std::integral_constant<std::size_t, 1>(), first);
}

/// Fixed windows, from the top. Each reads the whole table of small powers and keeps one entry by a mask.
/// That is bound by the cache, so entries are packed, and interleaved for one sequential read: the first
/// kWordsPerRead Words of every entry, then the next of every entry, and so on.
template <class Ring>
class WindowLadder {
 public:
  WindowLadder(Ring& ring, Arena& arena)
      : ring_(ring),
        entry_size_(round_up(ring.packed_size(), kWordsPerRead)),
        table_(arena.take(entry_size_ << kMaxWindowBits)),
        masks_(arena.take(1U << kMaxWindowBits)),
        entry_(arena.take(entry_size_)),
        factor_(arena.take(ring.size())) {}

  /// Raises the element `value` to the group's exponents.
  void raise(Word* value, ConstBatch exponents, Group group) {
    const std::uint64_t exponent_bits = exponents.width * kLimbBits;
    const int window_bits = cheapest_window(exponent_bits);
    const std::size_t entries = 1U << window_bits;
    fill_table(value, entries);
    std::uint64_t position = (exponent_bits - 1) / window_bits * window_bits;
    read_table(value, window_at(exponents, group, position, window_bits), entries);
    while (position > 0) {
      if (position % kBitsPerCheck < static_cast<std::uint64_t>(window_bits)) check_interruption();
      position -= window_bits;
      read_table(factor_, window_at(exponents, group, position, window_bits), entries);
      for (int step = 0; step < window_bits; ++step) ring_.square(value, word(0));
      ring_.multiply(value, value, factor_);
    }
  }

 private:
  /// A sixth bit would save 3% of the products, and double a table that fills the cache already.
  static constexpr int kMaxWindowBits = 5;
  static constexpr std::size_t kWordsPerRead = 6;

  [[nodiscard]] int cheapest_window(std::uint64_t exponent_bits) const {
    const auto reads = [&](int bits) {
      const std::uint64_t entries = 1U << bits;
      return entries * ring_.reads_per_product() +
             exponent_bits / bits * (ring_.reads_per_product() + entries);
    };
    int best = 1;
    while (best < kMaxWindowBits && reads(best + 1) < reads(best)) ++best;
    return best;
  }

  static Word window_at(ConstBatch exponents, Group group, std::uint64_t position, int window_bits) {
    const std::uint64_t limb = position / kLimbBits;
    const int below = static_cast<int>(position % kLimbBits);
    const int left = static_cast<int>(kLimbBits) - below;
    Word window = hn::ShiftRightSame(gather_limb(exponents, group, limb), below);
    if (left < window_bits && limb + 1 < exponents.width) {
      window |= hn::ShiftLeftSame(gather_limb(exponents, group, limb + 1), left);
    }
    return window & low_bits(window_bits);
  }

  void fill_table(const Word* base, std::size_t entries) {
    for (std::size_t power = 0; power < entries; ++power) {
      if (power < 2) {
        copy(factor_, power == 0 ? ring_.one() : base, ring_.size());
      } else {
        ring_.multiply(factor_, factor_, base);
      }
      ring_.pack(entry_, factor_);
      for (std::size_t j = 0; j < entry_size_; j += kWordsPerRead) {
        copy(table_ + j * entries + power * kWordsPerRead, entry_ + j, kWordsPerRead);
      }
    }
  }

  void read_table(Word* out, Word window, std::size_t entries) {
    for (std::size_t power = 0; power < entries; ++power) masks_[power] = mask_if_zero(window ^ word(power));
    const Word* source = table_;
    for (std::size_t j = 0; j < entry_size_; j += kWordsPerRead) {
      Word kept[kWordsPerRead];
      PQRSA_UNROLL
      for (std::size_t k = 0; k < kWordsPerRead; ++k) kept[k] = word(0);
      for (std::size_t power = 0; power < entries; ++power, source += kWordsPerRead) {
        const Word mask = pinned(masks_[power]);
        PQRSA_UNROLL
        for (std::size_t k = 0; k < kWordsPerRead; ++k) kept[k] |= source[k] & mask;
      }
      PQRSA_UNROLL
      for (std::size_t k = 0; k < kWordsPerRead; ++k) entry_[j + k] = kept[k];
    }
    ring_.unpack(out, entry_);
  }

  Ring& ring_;
  std::size_t entry_size_;
  Word* table_;
  Word* masks_;
  Word* entry_;
  Word* factor_;
};

}  // namespace pqrsa::kernels::cpu::montgomery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
