// What the calls of <pqrsa/paillier_arrays.hpp> share.
#pragma once

#include <atomic>
#include <pqrsa/paillier_arrays.hpp>

#include "host/api/paillier/key_job.hpp"
#include "host/modular/multi_power.hpp"

namespace pqrsa::paillier {

struct PublicKey::State {
  scheme::PublicKey key;
  /// The table of its short masks, once there is one. It is never locked, since a process may fork at any
  /// time.
  std::array<std::atomic<const modular::FixedBase*>, 2> masks = {};  ///< On the CPU, and on a card.

  explicit State(scheme::PublicKey its_key) : key(std::move(its_key)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    for (const auto& table : masks) delete table.load();
  }
};

struct PrivateKey::State {
  scheme::PrivateKey key;
  PublicKey public_key;
};

struct Array::State {
  PublicKey key;
  Shape shape;
  std::optional<Packing> packing = {};
  scheme::Encoding encoding = {};  ///< With no decimal places.
  modular::Vector values = {};
  Device device = Device::cpu;
  bool needs_mask = false;  ///< Its ciphertexts would show how they were made.

  [[nodiscard]] const scheme::PublicKey& pub() const { return key.state->key; }
  /// The key, with the range of a slot if it is packed.
  [[nodiscard, gnu::visibility("hidden")]] scheme::PublicKey range() const;
  /// Of a packed ciphertext.
  [[nodiscard, gnu::visibility("hidden")]] std::uint64_t slots() const;
  /// Refuses a shape that is too large, or does not fit the packing. Returns the number of ciphertexts.
  [[nodiscard, gnu::visibility("hidden")]] std::uint64_t checked_size() const;
};

PublicKey held(scheme::PublicKey key);
PrivateKey held(const scheme::PrivateKey& key);
Array held(Array::State state);
Bytes little_endian(const mpz_class& number);
mpz_class from_little_endian(std::span<const std::uint8_t> bytes);

/// One call. It starts a job only if that is needed, since most operations take far less time than that
/// would.
class ArrayCall {
 public:
  explicit ArrayCall(Session& session) : session_(session) {}

  Session& session() { return session_; }
  scheme::Engine engine();
  /// For the one key of the call.
  const modular::VectorRing& ring(const PublicKey& key);
  [[nodiscard]] Device device() const { return session_.engine().options.device; }
  /// Refuses an array that is on another kind of device.
  const Array::State& open(const Array& array) const;

  /// Calls visit(ciphertexts) for all of an array's, a block at a time.
  void for_each_block(const Array::State& array, const std::function<void(scheme::Ciphertexts)>& visit);
  /// With a fresh uniform mask on each.
  Array::State masked(Array::State array);
  void check_stop() const;

 private:
  Session& session_;
  std::optional<Context> context_;
  std::optional<modular::VectorRing> ring_;
};

/// Returns work(an ArrayCall).
template <class Work>
auto in_memory(Engine& engine, const Call& call, const Work& work) {
  std::invoke_result_t<Work, ArrayCall&> result{};
  const auto run = [&](Session& session) {
    if (call.max_seconds) fail(Cause::bad_input, "work on arrays never resumes, so it takes no max_seconds");
    ArrayCall array_call(session);
    result = work(array_call);
  };
  Session::run(engine, call, run, Reach::this_process);
  return result;
}

}  // namespace pqrsa::paillier
