#include "host/python/bridge.hpp"

namespace pqrsa::python {
namespace {

using Column = std::vector<Bytes>;

// One power of this size ends sooner than anyone could press Ctrl-C, and a thread would take longer than a
// short one.
constexpr std::size_t kQuickPowerBytes = 512;
constexpr math::Text kRaw = math::Text::accept;

std::vector<Power> powers_of(Column bases, Column exponents, Column moduli) {
  std::vector<Power> powers;
  powers.reserve(bases.size());
  for (std::size_t i = 0; i < bases.size(); ++i)
    powers.push_back({std::move(bases[i]), std::move(exponents.at(i)), std::move(moduli.at(i))});
  return powers;
}

Column power_mod(const Run& run, Column bases, Column exponents, Column moduli) {
  const std::vector<Power> powers = powers_of(std::move(bases), std::move(exponents), std::move(moduli));
  if (powers.size() == 1 &&
      std::max(powers[0].exponent.size(), powers[0].modulus.size()) <= kQuickPowerBytes) {
    const nb::gil_scoped_release released;
    return run.machine->engine().power_mod(powers);
  }
  return run([&](Engine& engine, const Call& call) { return engine.power_mod(powers, call); });
}

Column gf2_power(const Run& run, Column bases, Column exponents, Column moduli) {
  const std::vector<Power> powers = powers_of(std::move(bases), std::move(exponents), std::move(moduli));
  return run([&](Engine& engine, const Call& call) { return engine.gf2_power(powers, call); });
}

std::vector<bool> are_prime(const Run& run, const Column& numbers) {
  return run([&](Engine& engine, const Call& call) { return engine.are_prime(numbers, call); });
}

Bytes primes(const Run& run, std::uint64_t bits, std::uint64_t count, const std::string& kind,
             const std::string& sampler, const std::optional<Bytes>& seed) {
  const PrimeRequest request{.bits = bits,
                             .count = count,
                             .kind = kind,
                             .sampler = sampler,
                             .format = "raw",
                             .seed = secret_of(seed)};
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    generate_primes(engine, request, out, call);
  });
}

Bytes multiply(const Run& run, const Bytes& left, const Bytes& right) {
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    math::multiply(engine, left, right, out, kRaw, call);
  });
}

Bytes product(const Run& run, const Bytes& records, std::uint64_t bits) {
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    math::product(engine, records, bits, out, kRaw, false, call);
  });
}

Bytes remainders(const Run& run, const Bytes& dividend, const Bytes& records, std::uint64_t bits) {
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    math::remainders(engine, dividend, records, bits, out, kRaw, call);
  });
}

std::pair<Bytes, Bytes> divide(const Run& run, const Bytes& dividend, const Bytes& divisor) {
  std::pair<Bytes, Bytes> results;
  run.perform([&](Engine& engine, const Call& call) {
    math::divide(engine, dividend, divisor, results.first, results.second, kRaw, call);
  });
  return results;
}

}  // namespace

void bind_numbers(nb::class_<Run>& run) {
  run.def("power_mod", power_mod)
      .def("gf2_power", gf2_power)
      .def("are_prime", are_prime)
      .def("primes", primes)
      .def("multiply", multiply)
      .def("product", product)
      .def("remainders", remainders)
      .def("divide", divide);
}

}  // namespace pqrsa::python
