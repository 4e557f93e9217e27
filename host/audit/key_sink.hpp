#pragma once

#include "host/audit/entry.hpp"

namespace pqrsa::audit {

/// The kind under which a line of a report is skipped.
inline constexpr std::string_view kEarlierFinding = "earlier finding";

/// Takes what the readers of key files find.
class KeySink {
 public:
  virtual ~KeySink() = default;

  virtual void add(const Place& place, const mpz_class& modulus) = 0;
  /// A key of another type, such as "EC", or something else that is no RSA key and is not damaged.
  virtual void skip(std::string_view kind) = 0;
  /// Something that should be a key. `reason` is about "it".
  virtual void unreadable(const Place& place, std::string_view reason) = 0;
};

}  // namespace pqrsa::audit
