// The devices that calls run on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <pqrsa/call.hpp>
#include <pqrsa/ranks.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace pqrsa {

/// "MAJOR.MINOR.PATCH"
std::string_view version() noexcept;

enum class Device {
  automatic,  ///< Every usable GPU, or else the CPU.
  cpu,
  cuda,
};

enum class Severity { note, warning, error };

/// For a program that shows messages and progress on a terminal, to which an output may go too.
class Listener {
 public:
  virtual ~Listener() = default;

  /// On any thread.
  virtual void message(Severity severity, std::string_view text) = 0;
  /// `write` puts a result on the terminal, and `ends_line` says whether that ends its last line.
  virtual void around_output(const std::function<void()>& write, bool /*ends_line*/) { write(); }
  /// An input or output is a pipe, whose other end may use the terminal, or is `typed` there.
  virtual void share_terminal(bool /*typed*/) {}
  /// The call is failing, and has ended its output on a pipe with a mark that says so.
  virtual void marked_output() {}
};

struct Options {
  Device device = Device::automatic;
  unsigned threads = 0;            ///< At most so many, and one for each core. 0: one for each core.
  std::uint64_t memory_bytes = 0;  ///< At least 1 MiB. 0: three quarters of what is available.
  /// An existing folder for what does not fit in memory. Empty: the system's temporary folder.
  std::filesystem::path scratch = {};
  /// Gets warnings, and lines of progress in long calls, one at a time and on any thread. It must not throw
  /// or call the library.
  std::function<void(std::string_view message)> on_message = {};
  Listener* listener =
      nullptr;  ///< If there is one, it gets the messages instead. It must outlive the engine.
  Ranks ranks = {};
  /// Lets `threads` be up to eight for each core, which raises oneTBB's limit for the whole process.
  bool oversubscribes = false;
};

struct KeyRequest {
  std::uint64_t modulus_bytes = 0;   ///< A whole number of primes, and at least two.
  std::uint64_t prime_bits = 4096;   ///< 512 to 8192, a multiple of 64.
  std::optional<Secret> seed = {};   ///< By default from the operating system.
  std::string_view passphrase = {};  ///< Protects the private key, unless it is empty.
};

struct KeyInfo {
  std::uint64_t modulus_bytes = 0;
  std::uint64_t prime_bits = 0;   ///< 0 if the primes are unknown, as in a public key imported from PEM.
  std::uint64_t prime_count = 0;  ///< Likewise.
  std::array<std::uint8_t, 32> fingerprint = {};  ///< The same for both halves of a pair.
  bool is_private = false;
  bool has_passphrase = false;
  bool for_blind_signatures = false;
  /// What the paper's security estimate says, or does not say, of a key of this size.
  std::string security_note = {};
};

struct Power {
  Bytes base;      ///< Up to 2^20 bits, or 65,536 for gf2_power.
  Bytes exponent;  ///< Likewise.
  Bytes modulus;
};

/// The CPU or the GPUs, opened. Any thread may call it; its calls take turns, and those of different engines
/// run at once. Its members are the short forms, for bytes in memory and small jobs, of the functions in the
/// other headers. An engine that was moved from may only be assigned to or destroyed.
class Engine {
 public:
  explicit Engine(Options options = {});
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  ~Engine();

  /// Device::cpu or Device::cuda.
  [[nodiscard]] Device device() const noexcept;

  /// Writes the private key with mode 0600, and then the public key. Returns what describes the private one.
  KeyInfo generate_key(const KeyRequest& request, const File& private_key, const File& public_key,
                       const Call& call = {});
  /// Reads the whole key, and refuses a damaged one. It needs no passphrase.
  [[nodiscard]] KeyInfo inspect_key(const Input& key);

  void encrypt(const Input& public_key, const Input& message, const Output& ciphertext);
  void decrypt(const Input& private_key, const Input& ciphertext, const Output& message,
               std::string_view passphrase = {});

  /// The KEM of the NIST submission. An altered ciphertext of the right length gives another secret, and
  /// usually no error.
  [[nodiscard]] Secret encapsulate(const Input& public_key, const Output& ciphertext);
  [[nodiscard]] Secret decapsulate(const Input& private_key, const Input& ciphertext,
                                   std::string_view passphrase = {});

  /// The signature is detached.
  void sign(const Input& private_key, const Input& message, const Output& signature,
            std::string_view passphrase = {});
  /// False if the signature is damaged, or not this key's on this message.
  [[nodiscard]] bool verify(const Input& public_key, const Input& message, const Input& signature);

  /// Random primes of 32 to 16,384 bits, each in as few bytes as hold it. A seed gives those of
  /// `pqrsa primes --seed-file`.
  [[nodiscard]] std::vector<Bytes> primes(std::uint64_t bits, std::uint64_t count,
                                          const std::optional<Secret>& seed = {}, const Call& call = {});
  /// Baillie-PSW, on numbers of up to 2^20 bits.
  [[nodiscard]] std::vector<bool> are_prime(std::span<const Bytes> numbers, const Call& call = {});

  /// Each base^exponent mod modulus, in as many bytes as its modulus was given in. A modulus is 1 to 2^20
  /// bits. 0^0 is 1.
  [[nodiscard]] std::vector<Bytes> power_mod(std::span<const Power> powers, const Call& call = {});
  /// The same for polynomials over GF(2), where bit i is the coefficient of x^i. A modulus has a constant
  /// term and a degree of at most 8192.
  [[nodiscard]] std::vector<Bytes> gf2_power(std::span<const Power> powers, const Call& call = {});

  class State;
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace pqrsa
#pragma GCC visibility pop
