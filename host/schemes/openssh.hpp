// OpenSSH's public keys: lines as in NAME.pub, authorized_keys and known_hosts, and the blocks of RFC 4716.
#pragma once

#include "host/schemes/pem.hpp"

namespace pqrsa::schemes::openssh {

struct PublicKey {
  std::string type;   ///< Such as "ssh-rsa". Empty if the key is damaged.
  std::string label;  ///< Its hosts, or else its comment.
  /// As in pem::Key, if it is an RSA or DSA key, or OpenSSH's certificate for one.
  decltype(pem::Key::numbers) numbers = {};
};

/// In order, without those that are commented out or revoked.
std::vector<PublicKey> keys_in(std::string_view text);

/// The key of that type, as for pem::decode, or nothing if the file has no SSH public key. Refuses a file
/// whose keys are all of other types, and one with several that would do.
std::optional<pem::Key> decode(storage::ConstBytes bytes, std::string_view name, const std::string& type);

}  // namespace pqrsa::schemes::openssh
