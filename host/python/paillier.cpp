#include <nanobind/stl/array.h>

#include <algorithm>

#include "host/python/bridge.hpp"

namespace pqrsa::python {
namespace {

using namespace paillier;

/// The bytes of a NumPy array, after the width of its integers. A width of 0 stands for doubles.
using Numbers = std::pair<std::uint64_t, Bytes>;
using Bare = std::vector<std::pair<Bytes, std::int64_t>>;

template <class Item>
std::vector<Item> items_of(const Bytes& bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::copy_n(bytes.begin(), items.size() * sizeof(Item), reinterpret_cast<std::uint8_t*>(items.data()));
  return items;
}

Plain plain_of(Numbers numbers) {
  if (numbers.first == 0) return items_of<double>(numbers.second);
  return Integers{numbers.first, std::move(numbers.second)};
}

Numbers numbers_of(Plain plain) {
  if (auto* const integers = std::get_if<Integers>(&plain))
    return {integers->width, std::move(integers->bytes)};
  const std::vector<double>& reals = std::get<std::vector<double>>(plain);
  const auto* const start = reinterpret_cast<const std::uint8_t*>(reals.data());
  return {0, Bytes(start, start + reals.size() * sizeof(double))};
}

/// Defines a method of Run that calls function(engine, arguments..., call).
template <class... Arguments>
void forward(nb::class_<Run>& run, const char* name, auto function) {
  run.def(name, [function](const Run& self, const Arguments&... arguments) {
    return self([&](Engine& engine, const Call& call) { return function(engine, arguments..., call); });
  });
}

void bind_keys(nb::module_& module, nb::class_<Run>& run) {
  nb::class_<PublicKey>(module, "PublicKey")
      .def_static("from_modulus", &PublicKey::from_modulus)
      .def("n", &PublicKey::n)
      .def("id", &PublicKey::id);
  nb::class_<PrivateKey>(module, "PrivateKey")
      .def("public_key", &PrivateKey::public_key)
      .def("primes", &PrivateKey::primes);

  forward<std::uint64_t, std::uint64_t, bool, std::optional<Bytes>>(
      run, "new_key",
      [](Engine& engine, std::uint64_t bits, std::uint64_t degree, bool fixed_base,
         const std::optional<Bytes>& seed, const Call& call) {
        return PrivateKey::generate(
            engine, {.bits = bits, .degree = degree, .seed = secret_of(seed), .fixed_base = fixed_base},
            call);
      });
  forward<Bytes, Bytes>(run, "key_of_primes", PrivateKey::from_primes);
  forward<Source>(run, "read_public_key", [](Engine& engine, const Source& key, const Call& call) {
    return PublicKey::read(engine, input_of(key), call);
  });
  forward<Source>(run, "read_private_key", [](Engine& engine, const Source& key, const Call& call) {
    return PrivateKey::read(engine, input_of(key), call);
  });
  run.def("write_public_key", [](const Run& self, const PublicKey& key, const Target& target) {
    return self.writing(
        target, [&](Engine& engine, const Output& out, const Call& call) { key.write(engine, out, call); });
  });
  run.def("write_private_key",
          [](const Run& self, const PrivateKey& key, const std::string& passphrase, const Target& target) {
            return self.writing(target, [&](Engine& engine, const Output& out, const Call& call) {
              key.write(engine, out, passphrase, call);
            });
          });
}

void bind_arithmetic(nb::module_& module, nb::class_<Run>& run) {
  nb::class_<Operand>(module, "Operand")
      .def("__init__", [](Operand* place, Numbers numbers, std::optional<std::int64_t> exponent,
                          std::string most, bool is_scalar) {
        new (place) Operand{plain_of(std::move(numbers)), {exponent, std::move(most)}, is_scalar};
      });
  forward<PublicKey, Operand, Shape, std::optional<std::uint64_t>>(
      run, "encrypt",
      [](Engine& engine, const PublicKey& key, const Operand& plain, const Shape& shape,
         std::optional<std::uint64_t> headroom, const Call& call) {
        return encrypt(engine, key, plain.numbers, shape, plain.precision, headroom, call);
      });
  forward<PrivateKey, Array>(run, "decrypt",
                             [](Engine& engine, const PrivateKey& key, const Array& array, const Call& call) {
                               return numbers_of(decrypt(engine, key, array, call));
                             });
  forward<Array, Bytes, Shape>(
      run, "take",
      [](Engine& engine, const Array& array, const Bytes& places, const Shape& shape, const Call& call) {
        return take(engine, array, items_of<std::uint64_t>(places), shape, call);
      });
  forward<Array, Bytes, std::uint64_t, std::uint64_t>(
      run, "sum_by_bucket",
      [](Engine& engine, const Array& array, const Bytes& buckets, std::uint64_t features,
         std::uint64_t count, const Call& call) {
        return sum_by_bucket(engine, array, items_of<std::int64_t>(buckets), features, count, call);
      });
  const auto either_add = [](auto&&... arguments) { return add(arguments...); };
  forward<Array, Array>(run, "add", either_add);
  forward<Array, Operand>(run, "add_plain", either_add);
  forward<Array, Array>(run, "join", join);
  forward<Array>(run, "negate", negate);
  forward<Array, Operand>(run, "scale", multiply);
  forward<Array, std::size_t, Operand, std::uint64_t>(run, "contract", contract);
  forward<Array, std::size_t>(run, "sum", [](auto&&... arguments) { return sum(arguments...); });
  forward<Array>(run, "rerandomise", [](auto&&... arguments) { return rerandomise(arguments...); });
}

void bind_files(nb::class_<Run>& run) {
  run.def("save_array", [](const Run& self, const Array& array, bool as_json, const Target& target) {
    return self.writing(target, [&](Engine& engine, const Output& out, const Call& call) {
      (as_json ? write_ciphertexts : save_array)(engine, array, out, call);
    });
  });
  forward<Source>(run, "load_array", [](Engine& engine, const Source& file, const Call& call) {
    return load_array(engine, input_of(file), call);
  });
  forward<PublicKey, Source>(run, "read_ciphertexts",
                             [](Engine& engine, const PublicKey& key, const Source& file, const Call& call) {
                               return read_ciphertexts(engine, key, input_of(file), call);
                             });
  forward<Array>(run, "export_array", [](Engine& engine, const Array& array, const Call& call) {
    Bare bare;
    for (BareCiphertext& each : export_array(engine, array, call))
      bare.emplace_back(std::move(each.value), each.exponent);
    return bare;
  });
  forward<PublicKey, Bare>(run, "import_array",
                           [](Engine& engine, const PublicKey& key, const Bare& bare, const Call& call) {
                             std::vector<BareCiphertext> ciphertexts;
                             for (const auto& [value, exponent] : bare)
                               ciphertexts.push_back({value, exponent});
                             return import_array(engine, key, ciphertexts, call);
                           });
}

}  // namespace

void bind_paillier(nb::module_& module, nb::class_<Run>& run) {
  nb::class_<Array>(module, "Array")
      .def("key", &Array::key)
      .def("shape", &Array::shape)
      .def("exponent", &Array::exponent)
      .def("bound", &Array::bound)
      .def("row_numbers", [](const Array& array) {
        return array.packing() ? std::optional(array.packing()->row_numbers) : std::nullopt;
      });
  bind_keys(module, run);
  bind_arithmetic(module, run);
  bind_files(run);
}

}  // namespace pqrsa::python
