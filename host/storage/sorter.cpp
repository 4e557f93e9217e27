#include "host/storage/sorter.hpp"

#include <algorithm>

#include "host/storage/error.hpp"

namespace pqrsa::storage {
namespace {

constexpr std::uint64_t kBlockLimbs = 1 << 15;
constexpr std::uint64_t kLeastReadLimbs = 1 << 10;

std::string_view text_at(const Limb* words) { return {reinterpret_cast<const char*>(words + 1), words[0]}; }
std::uint64_t limbs_at(const Limb* words) { return 1 + limbs_for_bytes(words[0]); }

}  // namespace

void Sorter::add(std::string_view text) {
  const std::uint64_t limbs = 1 + limbs_for_bytes(text.size());
  if (blocks_.empty() || blocks_.back().size() + limbs > blocks_.back().capacity())
    blocks_.emplace_back().reserve(std::max(limbs, kBlockLimbs));
  SecretLimbs& block = blocks_.back();
  block.resize(block.size() + limbs);
  const std::span<Limb> place = std::span(block).last(limbs);
  place[0] = text.size();
  std::ranges::copy(bytes_of(text), writable_bytes_of(place.subspan(1)).begin());
  held_.push_back(place.data());
  held_limbs_ += limbs;
  if (held_limbs_ + held_.size() >= memory_limbs_) spill();
}

void Sorter::sort() { std::ranges::sort(held_, {}, text_at); }

void Sorter::spill() {
  if (!file_) file_.emplace(directory_.create_nameless(name_, 0), random_key());
  sort();
  SealedFile::Appender run(*file_, held_limbs_, false);
  for (const Limb* words : held_) run.add({words, limbs_at(words)});
  run.finish();
  run_ends_.push_back(run.position() + std::exchange(held_limbs_, 0));
  held_ = decltype(held_)();
  blocks_.clear();
}

Sorter::Cursor Sorter::read() {
  if (!std::exchange(sorted_, true)) file_ ? spill() : sort();
  return Cursor(*this);
}

Sorter::Cursor::Cursor(const Sorter& sorter) : sorter_(sorter) {}

bool Sorter::Cursor::load(Run& run) const {
  const std::uint64_t usual_limbs =
      std::clamp(sorter_.memory_limbs_ / sorter_.run_ends_.size(), kLeastReadLimbs, kBlockLimbs);
  for (;;) {
    const std::uint64_t held = run.buffer.size() - run.start;
    const std::uint64_t needed = held == 0 ? 1 : limbs_at(&run.buffer[run.start]);
    const std::uint64_t left = run.end - run.position;
    if (held >= needed) return true;
    if (held + left == 0) return false;
    if (needed > held + left) fail(Cause::machine, "{} was altered", sorter_.file_->file().name());
    run.buffer.erase(run.buffer.begin(), run.buffer.end() - static_cast<std::ptrdiff_t>(held));
    run.start = 0;
    run.buffer.resize(std::min(std::max(needed, usual_limbs), held + left));
    const Segment more{&run.buffer[held], run.position, run.buffer.size() - held};
    sorter_.file_->read({&more, 1});
    run.position += more.limbs;
  }
}

std::optional<std::string_view> Sorter::Cursor::next() {
  if (!sorter_.file_) {
    if (taken_ == sorter_.held_.size()) return std::nullopt;
    return text_at(sorter_.held_[taken_++]);
  }
  const auto current = [](const Run& run) { return text_at(&run.buffer[run.start]); };
  const auto enter_last = [&] {
    if (!load(runs_.back())) return runs_.pop_back();
    std::ranges::push_heap(runs_, std::greater(), current);
  };
  if (taken_++ == 0) {
    std::uint64_t position = 0;
    for (const std::uint64_t end : sorter_.run_ends_) {
      runs_.push_back({std::exchange(position, end), end});
      enter_last();
    }
  } else if (!runs_.empty()) {
    runs_.back().start += limbs_at(&runs_.back().buffer[runs_.back().start]);
    enter_last();
  }
  if (runs_.empty()) return std::nullopt;
  std::ranges::pop_heap(runs_, std::greater(), current);
  return current(runs_.back());
}

}  // namespace pqrsa::storage
