#include "host/audit/moduli.hpp"

#include <algorithm>
#include <bit>

#include "host/jobs/executor.hpp"

namespace pqrsa::audit {
namespace {

constexpr std::uint64_t kBlockLimbs = 1 << 16;

/// The numbers at the front of a list that the root moves at once.
Extent first_block(const List& list) {
  const Extent& group = list.groups.front();
  return group.slice(0, std::min(group.count, ceil_div(kBlockLimbs, group.width)));
}

void drop_block(Job& job, List& list) {
  const Extent block = first_block(list);
  job.advance(block.count * block.width * kLimbBytes / jobs::kPassesPerProduct);
  list = list.slice(block.count, list.count() - block.count);
}

}  // namespace

std::uint64_t padded_width(std::uint64_t limbs) {
  const std::uint64_t power = std::bit_ceil(limbs);
  return limbs <= power / 4 * 3 ? power / 4 * 3 : power;
}

List List::create(Job& job, const Census& census) {
  List list;
  for (const auto& [width, count] : census) list.groups.push_back(job.create("moduli", count, width));
  return list;
}

Census List::census() const {
  Census census;
  for (const Extent& group : groups) census[group.width] = group.count;
  return census;
}

std::uint64_t List::count() const {
  std::uint64_t total = 0;
  for (const Extent& group : groups) total += group.count;
  return total;
}

std::uint64_t List::limbs() const {
  std::uint64_t total = 0;
  for (const Extent& group : groups) total += group.count * group.width;
  return total;
}

List List::slice(std::uint64_t first, std::uint64_t numbers) const {
  List part;
  for (const Extent& group : groups) {
    const std::uint64_t skipped = std::min(first, group.count);
    const std::uint64_t taken = std::min(numbers, group.count - skipped);
    if (taken != 0) part.groups.push_back(group.slice(skipped, taken));
    first -= skipped;
    numbers -= taken;
  }
  return part;
}

mpz_class Reader::next() {
  if (taken_limbs_ == block_.size()) {
    block_ = job_.fetch(first_block(rest_));
    width_ = rest_.groups.front().width;
    taken_limbs_ = 0;
    drop_block(job_, rest_);
  }
  mpz_class number;
  mpz_import(number.get_mpz_t(), width_, -1, kLimbBytes, 0, 0, &block_[taken_limbs_]);
  taken_limbs_ += width_;
  return number;
}

void Writer::add(const mpz_class& number) {
  const Extent place = first_block(rest_);
  if (mpz_size(number.get_mpz_t()) > place.width)
    fail(Cause::machine, "a list of moduli changed as it was read");
  block_.resize(block_.size() + place.width);
  mpz_export(&block_[block_.size() - place.width], nullptr, -1, kLimbBytes, 0, 0, number.get_mpz_t());
  if (block_.size() < place.count * place.width) return;
  job_.put(place, block_);
  block_.clear();
  drop_block(job_, rest_);
}

void for_each_row(Job& job, const List& moduli, const std::vector<List>& values,
                  const std::function<void(const mpz_class&, const std::vector<mpz_class>&)>& visit) {
  Reader reader(job, moduli);
  std::vector<Reader> readers;
  readers.reserve(values.size());
  for (const List& list : values) readers.emplace_back(job, list);
  std::vector<mpz_class> row(values.size());
  for (std::uint64_t left = moduli.count(); left > 0; --left) {
    std::ranges::transform(readers, row.begin(), &Reader::next);
    visit(reader.next(), row);
  }
}

List select(Job& job, const List& moduli, const std::vector<List>& values, const Filter& wanted) {
  const auto each_wanted = [&](const std::function<void(const mpz_class&)>& visit) {
    for_each_row(job, moduli, values, [&](const mpz_class& modulus, const std::vector<mpz_class>& row) {
      if (wanted(modulus, row)) visit(modulus);
    });
  };
  const storage::SecretLimbs counts = job.on_root([&] {
    Census found;
    job.serial_pass([&] {
      each_wanted([&](const mpz_class& modulus) { ++found[padded_width(mpz_size(modulus.get_mpz_t()))]; });
    });
    storage::SecretLimbs words;
    for (const auto& [width, count] : found) words.insert(words.end(), {width, count});
    return words;
  });
  Census census;
  for (std::size_t i = 0; i < counts.size(); i += 2) census[counts[i]] = counts[i + 1];
  if (census == moduli.census()) return moduli;
  if (census.empty()) return {};
  List chosen = List::create(job, census);
  job.serial_pass([&] {
    Writer writer(job, chosen);
    each_wanted([&](const mpz_class& modulus) { writer.add(modulus); });
  });
  return chosen;
}

}  // namespace pqrsa::audit
