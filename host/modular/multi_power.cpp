#include "host/modular/multi_power.hpp"

#include <sodium/randombytes.h>

#include <algorithm>
#include <numeric>

#include "host/bigint/residues.hpp"

namespace pqrsa::modular {
namespace {

constexpr unsigned kMaxGroupBases = 6;
static_assert(1U << kMaxGroupBases == kernels::TableProducts::kMaxEntries);
// Reading this many entries takes about as long as a multiplication.
constexpr double kReadsPerProduct = 200;
// The tables of so many groups stay in a second-level cache, and their shared squarings cost little.
constexpr std::uint64_t kMaxSegmentGroups = 16;
// A kernel cannot be stopped within one product, so that has about this many steps at most.
constexpr std::uint64_t kMaxSteps = 2048;
// The tables and the choices that exist at once take about this much, for each number that the device takes
// at once.
constexpr std::uint64_t kSlabBytes = 1 << 17;
constexpr std::uint64_t kLeastSlabBytes = 8 << 20;

/// `places` names the bases of each group in turn. Entry s of group g, at g 2^size + s, is the product of the
/// bases whose bits are set in s.
Vector subset_tables(const VectorRing& ring, const Vector& bases, const Places& places, unsigned size) {
  const std::uint64_t groups = places.size() / size;
  const std::uint64_t entries = std::uint64_t{1} << size;
  // They are made in another order, with entry s of all groups together. The empty subset is left out.
  const Vector made = ring.allocate((entries - 1) * groups);
  const auto at = [&](std::uint64_t subset, std::uint64_t group) {
    return subset == 0 ? made.count : (subset - 1) * groups + group;
  };
  for (unsigned bit = 0; bit < size; ++bit) {
    const std::uint64_t alone = std::uint64_t{1} << bit;
    Places starts;
    for (std::uint64_t group = 0; group < groups; ++group) starts.push_back(places[group * size + bit]);
    ring.fill(made, at(alone, 0), groups, bases, {1, starts});
    starts.clear();
    for (std::uint64_t i = groups; i < alone * groups; ++i)
      starts.insert(starts.end(), {at(i / groups, i % groups), at(alone, i % groups)});
    ring.fill(made, at(alone + 1, 0), starts.size() / 2, made, {2, starts});
  }
  Places order(entries * groups);
  for (std::uint64_t i = 0; i < order.size(); ++i) order[i] = at(i % entries, i / entries);
  return ring.take(made, order);
}

/// Products of runs of that length.
Vector run_products(const VectorRing& ring, const Vector& vector, Places members, std::uint64_t length) {
  Places ends(members.size() / length);
  for (std::uint64_t i = 0; i < ends.size(); ++i) ends[i] = (i + 1) * length;
  return ring.group_products(vector, std::move(members), std::move(ends));
}

/// The bases in a group that make the least work, when each group's table is read so many times.
unsigned group_size(std::uint64_t terms, std::uint64_t reads) {
  const auto work = [&](unsigned size) {
    const auto entries = static_cast<double>(1U << size);
    return static_cast<double>(ceil_div(terms, size)) *
           (entries + static_cast<double>(reads) * (1 + entries / kReadsPerProduct));
  };
  unsigned best = 1;
  for (unsigned size = 2; size <= kMaxGroupBases; ++size) best = work(size) < work(best) ? size : best;
  return best;
}

/// A row's terms are cut into segments of a few groups. Each segment of each row gives a part of every
/// column.
class Straus {
 public:
  /// No exponent is negative, and `passes` bits hold each.
  Straus(const VectorRing& ring, std::uint64_t rows, const Numbers& exponents, std::uint64_t columns,
         std::uint64_t passes)
      : ring_(ring),
        exponents_(exponents),
        rows_(rows),
        columns_(columns),
        terms_(exponents.size() / columns),
        passes_(passes),
        size_(group_size(terms_, columns * passes)),
        at_once_(ring.backend().montgomery().full_batch(bigint::bit_length(ring.modulus()))) {
    const std::uint64_t groups = ceil_div(terms_, size_);
    const std::uint64_t most =
        std::min({kMaxSegmentGroups, kMaxSteps / passes, groups * rows * columns / at_once_});
    segments_ = ceil_div(groups, std::max<std::uint64_t>(most, 1));
    groups_ = ceil_div(groups, segments_);
  }

  /// place(row, term) is where that base is.
  Vector run(const Vector& bases,
             const std::function<std::uint64_t(std::uint64_t, std::uint64_t)>& place) const {
    const std::uint64_t entries = std::uint64_t{1} << size_;
    const std::uint64_t segment_bytes =
        groups_ * (entries * bigint::byte_length(ring_.modulus()) + columns_ * (passes_ + kLimbBytes));
    const jobs::Parts slabs{rows_ * segments_,
                            ceil_div(std::max(kSlabBytes * at_once_, kLeastSlabBytes), segment_bytes)};
    Vector parts = ring_.allocate(slabs.total * columns_);
    for (std::uint64_t slab = 0; slab < slabs.count(); ++slab) {
      Places places;
      Places starts;
      storage::SecretLimbs choices;
      for (std::uint64_t i = 0; i < slabs.length(slab); ++i) {
        const std::uint64_t row = (slabs.first(slab) + i) / segments_;
        const std::uint64_t first_term = (slabs.first(slab) + i) % segments_ * groups_ * size_;
        for (std::uint64_t term = first_term; term < first_term + groups_ * size_; ++term)
          places.push_back(term < terms_ ? place(row, term) : bases.count);
        for (std::uint64_t column = 0; column < columns_; ++column) {
          for (std::uint64_t group = 0; group < groups_; ++group)
            starts.push_back((i * groups_ + group) * entries);
          append_choices(choices, first_term, column);
        }
      }
      ring_.fill(parts, slabs.first(slab) * columns_, slabs.length(slab) * columns_,
                 subset_tables(ring_, bases, places, size_),
                 {groups_, starts, static_cast<unsigned>(entries), choices, passes_});
    }
    if (segments_ == 1) return parts;
    Places members;
    for (std::uint64_t result = 0; result < rows_ * columns_; ++result) {
      for (std::uint64_t segment = 0; segment < segments_; ++segment)
        members.push_back((result / columns_ * segments_ + segment) * columns_ + result % columns_);
    }
    return run_products(ring_, parts, std::move(members), segments_);
  }

 private:
  void append_choices(storage::SecretLimbs& choices, std::uint64_t first_term, std::uint64_t column) const {
    const std::uint64_t limbs = limbs_for_bytes(passes_ * groups_);
    choices.resize(choices.size() + limbs);
    const storage::Bytes bytes = storage::writable_bytes_of(std::span(choices).last(limbs));
    for (std::uint64_t i = 0; i < groups_ * size_ && first_term + i < terms_; ++i) {
      const mpz_srcptr exponent = exponents_[(first_term + i) * columns_ + column].get_mpz_t();
      const std::uint64_t group = i / size_;
      const std::uint64_t member = i % size_;
      for (std::uint64_t bit = 0; bit < passes_; ++bit) {
        const Limb limb = mpz_getlimbn(exponent, static_cast<mp_size_t>(bit / kLimbBits));
        bytes[(passes_ - 1 - bit) * groups_ + group] |= (limb >> bit % kLimbBits & 1) << member;
      }
    }
  }

  const VectorRing& ring_;
  const Numbers& exponents_;
  std::uint64_t rows_;
  std::uint64_t columns_;
  std::uint64_t terms_;
  std::uint64_t passes_;
  unsigned size_;
  std::uint64_t at_once_;
  std::uint64_t segments_ = 0;
  std::uint64_t groups_ = 0;  ///< In each segment.
};

}  // namespace

Vector multi_power(const VectorRing& ring, Vector bases, std::uint64_t rows, Numbers exponents,
                   std::uint64_t columns) {
  if (rows * columns == 0) return ring.allocate(0);
  const std::uint64_t terms = bases.count / rows;
  mpz_class all_bits = 0;
  bool any_negative = false;
  for (const mpz_class& exponent : exponents) {
    all_bits |= abs(exponent);
    any_negative |= exponent < 0;
  }
  // Low bits that no exponent has cost one power at the end, and no pass.
  const std::uint64_t zeros = all_bits == 0 ? 0 : mpz_scan1(all_bits.get_mpz_t(), 0);
  std::uint64_t passes = std::max<std::uint64_t>(bigint::bit_length(all_bits) - zeros, 1);
  for (mpz_class& exponent : exponents) exponent >>= zeros;
  if (any_negative) {
    // An offset makes every exponent positive. One more term, the inverse of the row's product, takes it off.
    const mpz_class offset = mpz_class(1) << passes++;
    for (mpz_class& exponent : exponents) exponent += offset;
    exponents.resize(exponents.size() + columns, offset);
    Places members(bases.count);
    std::iota(members.begin(), members.end(), 0);
    bases = ring.joined(bases, ring.invert(run_products(ring, bases, std::move(members), terms)));
  }
  const Vector products =
      Straus(ring, rows, exponents, columns, passes).run(bases, [&](std::uint64_t row, std::uint64_t term) {
        return term < terms ? row * terms + term : rows * terms + row;
      });
  return zeros == 0 ? products : ring.power(products, Numbers{mpz_class(1) << zeros});
}

FixedBase::FixedBase(const VectorRing& ring, const mpz_class& base, std::uint64_t exponent_bits) {
  Places places(round_up(exponent_bits, kMaxGroupBases));
  std::iota(places.begin(), places.end(), 0);
  mpz_class square = base;
  const Vector squares = ring.upload(places.size(), [&](std::uint64_t /*next*/) {
    return std::exchange(square, mpz_class(square * square % ring.modulus()));
  });
  table_ = subset_tables(ring, squares, places, kMaxGroupBases);
}

Vector FixedBase::random_powers(const VectorRing& ring, std::uint64_t count) const {
  constexpr unsigned kEntries = 1U << kMaxGroupBases;
  constexpr std::uint64_t kBlock = 1 << 16;
  Places starts(table_.count / kEntries);
  for (std::uint64_t group = 0; group < starts.size(); ++group) starts[group] = group * kEntries;
  Vector powers = ring.allocate(count);
  for (std::uint64_t first = 0; first < count; first += kBlock) {
    const std::uint64_t some = std::min(kBlock, count - first);
    storage::SecretLimbs choices(some * limbs_for_bytes(starts.size()));
    randombytes_buf(choices.data(), choices.size() * kLimbBytes);
    for (std::uint8_t& choice : storage::writable_bytes_of(choices)) choice %= kEntries;
    ring.fill(powers, first, some, table_, {starts.size(), starts, kEntries, choices});
  }
  return powers;
}

}  // namespace pqrsa::modular
