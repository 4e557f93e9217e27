// One occurrence of a modulus, as bytes whose order is the order that an audit needs. docs/audit.md gives the
// layout, which a corpus has too.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pqrsa::audit {

inline constexpr std::uint64_t kMaxModulusBits = 1 << 27;

/// Where a key was found. No text has a zero byte.
struct Place {
  std::uint64_t input = 0;  ///< Which of the call's inputs it is in.
  std::string_view source = {};
  std::uint64_t line = 0;
  std::string_view id = {};
  std::string_view label = {};  ///< A host, a comment or a certificate's subject.

  /// Places sort by their members, in order.
  void append_to(std::string& bytes) const;
};

enum class Age : char {
  old_sharer,  ///< From a corpus, where it shares a prime with another modulus.
  old,
  fresh,
};

/// Entries sort by their members, in order, and the odd parts as numbers.
struct Entry {
  std::string_view odd_part;  ///< Of the modulus, big-endian and with no leading zero.
  Age age = Age::fresh;
  std::uint64_t twos = 0;  ///< The modulus is its odd part times 2 to this power.
  Place place = {};

  [[nodiscard]] std::string bytes() const;
  /// Nothing if the bytes are malformed. The entry points into them.
  static std::optional<Entry> parse(std::string_view bytes);

  [[nodiscard]] mpz_class odd_number() const;
};

}  // namespace pqrsa::audit
