// Paillier on arrays that stay in memory: on the engine's first GPU, if it has one. docs/python.md explains
// the encoding, the bounds and the packing. These calls work on the calling process alone, and never resume.
// Keys and arrays are immutable, and cheap to copy.
#pragma once

#include <pqrsa/paillier.hpp>
#include <span>
#include <variant>

#pragma GCC visibility push(default)
namespace pqrsa::paillier {

class PublicKey {
 public:
  /// From a file of any kind of Paillier key.
  static PublicKey read(Engine& engine, const Input& key, const Call& call = {});
  /// The standard key with that n, as python-paillier has it.
  static PublicKey from_modulus(const Bytes& n);

  [[nodiscard]] Bytes n() const;
  /// Two keys with one id take each other's ciphertexts.
  [[nodiscard]] std::string id() const;
  void write(Engine& engine, const Output& output, const Call& call = {}) const;

  struct State;
  std::shared_ptr<State> state;
};

class PrivateKey {
 public:
  /// The key that generate_keys would write. The request's `protection` is for that call alone.
  static PrivateKey generate(Engine& engine, const NewKey& request = {}, const Call& call = {});
  static PrivateKey read(Engine& engine, const Input& key, const Call& call = {});
  static PrivateKey from_primes(Engine& engine, const Bytes& p, const Bytes& q, const Call& call = {});

  [[nodiscard]] PublicKey public_key() const;
  [[nodiscard]] std::array<Bytes, 2> primes() const;
  void write(Engine& engine, const Output& output, const Passphrase& protection = {},
             const Call& call = {}) const;

  struct State;
  std::shared_ptr<const State> state;
};

/// Signed integers of `width` bytes each, in two's complement with the least significant byte first.
struct Integers {
  std::uint64_t width = 8;
  Bytes bytes = {};
};
/// The numbers of an array, with the last axis varying fastest.
using Plain = std::variant<Integers, std::vector<double>>;
using Shape = std::vector<std::uint64_t>;

/// Each row of the last axis is held in as few ciphertexts as its slots need.
struct Packing {
  std::uint64_t row_numbers = 0;
  std::uint64_t slot_bits = 0;
};

class Array {
 public:
  [[nodiscard]] PublicKey key() const;
  /// Of its ciphertexts. If it is packed, the last axis has Packing::row_numbers numbers in place of these.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::optional<Packing> packing() const;
  /// A number is its mantissa times 16 to this power.
  [[nodiscard]] std::int64_t exponent() const;
  /// Public, on the size of every mantissa. There is none if another program made a ciphertext that went into
  /// it.
  [[nodiscard]] std::optional<Bytes> bound() const;

  struct State;
  std::shared_ptr<const State> state;
};

/// With `headroom_bits`, it packs the last axis into slots that leave the numbers so many bits to grow.
[[nodiscard]] Array encrypt(Engine& engine, const PublicKey& key, const Plain& numbers, const Shape& shape,
                            const Precision& precision = {}, std::optional<std::uint64_t> headroom_bits = {},
                            const Call& call = {});
/// Integers if the exponent is not negative, and otherwise the nearest doubles.
[[nodiscard]] Plain decrypt(Engine& engine, const PrivateKey& key, const Array& array, const Call& call = {});

// An operation that could wrap around is refused, with a message that starts with "overflow".

/// The ciphertexts at those places, counted through the whole array. This slices, transposes and broadcasts.
/// A packed array's rows must stay whole.
[[nodiscard]] Array take(Engine& engine, const Array& array, std::span<const std::uint64_t> places,
                         const Shape& shape, const Call& call = {});
/// One after the other, along the first axis.
[[nodiscard]] Array join(Engine& engine, const Array& first, const Array& second, const Call& call = {});
[[nodiscard]] Array negate(Engine& engine, const Array& array, const Call& call = {});
/// Of one shape.
[[nodiscard]] Array add(Engine& engine, const Array& left, const Array& right, const Call& call = {});

struct Operand {
  Plain numbers;
  Precision precision = {};
  /// It is one number for all. That is no secret: its length and its exponent show in the result's.
  bool is_scalar = false;
};
/// There is an addend for each number.
[[nodiscard]] Array add(Engine& engine, const Array& array, const Operand& addends, const Call& call = {});
/// There is a factor for each ciphertext.
[[nodiscard]] Array multiply(Engine& engine, const Array& array, const Operand& factors,
                             const Call& call = {});
/// Multiplies along that axis by a matrix with a row for each of its places. Its columns take the axis's
/// place.
[[nodiscard]] Array contract(Engine& engine, const Array& array, std::size_t axis, const Operand& matrix,
                             std::uint64_t columns, const Call& call = {});
[[nodiscard]] Array sum(Engine& engine, const Array& array, std::size_t axis, const Call& call = {});
/// `buckets` has a row for each place of the first axis, with its bucket under each of `features` features. A
/// negative one is none. In the result, two axes replace the first: the feature, and the bucket.
[[nodiscard]] Array sum_by_bucket(Engine& engine, const Array& array, std::span<const std::int64_t> buckets,
                                  std::uint64_t features, std::uint64_t bucket_count, const Call& call = {});
/// Fresh ciphertexts of the same numbers.
[[nodiscard]] Array rerandomise(Engine& engine, const Array& array, const Call& call = {});

// The result of any of those operations is rerandomised as it is written, so that it tells nothing of how it
// was made.

/// The file holds the public key too.
void save_array(Engine& engine, const Array& array, const Output& output, const Call& call = {});
[[nodiscard]] Array load_array(Engine& engine, const Input& input, const Call& call = {});

/// A line of JSON for each ciphertext, as the commands have them. The array is not packed.
void write_ciphertexts(Engine& engine, const Array& array, const Output& output, const Call& call = {});
/// From any list of ciphertexts that the commands read, as an array of one axis.
[[nodiscard]] Array read_ciphertexts(Engine& engine, const PublicKey& key, const Input& input,
                                     const Call& call = {});

/// A ciphertext as python-paillier has it.
struct BareCiphertext {
  Bytes value;
  std::int64_t exponent = 0;
};
[[nodiscard]] std::vector<BareCiphertext> export_array(Engine& engine, const Array& array,
                                                       const Call& call = {});
[[nodiscard]] Array import_array(Engine& engine, const PublicKey& key,
                                 std::span<const BareCiphertext> ciphertexts, const Call& call = {});

}  // namespace pqrsa::paillier
#pragma GCC visibility pop
