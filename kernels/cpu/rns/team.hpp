// Threads that share pieces of work of a few microseconds each, which is too short to sleep between.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "kernels/cpu/threads.hpp"

namespace pqrsa::kernels::cpu::residues {

/// Each round has a part for each thread, which so finds the same data in its cache every time. The leader
/// takes any part that its thread has not begun, and so never waits for a thread that has no core.
class Team {
 public:
  using Work = std::function<void(unsigned part)>;

  explicit Team(unsigned parts) : parts_(parts) {}

  [[nodiscard]] unsigned parts() const { return static_cast<unsigned>(parts_.size()); }

  /// Calls lead() on one of the threads, while the others wait for its rounds. It must not throw.
  void run(Threads& threads, const std::function<void()>& lead) {
    std::atomic<unsigned> arrivals = 0;
    threads.for_each(parts(), [&](std::uint64_t /*item*/, unsigned /*slot*/) {
      if (const unsigned part = arrivals++; part != 0) return help(part);
      lead();
      round_ = kEnd;
    });
  }

  /// For the leader. Returns when every part is done.
  void share(const Work& work) {
    work_ = &work;
    const std::uint64_t round = ++round_;
    for (unsigned part = 0; part < parts(); ++part) attempt(part, round);
    for (const Part& part : parts_) spin_until([&] { return part.finished == round; });
  }

 private:
  static constexpr std::uint64_t kEnd = UINT64_MAX;
  static constexpr unsigned kSpinsPerYield = 1 << 14;
  static constexpr std::size_t kCacheLineBytes = 64;

  /// The latest rounds in which it was so.
  struct alignas(kCacheLineBytes) Part {
    std::atomic<std::uint64_t> begun = 0;
    std::atomic<std::uint64_t> finished = 0;
  };

  template <class Condition>
  static void spin_until(const Condition& holds) {
    for (unsigned spins = 1; !holds(); ++spins) {
      if (spins % kSpinsPerYield == 0) std::this_thread::yield();
    }
  }

  void attempt(unsigned part, std::uint64_t round) {
    if (std::uint64_t before = round - 1; !parts_[part].begun.compare_exchange_strong(before, round)) return;
    (*work_)(part);
    parts_[part].finished = round;
  }

  void help(unsigned part) {
    for (std::uint64_t round = 0;;) {
      spin_until([&] { return round_ != round; });
      round = round_;
      if (round == kEnd) return;
      attempt(part, round);
    }
  }

  std::vector<Part> parts_;
  std::atomic<std::uint64_t> round_ = 0;
  const Work* work_ = nullptr;
};

}  // namespace pqrsa::kernels::cpu::residues
