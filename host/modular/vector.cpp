#include "host/modular/vector.hpp"

#include <algorithm>
#include <numeric>

#include "host/bigint/powmod.hpp"
#include "host/storage/error.hpp"
#include "kernels/cpu/interruption.hpp"

namespace pqrsa::modular {
namespace {

// So many residues are converted on the host between two chances to stop.
constexpr std::uint64_t kHostBlock = 1 << 12;
// A call of a kernel has about this many products for each number that the device takes at once, so that a
// card too can be stopped within a second.
constexpr std::uint64_t kProductsPerCall = 1 << 12;
constexpr std::uint64_t kMaxGroupTerms = 16;

Places consecutive(std::uint64_t first, std::uint64_t count) {
  Places places(count);
  std::iota(places.begin(), places.end(), first);
  return places;
}

}  // namespace

VectorRing::VectorRing(kernels::Backend& backend, mpz_class modulus, std::function<void()> check_stop)
    : backend_(backend),
      modulus_(std::move(modulus)),
      check_stop_(std::move(check_stop)),
      width_(round_up(width_of(modulus_), kernels::TableProducts::kWidthMultiple)),
      radix_((mpz_class(1) << backend.montgomery().radix_bits(width_)) % modulus_),
      modulus_memory_(on_device(limbs_of({&modulus_, 1}, width_))) {}

kernels::Buffer VectorRing::on_device(std::span<const Limb> limbs) const {
  kernels::Buffer buffer = backend_.allocate(std::max<std::size_t>(limbs.size(), 1));
  backend_.upload(buffer.span().subspan(0, limbs.size()), limbs);
  backend_.synchronize();
  return buffer;
}

kernels::Batch VectorRing::batch(const Vector& vector, std::uint64_t first, std::uint64_t count) const {
  return kernels::packed(vector.memory->span(), vector.count + 1, width_).slice(first, count);
}

Vector VectorRing::allocate(std::uint64_t count) const {
  Vector vector{std::make_shared<kernels::Buffer>(backend_.allocate((count + 1) * width_)), count};
  backend_.upload(batch(vector, count, 1)[0], limbs_of({&radix_, 1}, width_));
  backend_.synchronize();
  return vector;
}

void VectorRing::fill(const Vector& out, std::uint64_t first, std::uint64_t count, const Vector& table,
                      const Recipe& recipe) const {
  const kernels::cpu::InterruptionScope interruption(check_stop_);
  kernels::Montgomery& kernel = backend_.montgomery();
  const jobs::Parts parts{count, kernel.full_batch(width_ * kLimbBits) *
                                     ceil_div(kProductsPerCall, recipe.passes * recipe.terms + 16)};
  const kernels::Buffer workspace =
      backend_.allocate(kernel.table_workspace(std::min(count, parts.size), width_) + 1);
  const std::uint64_t start_stride = recipe.starts.size() == recipe.terms ? 0 : recipe.terms;
  const std::uint64_t choice_limbs = recipe.entries > 1 ? recipe.choice_limbs() : 0;
  for (std::uint64_t part = 0; part < parts.count(); ++part) {
    check_stop_();
    const std::uint64_t row = parts.first(part);
    const std::uint64_t rows = parts.length(part);
    const kernels::Buffer starts =
        on_device(recipe.starts.subspan(row * start_stride, std::max(rows * start_stride, recipe.terms)));
    const kernels::Buffer choices =
        on_device(recipe.choices.subspan(row * choice_limbs, rows * choice_limbs));
    kernel.table_products({.out = batch(out, first + row, rows),
                           .table = batch(table, 0, table.count + 1),
                           .modulus = modulus_memory_.span(),
                           .starts = {starts.span().address, rows, recipe.terms, start_stride},
                           .entries = recipe.entries,
                           .choices = kernels::packed(choices.span(), rows, choice_limbs),
                           .passes = recipe.passes},
                          workspace.span());
    backend_.synchronize();
  }
}

Vector VectorRing::times(const Vector& vector, std::uint64_t first, std::uint64_t count,
                         const mpz_class& factor) const {
  const Vector table = allocate(count + 1);
  backend_.copy(batch(table, 0, count), batch(vector, first, count));
  backend_.upload(batch(table, count, 1)[0], limbs_of({&factor, 1}, width_));
  Places starts(2 * count, count);
  for (std::uint64_t i = 0; i < count; ++i) starts[2 * i] = i;
  Vector out = allocate(count);
  fill(out, 0, count, table, {2, starts});
  return out;
}

Vector VectorRing::upload(std::uint64_t count, const std::function<mpz_class(std::uint64_t)>& value) const {
  const Vector plain = allocate(count);
  for (std::uint64_t first = 0; first < count; first += kHostBlock) {
    check_stop_();
    const std::uint64_t some = std::min(kHostBlock, count - first);
    storage::SecretLimbs limbs(some * width_);
    for (std::uint64_t i = 0; i < some; ++i)
      bigint::to_limbs(std::span(limbs).subspan(i * width_, width_), value(first + i));
    backend_.upload(plain.memory->span().subspan(first * width_, limbs.size()), limbs);
    backend_.synchronize();
  }
  return times(plain, 0, count, radix_ * radix_ % modulus_);
}

Numbers VectorRing::download(const Vector& vector, std::uint64_t first, std::uint64_t count) const {
  storage::SecretLimbs limbs(count * width_);
  backend_.download(limbs, times(vector, first, count, 1).memory->span().subspan(0, limbs.size()));
  return numbers_of(limbs, width_);
}

Vector VectorRing::take(const Vector& vector, std::span<const std::uint64_t> places) const {
  Vector out = allocate(places.size());
  fill(out, 0, out.count, vector, {1, places});
  return out;
}

Vector VectorRing::joined(const Vector& first, const Vector& second) const {
  Vector both = allocate(first.count + second.count);
  backend_.copy(batch(both, 0, first.count), batch(first, 0, first.count));
  backend_.copy(batch(both, first.count, second.count), batch(second, 0, second.count));
  backend_.synchronize();
  return both;
}

Vector VectorRing::multiply(const Vector& left, const Vector& right) const {
  Places starts;
  for (std::uint64_t i = 0; i < left.count; ++i) starts.insert(starts.end(), {i, left.count + i});
  Vector out = allocate(left.count);
  fill(out, 0, out.count, joined(left, right), {2, starts});
  return out;
}

/// Each round cuts the groups into short runs of one length, which is about the mean of theirs.
Vector VectorRing::group_products(Vector vector, Places members, Places ends) const {
  if (ends.empty()) return allocate(0);
  for (;;) {
    const std::uint64_t terms = std::clamp<std::uint64_t>(members.size() / ends.size(), 2, kMaxGroupTerms);
    Places starts;
    std::uint64_t member = 0;
    for (std::uint64_t& end : ends) {
      const std::uint64_t length = round_up(std::max<std::uint64_t>(end - member, 1), terms);
      for (std::uint64_t i = 0; i < length; ++i)
        starts.push_back(member < end ? members[member++] : vector.count);
      end = starts.size() / terms;
    }
    const Vector runs = allocate(ends.back());
    fill(runs, 0, runs.count, vector, {terms, starts});
    vector = runs;
    if (vector.count == ends.size()) return vector;
    members = consecutive(0, vector.count);
  }
}

Vector VectorRing::invert(const Vector& vector) const {
  if (vector.count <= 1) {
    return upload(vector.count, [&](std::uint64_t /*only*/) {
      mpz_class value = download(vector, 0, 1)[0];
      if (mpz_invert(value.get_mpz_t(), value.get_mpz_t(), modulus_.get_mpz_t()) == 0)
        fail(Cause::rejected, "a residue shares a factor with its modulus");
      return value;
    });
  }
  // If the count is odd, the last residue is paired with the 1 after it.
  const Vector pairs = allocate(ceil_div(vector.count, 2));
  const Places neighbours = consecutive(0, 2 * pairs.count);
  fill(pairs, 0, pairs.count, vector, {2, neighbours});
  const Vector table = joined(invert(pairs), vector);
  Places starts;
  for (std::uint64_t i = 0; i < vector.count; ++i)
    starts.insert(starts.end(), {i / 2, pairs.count + (i ^ 1)});
  Vector inverses = allocate(vector.count);
  fill(inverses, 0, inverses.count, table, {2, starts});
  return inverses;
}

Vector VectorRing::power(const Vector& bases, std::span<const mpz_class> exponents) const {
  const std::uint64_t count = bases.count;
  if (count == 0) return bases;
  Numbers sizes;
  storage::SecretLimbs negative;
  for (const mpz_class& exponent : exponents) {
    sizes.emplace_back(abs(exponent));
    negative.push_back(exponent < 0 ? 1 : 0);
  }
  Vector chosen = bases;
  if (std::ranges::count(negative, 1) != 0) {
    // Each base is put beside its inverse, and its exponent's sign chooses between them.
    negative.resize(count, negative[0]);
    Places side_by_side;
    Places starts;
    for (std::uint64_t i = 0; i < count; ++i) {
      side_by_side.insert(side_by_side.end(), {i, count + i});
      starts.push_back(2 * i);
    }
    chosen = allocate(count);
    fill(chosen, 0, count, take(joined(bases, invert(bases)), side_by_side), {1, starts, 2, negative});
  }

  const Vector plain = times(chosen, 0, count, 1);
  const std::uint64_t exponent_width = width_of(std::ranges::max(sizes));
  const kernels::Buffer exponent_memory = on_device(limbs_of(sizes, exponent_width));
  const kernels::ConstBatch all{exponent_memory.span().address, count, exponent_width,
                                sizes.size() == 1 ? 0 : exponent_width};
  const kernels::cpu::InterruptionScope interruption(check_stop_);
  kernels::Montgomery& kernel = backend_.montgomery();
  const jobs::Parts parts{
      count, kernel.full_batch(width_ * kLimbBits) * ceil_div(kProductsPerCall, exponent_width * kLimbBits)};
  const kernels::Buffer workspace =
      backend_.allocate(kernel.power_workspace(std::min(count, parts.size), width_));
  for (std::uint64_t part = 0; part < parts.count(); ++part) {
    check_stop_();
    const kernels::Batch some = batch(plain, parts.first(part), parts.length(part));
    kernel.power(some, some, all.slice(parts.first(part), some.count),
                 {modulus_memory_.span().address, some.count, width_, 0}, workspace.span());
    backend_.synchronize();
  }
  return times(plain, 0, count, radix_ * radix_ % modulus_);
}

}  // namespace pqrsa::modular
