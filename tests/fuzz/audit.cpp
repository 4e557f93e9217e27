// The files of keys that an audit reads.
#include "host/audit/key_files.hpp"
#include "tests/fuzz/targets.hpp"

namespace pqrsa::fuzz {
namespace {

class CheckingSink : public pqrsa::audit::KeySink {
 public:
  void add(const pqrsa::audit::Place& place, const mpz_class& /*modulus*/) override {
    require(place.line >= 1, "a key has a line");
  }
  void skip(std::string_view kind) override { require(!kind.empty(), "a skipped key has a kind"); }
  void unreadable(const pqrsa::audit::Place& place, std::string_view reason) override {
    require(place.line >= 1 && !reason.empty(), "an unreadable key has a line and a reason");
  }
};

}  // namespace

void audit(const Bytes& input) {
  CheckingSink sink;
  accepts([&] { pqrsa::audit::read_keys(file_with(input), {0, "it", 0}, "", sink, [](std::uint64_t) {}); });
}

}  // namespace pqrsa::fuzz
