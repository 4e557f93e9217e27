// The contract of Engine's own calls, through the installed headers alone. It runs in a folder with the
// sample files, prints nothing unless a check fails, and leaves files there for test_install.py to give to
// the program.
#include <gmp.h>
#include <oneapi/tbb/global_control.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <future>

#include "checking.hpp"

namespace {

using pqrsa::Power;

const File kPrivate{"v1.key"};
const File kPublic{"v1.pub"};
const Bytes kMessage{'h', 'e', 'l', 'l', 'o'};

/// What a library must leave alone.
std::vector<std::uintptr_t> process_state() {
  std::vector<std::uintptr_t> state;
  for (int number = 1; number < SIGSYS; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    state.push_back(reinterpret_cast<std::uintptr_t>(action.sa_handler));
  }
  for (const auto resource : {RLIMIT_CORE, RLIMIT_NOFILE, RLIMIT_STACK}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    state.insert(state.end(), {limit.rlim_cur, limit.rlim_max});
  }
  void* (*allocate)(std::size_t) = nullptr;
  mp_get_memory_functions(&allocate, nullptr, nullptr);
  const mode_t mask = umask(0);
  umask(mask);
  state.insert(state.end(),
               {reinterpret_cast<std::uintptr_t>(allocate), mask,
                tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism)});
  return state;
}

void keys(Engine& engine) {
  const pqrsa::KeyRequest request{.modulus_bytes = 320, .prime_bits = 512, .seed = seed()};
  const pqrsa::KeyInfo made = engine.generate_key(request, {"made.key"}, {"made.pub"});
  check(read("made.key") == read("v1.key") && read("made.pub") == read("v1.pub"));
  const pqrsa::KeyInfo seen = engine.inspect_key(read("v1.pub"));
  check(seen.fingerprint == made.fingerprint && seen.prime_count == 5 && made.is_private && !seen.is_private);

  refuses(Cause::bad_input, "already exists", [&] { engine.generate_key(request, kPrivate, {"new.pub"}); });
  refuses(Cause::bad_input, "two regular files", [&] { engine.generate_key(request, {"new"}, {"./new"}); });
  refuses(Cause::bad_input, "primes", [&] { engine.generate_key({.modulus_bytes = 5000}, {"a"}, {"b"}); });
  refuses(Cause::bad_input, "512 to 8192 bits", [&] { engine.generate_key({320, 0}, {"a"}, {"b"}); });
  refuses(Cause::bad_input, "not a pqrsa key", [&] { return engine.inspect_key(kMessage); });
  refuses(Cause::bad_input, "./-", [&] { return engine.inspect_key(File{"-"}); });

  const File locked{"locked.key"};
  engine.generate_key({320, 512, seed(), "open sesame"}, locked, {"locked.pub"});
  check(engine.inspect_key(locked).has_passphrase);
  Bytes signature;
  refuses(Cause::bad_input, "needs its passphrase", [&] { engine.sign(locked, kMessage, signature); });
  refuses(Cause::bad_input, "wrong passphrase", [&] { engine.sign(locked, kMessage, signature, "barley"); });
  engine.sign(locked, kMessage, signature, "open sesame");
  check(engine.verify(kPublic, kMessage, signature));

  refuses(Cause::bad_input, "blind", [&] { return engine.encapsulate(File{"blind.pub"}, signature); });
  refuses(Cause::bad_input, "blind", [&] { return engine.decapsulate(File{"blind.key"}, Bytes(320)); });
  refuses(Cause::bad_input, "blind", [&] { engine.encrypt(File{"blind.pub"}, kMessage, signature); });
  check(engine.inspect_key(File{"blind.key"}).for_blind_signatures);
}

void schemes(Engine& engine) {
  Bytes ciphertext;
  Bytes message;
  engine.decrypt(kPrivate, File{"v1.ciphertext"}, message);
  check(std::string(message.begin(), message.end()) == "Version 1 still opens.\n");
  engine.encrypt(kPublic, kMessage, File{"hello.pq"});
  const Bytes long_message(200000, 7);
  engine.encrypt(read("v1.pub"), long_message, ciphertext);
  engine.decrypt(read("v1.key"), ciphertext, message);
  check(message == long_message);
  ciphertext.back() ^= 1;
  message = kMessage;
  refuses(Cause::rejected, "ciphertext", [&] { engine.decrypt(kPrivate, ciphertext, message); });
  refuses(Cause::rejected, "ciphertext", [&] { engine.decrypt(kPrivate, ciphertext, File{"partial"}); });
  check(message == kMessage && !std::filesystem::exists("partial"));

  write("sent", engine.encapsulate(kPublic, File{"kem"}));
  refuses(Cause::rejected, "truncated", [&] { return engine.decapsulate(kPrivate, kMessage); });

  Bytes signature;
  engine.sign(kPrivate, Bytes(), signature);
  check(engine.verify(kPublic, Bytes(), signature));
  check(!engine.verify(kPublic, kMessage, signature) && !engine.verify(kPublic, Bytes(), Bytes()));
  refuses(Cause::bad_input, "private key", [&] { return engine.verify(kPrivate, Bytes(), signature); });
}

void numbers(Engine& engine) {
  const std::vector<Bytes> primes = engine.primes(100, 20, seed());
  for (const Bytes& prime : primes) write("primes", prime);
  check(engine.primes(100, 2) != engine.primes(100, 2) && engine.primes(100, 0).empty());
  check(engine.are_prime(std::vector<Bytes>{primes[0], {}, {2}, {0x31, 0x02}}) ==
        std::vector{true, false, true, false});
  refuses(Cause::bad_input, "32 to 16384", [&] { return engine.primes(31, 1); });

  const std::vector<Power> powers{{{2}, {10}, {0xE8, 0x03, 0}}, {{}, {}, {7}}, {{0x53}, {254}, {0x1B, 0x01}}};
  check(engine.power_mod(powers) == std::vector<Bytes>{{24, 0, 0}, {1}, {0xA5, 0}});
  check(engine.gf2_power(std::span(powers).subspan(1)) == std::vector<Bytes>{{1}, {0xCA, 0}});
  check(engine.power_mod({}).empty());
  refuses(Cause::bad_input, "index 0 has no constant term", [&] { return engine.gf2_power(powers); });
  refuses(Cause::bad_input, "is zero", [&] { return engine.gf2_power(std::vector<Power>(1)); });
  refuses(Cause::bad_input, "limit is 1048576",
          [&] { return engine.power_mod(std::vector<Power>{{{}, {}, Bytes(131073, 1)}}); });
}

void options() {
  refuses(Cause::bad_input, "1 MiB", [] { Engine({.memory_bytes = 1}); });
  refuses(Cause::bad_input, "scratch", [] { Engine({.scratch = "missing"}); });
  refuses(Cause::machine, "no usable GPU", [] { Engine({.device = pqrsa::Device::cuda}); });

  // A message from a pipe has to be kept, and this one does not fit the budget.
  Engine tight({.memory_bytes = 1 << 20, .scratch = "scratch"});
  check(tight.device() == pqrsa::Device::cpu);
  auto other = std::async(std::launch::async, [] { return Engine().primes(64, 50, seed()); });
  tight.sign(kPrivate, File{"/dev/stdin"}, File{"stdin.sig"});
  check(tight.primes(64, 50, seed()) == other.get() && std::filesystem::is_empty("scratch"));
}

}  // namespace

int main() try {
  const std::vector<std::uintptr_t> before = process_state();
  Engine engine({.threads = 1});
  keys(engine);
  schemes(engine);
  numbers(engine);
  options();
  check(process_state() == before);
  return failures;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
