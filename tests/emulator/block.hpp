// Runs a grid on the calling host thread, one block at a time, with a fiber for each GPU thread.
//
// A lane runs until its next warp or block operation and then yields to the next lane of its warp. A warp
// runs until its next sync_block. The order of blocks, of warps and of lanes is drawn afresh each time, from
// a seed, so a missing barrier reads poison or stale data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pqrsa::emulator {

struct KernelType {
  void (*run)(const void* kernel);
  /// Stale bytes between members could pass for an address.
  void (*clear_padding)(void* kernel);
  std::size_t bytes;
  unsigned max_threads;
  const char* mangled_name;
};

struct Grid {
  unsigned blocks = 0;
  unsigned threads = 0;
  std::size_t shared_bytes = 0;
};

/// Returns what went wrong, if anything did.
std::optional<std::string> run_grid(const KernelType& type, const void* kernel, const Grid& grid,
                                    std::uint64_t seed);

// The rest is for code that runs on a fiber.

/// The line that called an operation.
struct Site {
  const char* file;
  int line;

  static constexpr Site here(const char* caller_file = __builtin_FILE(), int caller_line = __builtin_LINE()) {
    return {caller_file, caller_line};
  }
};

struct Position {
  Grid grid;
  unsigned block = 0;
  unsigned thread = 0;
  std::byte* shared = nullptr;
  /// Changes whenever the hardware's carry flag may have.
  std::uint64_t carry_epoch = 0;
};
inline thread_local constinit Position position;

struct Copy {
  static constexpr std::size_t kBytes = 16;
  void* to;
  const void* from;
};
/// Those that the calling thread has started and not finished. It may not return while it has any.
std::vector<Copy>& pending_copies();

using LaneValues = std::array<std::uint64_t, 32>;

/// Waits for the whole warp, and returns what each lane passed. That is valid until the caller's next wait.
const LaneValues& meet_warp(std::uint64_t value, Site site);
void meet_block(Site site);
/// Ends the grid.
[[noreturn]] void fail(const char* reason, Site site);

}  // namespace pqrsa::emulator
