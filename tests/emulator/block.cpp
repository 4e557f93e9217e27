#include "tests/emulator/block.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <utility>

#include <vector>
#include "tests/emulator/counts.hpp"

#include "tests/emulator/memory.hpp"

namespace pqrsa::emulator {
namespace {

// Boost's fiber class unwinds an abandoned stack by exception. The layer below it does not.
namespace context = boost::context::detail;

constexpr unsigned kLanes = 32;
constexpr std::size_t kStackBytes = std::size_t{128} << 10;

struct Fiber {
  context::fcontext_t suspended = nullptr;
  unsigned thread = 0;
  Fiber* next_lane = nullptr;
  std::vector<Copy> pending_copies = {};
};

class Stack {
 public:
  Stack() : stack_(Allocator(kStackBytes).allocate()) {}
  ~Stack() { Allocator(kStackBytes).deallocate(stack_); }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;

  [[nodiscard]] char* top() const { return static_cast<char*>(stack_.sp); }

 private:
  using Allocator = boost::context::protected_fixedsize_stack;
  boost::context::stack_context stack_;
};

enum class Stop { warp, block, end };

struct Meeting {
  Stop stop = Stop::end;
  Site site{};

  [[nodiscard]] bool is(const Meeting& other) const {
    return stop == other.stop && site.line == other.site.line &&
           (site.file == other.site.file || std::strcmp(site.file, other.site.file) == 0);
  }
  [[nodiscard]] std::string text() const {
    return stop == Stop::end ? "the kernel's end" : fmt::format("{}:{}", site.file, site.line);
  }
};

class Scheduler;
thread_local constinit Scheduler* scheduler = nullptr;

class Scheduler {
 public:
  Scheduler(const KernelType& type, const void* kernel, std::uint64_t seed)
      : type_(type),
        kernel_(kernel),
        random_(static_cast<std::uint32_t>(seed)),
        fibers_(position.grid.threads) {}

  std::optional<std::string> run() {
    const GuardedBytes shared(position.grid.shared_bytes);
    position.shared = shared.data();
    std::vector<unsigned> blocks(position.grid.blocks);
    std::iota(blocks.begin(), blocks.end(), 0);
    std::ranges::shuffle(blocks, random_);
    for (const unsigned block : blocks) {
      position.block = block;
      shared.poison();
      run_block();
      if (!fault_ && shared.take_overrun()) fault_ = "a write outside shared memory";
      if (fault_)
        return fmt::format("{}, in block {} of {}", *fault_, block,
                           boost::core::demangle(type_.mangled_name));
    }
    return std::nullopt;
  }

  /// Two sets of values alternate, since the first lane writes its next before the last has read this one.
  [[gnu::always_inline]] const LaneValues& meet(const Meeting& meeting, std::uint64_t value) {
    LaneValues& values = values_[arrivals_ / kLanes % 2];
    values[position.thread % kLanes] = value;
    if (arrivals_++ % kLanes == 0) {
      meeting_ = meeting;
    } else if (!meeting_.is(meeting)) [[unlikely]] {
      diverge(meeting);
    }
    const bool warp_stops = meeting.stop != Stop::warp && arrivals_ % kLanes == 0;
    switch_to(warp_stops ? host_ : *current_->next_lane);
    return values;
  }

  std::vector<Copy>& pending_copies() { return current_->pending_copies; }

  [[noreturn]] void abandon(std::string fault) {
    fault_ = std::move(fault);
    switch_to(host_);
    std::abort();
  }

 private:
  [[noreturn, gnu::noinline]] void diverge(Meeting meeting) {
    std::string fault = fmt::format("a divergent warp: thread {} is at {} and another lane at {}",
                                    position.thread, meeting.text(), meeting_.text());
    abandon(std::move(fault));
  }

  static void start(context::transfer_t from) {
    arrive(from);
    scheduler->type_.run(scheduler->kernel_);
    if (!scheduler->pending_copies().empty()) scheduler->abandon("a copy that was never finished");
    scheduler->meet({Stop::end, {"", 0}}, 0);
  }

  static void arrive(context::transfer_t from) { static_cast<Fiber*>(from.data)->suspended = from.fctx; }

  [[gnu::always_inline]] void switch_to(Fiber& next) {
    Fiber* const previous = std::exchange(current_, &next);
    position.thread = next.thread;
    ++position.carry_epoch;
    arrive(context::jump_fcontext(next.suspended, previous));
  }

  void create_fibers() {
    static thread_local std::deque<Stack> stacks;
    while (stacks.size() < fibers_.size()) stacks.emplace_back();
    for (unsigned thread = 0; thread < fibers_.size(); ++thread) {
      // Stacks whose tops had one offset in the page would all compete for a few cache sets.
      const std::size_t stagger = thread % kLanes * 384;
      char* const top = stacks[thread].top();
      fibers_[thread] = {.suspended = context::make_fcontext(top - stagger, kStackBytes - stagger, start),
                         .thread = thread};
    }
  }

  void run_warp(unsigned warp) {
    // An odd step visits every lane.
    const unsigned step = random_() % kLanes | 1;
    Fiber* const lanes = &fibers_[warp * kLanes];
    for (unsigned lane = 0; lane < kLanes; ++lane) lanes[lane].next_lane = &lanes[(lane + step) % kLanes];
    switch_to(lanes[random_() % kLanes]);
  }

  void run_block() {
    create_fibers();
    std::vector<unsigned> warps(fibers_.size() / kLanes);
    std::iota(warps.begin(), warps.end(), 0);
    do {
      std::ranges::shuffle(warps, random_);
      std::optional<Meeting> barrier;
      for (const unsigned warp : warps) {
        run_warp(warp);
        if (!fault_ && barrier && !barrier->is(meeting_)) {
          fault_ = fmt::format("a divergent barrier: warp {} is at {} and another at {}", warp,
                               meeting_.text(), barrier->text());
        }
        if (fault_) return;
        barrier = meeting_;
      }
    } while (meeting_.stop != Stop::end);
  }

  const KernelType& type_;
  const void* kernel_;
  std::minstd_rand random_;
  std::vector<Fiber> fibers_;
  Fiber host_;
  Fiber* current_ = &host_;
  unsigned arrivals_ = 0;
  Meeting meeting_;  ///< Where the first lane of the running warp waits.
  std::array<LaneValues, 2> values_{};
  std::optional<std::string> fault_;
};

}  // namespace

std::optional<std::string> run_grid(const KernelType& type, const void* kernel, const Grid& grid,
                                    std::uint64_t seed) {
  position.grid = grid;
  Scheduler running(type, kernel, seed);
  scheduler = &running;
  std::optional<std::string> fault = running.run();
  scheduler = nullptr;
  return fault;
}

namespace {
std::atomic<std::uint64_t> warp_operation_count = 0;
}  // namespace

std::uint64_t warp_operations() { return warp_operation_count; }

const LaneValues& meet_warp(std::uint64_t value, Site site) {
  if (position.thread == 0) ++warp_operation_count;
  return scheduler->meet({Stop::warp, site}, value);
}

std::vector<Copy>& pending_copies() { return scheduler->pending_copies(); }

void meet_block(Site site) { scheduler->meet({Stop::block, site}, 0); }

void fail(const char* reason, Site site) {
  scheduler->abandon(fmt::format("{} at {}:{}, in thread {}", reason, site.file, site.line, position.thread));
}

}  // namespace pqrsa::emulator
