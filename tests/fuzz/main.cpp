// The entry points of libFuzzer; `--target=NAME` chooses a target.
#include <sodium/core.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "tests/fuzz/targets.hpp"

namespace {

void (*target)(const pqrsa::fuzz::Bytes&) = nullptr;

}  // namespace

/// It works in the current folder. libFuzzer passes over arguments that start with two dashes.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using namespace pqrsa::fuzz;
  const std::map<std::string_view, void (*)(const Bytes&)> targets{{"--target=key", key},
                                                                   {"--target=ciphertext", ciphertext},
                                                                   {"--target=signature", signature},
                                                                   {"--target=blind", blind},
                                                                   {"--target=cache", cache},
                                                                   {"--target=checkpoint", checkpoint},
                                                                   {"--target=text", text},
                                                                   {"--target=pem", pem},
                                                                   {"--target=paillier", paillier},
                                                                   {"--target=dsa", dsa},
                                                                   {"--target=audit", pqrsa::fuzz::audit}};
  for (const char* argument : std::span(*arguments, *count)) {
    if (targets.contains(argument)) target = targets.at(argument);
  }
  if (target == nullptr || sodium_init() < 0) {
    std::fputs("the fuzzer needs --target=NAME; scripts/fuzz runs it\n", stderr);
    std::_Exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target({data, data + size});
  return 0;
}
