#include "host/audit/ssh_keys.hpp"

#include "host/schemes/openssh.hpp"

namespace pqrsa::audit {

bool read_ssh(std::string_view text, const Place& place, KeySink& sink) {
  // A revoked key shares its primes like any other.
  if (text.starts_with("@revoked")) text.remove_prefix(std::min(text.find_first_of(" \t"), text.size()));
  const std::vector<schemes::openssh::PublicKey> keys = schemes::openssh::keys_in(text);
  for (const schemes::openssh::PublicKey& key : keys) {
    Place own = place;
    own.label = key.label;
    if (key.type.empty()) {
      sink.unreadable(own, "its SSH key is cut short, altered or split over lines");
    } else if (key.numbers.contains("n")) {
      sink.add(own, key.numbers.at("n"));
    } else {
      sink.skip(key.type);
    }
  }
  return !keys.empty();
}

bool read_ssh_line(std::string_view line, const Place& place, KeySink& sink) {
  bool found = false;
  for (std::size_t key = line.find("AAAA"); key < line.size(); key = line.find("AAAA")) {
    const std::string_view first = line.substr(0, line.find("ssh-rsa", key));
    found |= read_ssh(first, place, sink);
    line.remove_prefix(first.size());
  }
  return found;
}

}  // namespace pqrsa::audit
