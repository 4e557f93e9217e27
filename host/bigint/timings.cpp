#include "host/bigint/timings.hpp"

#include <gmpxx.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "host/storage/error.hpp"

namespace pqrsa::bigint {
namespace {

constexpr std::string_view kFirstLine = "pqrsa timings 1";
constexpr int kRuns = 3;
// A longer file is mostly the figures of builds that are gone, and is started again.
constexpr std::uintmax_t kMaxFileBytes = 1 << 18;

using Figures = std::map<std::string, double>;

// The figures describe the hardware, so all the jobs of a process share them.
Figures shared_figures;
std::mutex mutex;
void lock_figures() { mutex.lock(); }
void unlock_figures() { mutex.unlock(); }
// A forked child must not find the mutex held by a thread that it does not have.
[[maybe_unused]] const int kForkGuard = pthread_atfork(lock_figures, unlock_figures, unlock_figures);

/// Builds of one version differ in their compilers and options, so the program's file tells them apart.
std::string build_name() {
  std::error_code ignored;
  const storage::Path program = "/proc/self/exe";
  return fmt::format("{} {} {}", PQRSA_VERSION, file_size(program, ignored),
                     last_write_time(program, ignored).time_since_epoch().count());
}

std::optional<storage::Path> cache_path() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache != nullptr && *cache == '/') return storage::Path(cache) / "pqrsa/timings";
  if (home != nullptr && *home == '/') return storage::Path(home) / ".cache/pqrsa/timings";
  return std::nullopt;
}

/// After the first line, each is a figure, a space and its key. What cannot be read is measured again.
void load(const storage::Path& path, Figures& figures) {
  std::error_code ignored;
  if (file_size(path, ignored) > kMaxFileBytes) return;
  std::ifstream file(path);
  std::string text;
  if (!std::getline(file, text) || text != kFirstLine) return;
  for (double figure = 0; file >> figure >> std::ws && std::getline(file, text);) {
    if (std::isnormal(figure) && figure > 0) figures.emplace(text, figure);
  }
}

void save(const storage::Path& path, const Figures& figures) try {
  std::string text = fmt::format("{}\n", kFirstLine);
  for (const auto& [key, figure] : figures) text += fmt::format("{:.4g} {}\n", figure, key);
  create_directories(path.parent_path());
  storage::OutputFile file(path, storage::Access::owner, storage::Existing::replace);
  file.write(storage::bytes_of(text));
  file.commit();
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  // Compute nodes may have no writable home.
}

}  // namespace

double time_on(kernels::Backend& backend, const std::function<void()>& work) {
  double least = HUGE_VAL;
  for (int run = 0; run < kRuns; ++run) {
    backend.synchronize();
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t processor_start = std::clock();
    work();
    backend.synchronize();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    // Processor time includes the process's other jobs, and elapsed time other processes, so both are bounds.
    least = std::min(least, elapsed.count() * backend.info().threads);
    if (backend.info().memory_bytes == 0)
      least = std::min(least, static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC);
  }
  return std::max(least, 1e-6);
}

double remembered(Job& job, std::string_view what, const std::function<double(Job&)>& measure) {
  const kernels::DeviceInfo& device = job.backend().info();
  const std::string key =
      fmt::format("{}; {}; {}; driver {}; {} threads; build {}", what, device.name, device.instructions,
                  device.driver.empty() ? "none" : device.driver, device.threads, build_name());
  const std::optional<storage::Path> path = cache_path();
  std::unique_lock lock(mutex);
  if (path && !shared_figures.contains(key)) load(*path, shared_figures);
  if (shared_figures.contains(key)) return shared_figures[key];
  lock.unlock();
  Job alone = job.alone();
  const double figure = measure(alone);
  if (figure == 0) return 0;
  lock.lock();
  shared_figures[key] = figure;
  const Figures all = shared_figures;
  lock.unlock();
  if (path) save(*path, all);
  return figure;
}

kernels::Batch arbitrary_numbers(jobs::Task& task, std::uint64_t count, std::uint64_t width) {
  // Like a prime, the number has no small factor, which would send it down some kernels' slow path.
  constexpr Limb kLargestPrimeLimb = -Limb{59};
  mpz_class number;
  mpz_ui_pow_ui(number.get_mpz_t(), kLargestPrimeLimb, width);
  const kernels::Batch numbers = task.scratch(count, width);
  task.backend().upload(numbers[0], {mpz_limbs_read(number.get_mpz_t()), width});
  task.backend().copy(numbers.slice(1, count - 1), {numbers.address, count - 1, width, 0});
  return numbers;
}

}  // namespace pqrsa::bigint
