#include "kernels/cpu/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "kernels/cpu/interruption.hpp"

namespace pqrsa::kernels::cpu {
namespace {

thread_local const std::function<void()>* interruption = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(interruption, &check_)) {}

InterruptionScope::~InterruptionScope() { interruption = outer_; }

void check_interruption() {
  if (interruption != nullptr) (*interruption)();
}

// Several forks may call for_each at once, so that one computes while another waits for a disk. A thread
// computes only while it holds one of `count` permits.
struct Threads::State {
  explicit State(unsigned count) : arena(static_cast<int>(2 * count - 1), count), permits(count) {
    // TBB's limit holds for the whole process, so it is touched only to get more threads than cores.
    constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
    if (count > tbb::global_control::active_value(kLimit)) limit.emplace(kLimit, count);
  }

  class Permit {
   public:
    Permit(State& state, bool wait) : state_(state) {
      std::unique_lock lock(state.mutex);
      if (wait) state.released.wait(lock, [&] { return state.permits > 0; });
      held_ = state.permits > 0;
      if (held_) --state.permits;
    }
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit() {
      if (!held_) return;
      const std::lock_guard lock(state_.mutex);
      ++state_.permits;
      state_.released.notify_one();
    }
    explicit operator bool() const { return held_; }

   private:
    State& state_;
    bool held_ = false;
  };

  std::optional<tbb::global_control> limit;
  tbb::task_arena arena;
  std::mutex mutex;
  std::condition_variable released;
  std::atomic<unsigned> permits;
};

Threads::Threads(unsigned count) : count_(count), state_(std::make_unique<State>(count)) {}

Threads::~Threads() = default;

void Threads::for_each(std::uint64_t items, const std::function<void(std::uint64_t, unsigned)>& body) {
  const auto run = [&body, check = interruption](std::uint64_t item, unsigned slot) {
    std::optional<InterruptionScope> on_this_thread;
    if (check != nullptr && interruption != check) on_this_thread.emplace([check] { (*check)(); });
    check_interruption();
    body(item, slot);
  };
  std::uint64_t first = 0;
  {
    // Work alone for as long as no other core is free.
    const State::Permit permit(*state_, true);
    while (first < items && (state_->permits == 0 || first + 1 == items)) run(first++, 0);
  }
  if (first == items) return;

  std::atomic<std::uint64_t> next = first;
  const auto drain = [&](unsigned slot) {
    const State::Permit permit(*state_, slot == 0);
    if (!permit) return;
    for (std::uint64_t item = next++; item < items; item = next++) run(item, slot);
  };
  const auto slots = static_cast<unsigned>(std::min<std::uint64_t>(count_, items - first));
  state_->arena.execute([&] {
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(0U, slots, drain, tbb::simple_partitioner()); });
  });
}

}  // namespace pqrsa::kernels::cpu
