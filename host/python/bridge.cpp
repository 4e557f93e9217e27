#include "host/python/bridge.hpp"

#include <algorithm>
#include <chrono>
#include <future>

namespace pqrsa::python {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{50};
constexpr std::size_t kMaxMessages = 1000;

}  // namespace

Input input_of(const Source& source) {
  if (const Path* path = std::get_if<Path>(&source)) return File{*path};
  return std::span<const std::uint8_t>(std::get<Bytes>(source));
}

std::vector<Input> inputs_of(const std::vector<Source>& sources) {
  std::vector<Input> inputs;
  std::ranges::transform(sources, std::back_inserter(inputs), input_of);
  return inputs;
}

std::optional<Secret> secret_of(const std::optional<Bytes>& seed) {
  if (!seed) return std::nullopt;
  Secret secret{};
  if (seed->size() != secret.size()) throw Exception(Cause::bad_input, "a seed has 32 bytes");
  std::ranges::copy(*seed, secret.begin());
  return secret;
}

Machine::Machine(std::string_view backend, unsigned threads, std::uint64_t memory_bytes,
                 const Target& scratch) {
  const Device device = backend == "cpu" ? Device::cpu : backend == "cuda" ? Device::cuda : Device::automatic;
  const nb::gil_scoped_release released;
  engine_.emplace(Options{.device = device,
                          .threads = threads,
                          .memory_bytes = memory_bytes,
                          .scratch = scratch.value_or(""),
                          .listener = this});
}

void Machine::message(Severity severity, std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (messages_.size() < kMaxMessages)
    messages_.emplace_back(static_cast<int>(severity), Bytes(text.begin(), text.end()));
}

std::vector<std::pair<int, Bytes>> Machine::take_messages() {
  const std::lock_guard lock(mutex_);
  return std::exchange(messages_, {});
}

void Run::perform(const std::function<void(Engine&, const Call&)>& work) const {
  std::mutex mutex;
  std::optional<Progress> latest;
  Call settings = call;
  settings.stop = stop.get_token();
  settings.on_progress = [&](const Progress& progress) {
    const std::lock_guard lock(mutex);
    latest = progress;
  };
  std::future<void> done = std::async(std::launch::async, [&] { work(machine->engine(), settings); });
  const auto has_ended = [&] {
    const nb::gil_scoped_release released;
    return done.wait_for(kSignalInterval) == std::future_status::ready;
  };
  const auto take_progress = [&] {
    const std::lock_guard lock(mutex);
    return std::exchange(latest, {});
  };
  try {
    while (!has_ended()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (const std::optional<Progress> progress = take_progress(); progress && !on_progress.is_none())
        on_progress(progress->stage, progress->unit, progress->done, progress->total, progress->seconds_left);
    }
  } catch (const nb::python_error&) {
    std::stop_source(stop).request_stop();
    while (!has_ended()) continue;
    throw;
  }
  done.get();
}

Bytes Run::writing(const Target& target,
                   const std::function<void(Engine&, const Output&, const Call&)>& work) const {
  Bytes bytes;
  perform([&](Engine& engine, const Call& settings) {
    work(engine, target ? Output(File{*target}) : Output(bytes), settings);
  });
  return bytes;
}

}  // namespace pqrsa::python
