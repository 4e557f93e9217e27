// Post-quantum RSA, ordinary RSA, DSA and the audit. A list of messages is a text with a line of hex for
// each.
#include "host/python/bridge.hpp"

namespace pqrsa::python {
namespace {

using Seed = std::optional<Bytes>;

Items items_of(const Bytes& lines) { return {.inputs = {lines}, .lines = "hex"}; }

void generate_key(const Run& run, const Path& name, const std::variant<std::uint64_t, std::string>& size,
                  std::uint64_t prime_bits, const Seed& seed, const std::string& passphrase) {
  const std::string* const set = std::get_if<std::string>(&size);
  const NewKeyPair request{
      set != nullptr ? parameter_set(*set) : KeySize{std::get<std::uint64_t>(size), prime_bits},
      secret_of(seed), passphrase};
  run.perform([&](Engine& engine, const Call& call) { generate_key_pair(engine, request, name, call); });
}

std::string inspect(const Run& run, const Source& file) {
  return run(
      [&](Engine& engine, const Call& call) { return inspect_file(engine, input_of(file), call).json; });
}

void check(const Run& run, const Source& key) {
  run.perform([&](Engine& engine, const Call& call) { check_key(engine, input_of(key), {}, call); });
}

/// `operation` is "encrypt", "decrypt", "sign" or "decapsulate".
Bytes apply_key(const Run& run, const std::string& operation, const Source& key, const Source& input,
                const Target& target) {
  return run.writing(target, [&](Engine& engine, const Output& out, const Call& call) {
    if (operation == "encrypt")
      return encrypt(engine, input_of(key), input_of(input), out, Layout::pqrsa, call);
    if (operation == "decrypt") return decrypt(engine, {input_of(key)}, {input_of(input)}, out, {}, call);
    if (operation == "sign") return sign(engine, {input_of(key)}, input_of(input), out, Layout::pqrsa, call);
    decapsulate(engine, {input_of(key)}, input_of(input), out, call);
  });
}

void verify_signature(const Run& run, const Source& key, const Source& message, const Source& signature) {
  run.perform([&](Engine& engine, const Call& call) {
    verify(engine, input_of(key), input_of(message), input_of(signature), call);
  });
}

std::pair<Bytes, Bytes> encapsulate_secret(const Run& run, const Source& key) {
  std::pair<Bytes, Bytes> results;
  run.perform([&](Engine& engine, const Call& call) {
    encapsulate(engine, input_of(key), results.first, results.second, call);
  });
  return results;
}

void rsa_keys(const Run& run, const Path& folder, std::uint64_t bits, std::uint64_t count,
              std::optional<std::uint64_t> primes, std::optional<std::uint64_t> exponent, const Seed& seed,
              const std::string& passphrase) {
  const rsa::NewKeys request{.bits = bits,
                             .count = count,
                             .primes = primes,
                             .exponent = exponent,
                             .seed = secret_of(seed),
                             .protection = passphrase};
  run.perform([&](Engine& engine, const Call& call) { rsa::generate_keys(engine, request, folder, call); });
}

Bytes rsa_public(const Run& run, const Source& key) {
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    rsa::public_keys(engine, {input_of(key)}, out, {}, call);
  });
}

/// `operation` is "encrypt", "decrypt" or "sign".
Bytes rsa_apply(const Run& run, const std::string& operation, const Source& key, const Bytes& lines,
                const std::string& padding, const std::string& hash) {
  const auto apply = operation == "encrypt"   ? rsa::encrypt
                     : operation == "decrypt" ? rsa::decrypt
                                              : rsa::sign;
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    apply(engine, {input_of(key)}, items_of(lines), out, {padding, hash}, call);
  });
}

void rsa_verify(const Run& run, const Source& key, const Bytes& lines, const Bytes& signatures,
                const std::string& padding, const std::string& hash) {
  run.perform([&](Engine& engine, const Call& call) {
    rsa::verify(engine, {input_of(key)}, items_of(lines), signatures, {padding, hash}, call);
  });
}

Bytes audit(const Run& run, const std::vector<Source>& inputs, const std::optional<Source>& against,
            const Target& save, const std::string& column, const Target& report) {
  rsa::Audit request{.as_json = true, .column = column};
  if (against) request.against = input_of(*against);
  if (save) request.save = File{*save};
  return run.writing(report, [&](Engine& engine, const Output& out, const Call& call) {
    rsa::audit(engine, inputs_of(inputs), out, request, call);
  });
}

void dsa_keys(const Run& run, const Path& folder, std::uint64_t bits, std::uint64_t count, const Seed& seed,
              const std::string& passphrase) {
  const dsa::NewKeys request{.each = {.bits = bits, .count = count, .seed = secret_of(seed)},
                             .with_public_keys = true,
                             .protection = passphrase};
  run.perform([&](Engine& engine, const Call& call) { dsa::generate_keys(engine, request, folder, call); });
}

Bytes dsa_sign(const Run& run, const Source& key, const Bytes& lines, const std::string& hash) {
  return run.writing({}, [&](Engine& engine, const Output& out, const Call& call) {
    dsa::sign(engine, input_of(key), items_of(lines), out, {hash}, call);
  });
}

void dsa_verify(const Run& run, const Source& key, const Bytes& lines, const Bytes& signatures,
                const std::string& hash) {
  run.perform([&](Engine& engine, const Call& call) {
    dsa::verify(engine, input_of(key), items_of(lines), signatures, hash, call);
  });
}

}  // namespace

void bind_schemes(nb::class_<Run>& run) {
  run.def("generate_key", generate_key)
      .def("inspect", inspect)
      .def("check_key", check)
      .def("apply_key", apply_key)
      .def("verify", verify_signature)
      .def("encapsulate", encapsulate_secret)
      .def("rsa_keys", rsa_keys)
      .def("rsa_public", rsa_public)
      .def("rsa_apply", rsa_apply)
      .def("rsa_verify", rsa_verify)
      .def("audit", audit)
      .def("dsa_keys", dsa_keys)
      .def("dsa_sign", dsa_sign)
      .def("dsa_verify", dsa_verify);
}

}  // namespace pqrsa::python
