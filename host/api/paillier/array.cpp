// Keys and arrays as objects.
#include "host/api/paillier/array.hpp"

#include "host/bigint/residues.hpp"
#include "host/schemes/protected_text.hpp"

namespace pqrsa::paillier {
namespace {

constexpr std::uint64_t kMaxCiphertexts = std::uint64_t{1} << 32;
constexpr std::size_t kMaxAxes = 64;
// Enough to fill a card, and a few tens of mebibytes on the host.
constexpr std::uint64_t kBlockCiphertexts = 1 << 15;

void write_key(Engine& engine, const Output& output, const Call& call, Access access, Content content,
               const std::function<storage::SecretBytes(Session&, const std::string&)>& bytes) {
  const auto write = [&](Session& session) {
    const std::string path = session.path(output);
    Context context(session, path);
    const bool is_file = std::holds_alternative<File>(output);
    storage::OutputFile file = context.open_output(access, is_file ? content : Content::text);
    file.write(bytes(session, path));
    context.finish(file);
  };
  Session::run(engine, call, write, Reach::this_process);
}

template <class Use>
auto with_key_file(Engine& engine, const Input& key, const Call& call, const Use& use) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    LoadedKey loaded(work.session(), work.engine().job,
                     work.session().open(work.session().path(key, "--key")));
    return held(use(loaded));
  });
}

}  // namespace

Bytes little_endian(const mpz_class& number) {
  Bytes bytes(bigint::byte_length(number));
  mpz_export(bytes.data(), nullptr, -1, 1, 0, 0, number.get_mpz_t());
  return bytes;
}

mpz_class from_little_endian(std::span<const std::uint8_t> bytes) {
  mpz_class number;
  mpz_import(number.get_mpz_t(), bytes.size(), -1, 1, 0, 0, bytes.data());
  return number;
}

PublicKey held(scheme::PublicKey key) { return {std::make_shared<PublicKey::State>(std::move(key))}; }
PrivateKey held(const scheme::PrivateKey& key) {
  return {std::make_shared<PrivateKey::State>(PrivateKey::State{key, held(key.pub)})};
}
Array held(Array::State state) { return {std::make_shared<Array::State>(std::move(state))}; }

PublicKey PublicKey::read(Engine& engine, const Input& key, const Call& call) {
  return with_key_file(engine, key, call, [](LoadedKey& loaded) { return loaded.public_key(); });
}

PublicKey PublicKey::from_modulus(const Bytes& n) try {
  return held(scheme::completed({.n = from_little_endian(n)}));
} catch (const Exception& error) {
  fail(error.cause(), "that is not a Paillier key: {}", error.what());
}

Bytes PublicKey::n() const { return little_endian(state->key.n); }
std::string PublicKey::id() const { return state->key.id; }

void PublicKey::write(Engine& engine, const Output& output, const Call& call) const {
  write_key(engine, output, call, Access::shared, Content::text,
            [&](Session& /*session*/, const std::string& /*path*/) {
              const std::string text = scheme::key_text(state->key);
              return storage::SecretBytes(text.begin(), text.end());
            });
}

PrivateKey PrivateKey::read(Engine& engine, const Input& key, const Call& call) {
  return with_key_file(engine, key, call, [](LoadedKey& loaded) { return loaded.private_key(); });
}

PrivateKey PrivateKey::from_primes(Engine& engine, const Bytes& p, const Bytes& q, const Call& call) {
  return in_memory(engine, call, [&](ArrayCall& work) {
    const mpz_class first = from_little_endian(p);
    const mpz_class second = from_little_endian(q);
    try {
      const scheme::PrivateKey key{scheme::completed({.n = first * second}),
                                   {{{first, first - 1}, {second, second - 1}}}};
      scheme::check({work.engine().job, bigint::Method::montgomery}, key);
      return held(key);
    } catch (const Exception& error) {
      if (error.cause() != Cause::bad_input) throw;
      fail(Cause::bad_input, "those are not the primes of a Paillier key: {}", error.what());
    }
  });
}

PublicKey PrivateKey::public_key() const { return state->public_key; }

std::array<Bytes, 2> PrivateKey::primes() const {
  return {little_endian(state->key.factors[0].prime), little_endian(state->key.factors[1].prime)};
}

void PrivateKey::write(Engine& engine, const Output& output, const Passphrase& protection,
                       const Call& call) const {
  write_key(engine, output, call, Access::owner, Content::private_key,
            [&](Session& session, const std::string& path) {
              keys::Keyring keyring(session.protection(protection, path));
              return schemes::protect_text(storage::bytes_of(scheme::key_text(state->key)), keyring);
            });
}

PublicKey Array::key() const { return state->key; }
Shape Array::shape() const { return state->shape; }
std::optional<Packing> Array::packing() const { return state->packing; }
std::int64_t Array::exponent() const { return state->encoding.exponent; }

std::optional<Bytes> Array::bound() const {
  return state->encoding.bound ? std::optional(little_endian(*state->encoding.bound)) : std::nullopt;
}

scheme::PublicKey Array::State::range() const {
  scheme::PublicKey narrowed = pub();
  if (packing) narrowed.max_mantissa = (mpz_class(1) << (packing->slot_bits - 1)) - 1;
  return narrowed;
}

std::uint64_t Array::State::slots() const {
  return (bigint::bit_length(pub().max_mantissa) - 1) / packing->slot_bits;
}

std::uint64_t Array::State::checked_size() const {
  if (shape.size() > kMaxAxes) fail(Cause::bad_input, "an array has at most {} axes", kMaxAxes);
  std::uint64_t size = 1;
  for (const std::uint64_t length : shape) {
    if (length > kMaxCiphertexts / size) fail(Cause::bad_input, "an array has at most 2^32 ciphertexts");
    size *= std::max<std::uint64_t>(length, 1);
  }
  if (packing && (shape.empty() || packing->slot_bits < 2 || slots() == 0 ||
                  packing->row_numbers / slots() > kMaxCiphertexts ||
                  shape.back() != ceil_div(packing->row_numbers, slots())))
    fail(Cause::bad_input, "the last axis of a packed array must stay whole");
  return std::ranges::count(shape, 0) != 0 ? 0 : size;
}

scheme::Engine ArrayCall::engine() {
  if (!context_) context_.emplace(session_);
  return {context_->job(), session_.method()};
}

void ArrayCall::check_stop() const {
  if (session_.call.stop.stop_requested()) fail(Cause::stopped, "stopped");
}

const modular::VectorRing& ArrayCall::ring(const PublicKey& key) {
  if (!ring_)
    ring_.emplace(*session_.engine().devices.front(), key.state->key.modulus, [this] { check_stop(); });
  return *ring_;
}

const Array::State& ArrayCall::open(const Array& array) const {
  if (array.state->device != device())
    fail(Cause::bad_input,
         "the array is on another kind of device than this engine's; save it with its own, and load it");
  return *array.state;
}

void ArrayCall::for_each_block(const Array::State& array,
                               const std::function<void(scheme::Ciphertexts)>& visit) {
  const jobs::Parts blocks{array.values.count, kBlockCiphertexts};
  for (std::uint64_t block = 0; block < blocks.count(); ++block) {
    scheme::Ciphertexts ciphertexts;
    for (mpz_class& value : ring(array.key).download(array.values, blocks.first(block), blocks.length(block)))
      ciphertexts.push_back({std::move(value)});
    visit(std::move(ciphertexts));
  }
}

Array::State ArrayCall::masked(Array::State array) {
  scheme::Numbers values;
  for_each_block(array, [&](scheme::Ciphertexts block) {
    for (scheme::Ciphertext& each : scheme::rerandomise(engine(), array.pub(), std::move(block)))
      values.push_back(std::move(each.value));
  });
  array.values = ring(array.key).upload(values.size(), [&](std::uint64_t i) { return values[i]; });
  array.needs_mask = false;
  return array;
}

}  // namespace pqrsa::paillier
