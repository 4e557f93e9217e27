// The module pqrsa._native. It passes numbers as little-endian bytes, and the package around it does the
// rest.
#include "host/python/bridge.hpp"

namespace pqrsa::python {
namespace {

/// Failure(cause, message in bytes). The package makes an ordinary exception of it.
void translate(const std::exception_ptr& thrown, void* failure_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Exception& failure) {
    const nb::tuple arguments = nb::make_tuple(static_cast<int>(failure.cause()), nb::bytes(failure.what()));
    PyErr_SetObject(static_cast<PyObject*>(failure_type), arguments.ptr());
  }
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // An engine that a fork has copied is never freed.
  PyObject* const failure = PyErr_NewException("pqrsa._native.Failure", nullptr, nullptr);
  module.attr("Failure") = nb::handle(failure);
  nb::register_exception_translator(translate, failure);
  module.def("version", version);
  module.def("parse_size", parse_size);

  nb::class_<Machine>(module, "Machine")
      .def(nb::init<std::string_view, unsigned, std::uint64_t, const Target&>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("has_gpu", [](Machine& machine) { return machine.engine().device() == Device::cuda; })
      .def("take_messages", &Machine::take_messages);

  nb::class_<Run> run(module, "Run");
  run.def(
         "__init__", [](Run* place, Machine& machine) { new (place) Run{&machine}; }, nb::keep_alive<1, 2>())
      .def("use_passphrase",
           [](Run& self, const std::string& passphrase) { self.call.passphrase = passphrase; })
      .def("stop", [](Run& self) { self.stop.request_stop(); })
      .def("allow_replacing", [](Run& self) { self.call.replace = true; })
      .def("report_to",
           [](Run& self, nb::callable on_progress) { self.on_progress = std::move(on_progress); })
      .def("resume_from", [](Run& self, const Target& work) {
        self.call.resumable = true;
        self.call.work_directory = work.value_or("");
      });
  bind_numbers(run);
  bind_schemes(run);
  bind_paillier(module, run);
}

}  // namespace
}  // namespace pqrsa::python

NB_MODULE(_native, module) { pqrsa::python::bind(module); }  // NOLINT(performance-unnecessary-value-param)
