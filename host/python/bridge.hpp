// What the bindings share: the conversion of arguments, and the way in which a call lets Python go on.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <pqrsa/pqrsa.hpp>

/// pqrsa::Bytes are Python's bytes, and not a list of integers.
template <>
struct nanobind::detail::type_caster<pqrsa::Bytes> {
  NB_TYPE_CASTER(pqrsa::Bytes, const_name("bytes"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<bytes>(source)) return false;
    const auto data = borrow<bytes>(source);
    value.assign(data.c_str(), data.c_str() + data.size());
    return true;
  }
  static handle from_cpp(const pqrsa::Bytes& source, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyBytes_FromStringAndSize(reinterpret_cast<const char*>(source.data()), std::ssize(source));
  }
};

namespace pqrsa::python {

namespace nb = nanobind;
using Path = std::filesystem::path;

/// Data, or the name of a file.
using Source = std::variant<Bytes, Path>;
Input input_of(const Source& source);
std::vector<Input> inputs_of(const std::vector<Source>& sources);
/// A file, or nothing for bytes in memory.
using Target = std::optional<Path>;

std::optional<Secret> secret_of(const std::optional<Bytes>& seed);

/// An engine, and the messages that its calls have left.
class Machine final : private Listener {
 public:
  Machine(std::string_view backend, unsigned threads, std::uint64_t memory_bytes, const Target& scratch);

  Engine& engine() { return *engine_; }
  /// Each has its Severity.
  std::vector<std::pair<int, Bytes>> take_messages();

 private:
  void message(Severity severity, std::string_view text) override;

  std::mutex mutex_;
  std::vector<std::pair<int, Bytes>> messages_;
  std::optional<Engine> engine_;
};

/// How one call is to run.
struct Run {
  Machine* machine;
  Call call = {};
  nb::object on_progress = nb::none();
  std::stop_source stop = {};

  /// Does `work` on another thread, while this one lets go of the GIL and looks out for signals. If a
  /// signal's handler or `on_progress` raises an exception, that stops the work and is passed on.
  void perform(const std::function<void(Engine&, const Call&)>& work) const;

  template <class Work>
  auto operator()(const Work& work) const {
    std::optional<std::invoke_result_t<Work, Engine&, const Call&>> result;
    perform([&](Engine& engine, const Call& settings) { result.emplace(work(engine, settings)); });
    return *std::move(result);
  }

  /// Returns what `work` writes to its Output, which is nothing if that is a file.
  Bytes writing(const Target& target,
                const std::function<void(Engine&, const Output&, const Call&)>& work) const;
};

void bind_numbers(nb::class_<Run>& run);
void bind_schemes(nb::class_<Run>& run);
void bind_paillier(nb::module_& module, nb::class_<Run>& run);

}  // namespace pqrsa::python
