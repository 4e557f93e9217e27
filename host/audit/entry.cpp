#include "host/audit/entry.hpp"

#include "host/bigint/residues.hpp"

namespace pqrsa::audit {
namespace {

constexpr std::size_t kShortBytes = 4;
constexpr std::size_t kLongBytes = 8;

void append_number(std::string& bytes, std::uint64_t number, std::size_t length) {
  while (length-- > 0) bytes += static_cast<char>(number >> 8 * length);
}

void append_text(std::string& bytes, std::string_view text) { bytes.append(text) += '\0'; }

/// Takes fields off the front of some bytes. Past their end it gives nothing, and remembers that.
struct Fields {
  std::string_view rest;
  bool whole = true;

  std::string_view take(std::size_t length) {
    whole = whole && length <= rest.size();
    const std::string_view field = rest.substr(0, length);
    rest.remove_prefix(field.size());
    return field;
  }
  std::uint64_t number(std::size_t length) {
    std::uint64_t value = 0;
    for (const unsigned char byte : take(length)) value = value << 8 | byte;
    return value;
  }
  std::string_view text() {
    const std::string_view field = take(rest.find('\0'));
    take(1);
    return field;
  }
};

}  // namespace

void Place::append_to(std::string& bytes) const {
  append_number(bytes, input, kShortBytes);
  append_text(bytes, source);
  append_number(bytes, line, kLongBytes);
  append_text(bytes, id);
  append_text(bytes, label);
}

std::string Entry::bytes() const {
  std::string all;
  all.reserve(odd_part.size() + place.source.size() + place.id.size() + place.label.size() + 4 * kLongBytes);
  append_number(all, odd_part.size(), kShortBytes);
  all.append(odd_part) += static_cast<char>(age);
  append_number(all, twos, kShortBytes);
  place.append_to(all);
  return all;
}

std::optional<Entry> Entry::parse(std::string_view bytes) {
  Fields fields{bytes};
  const std::string_view odd_part = fields.take(fields.number(kShortBytes));
  const std::uint64_t age = fields.number(1);
  const std::uint64_t twos = fields.number(kShortBytes);
  const Place place{fields.number(kShortBytes), fields.text(), fields.number(kLongBytes), fields.text(),
                    fields.text()};
  if (!fields.whole || !fields.rest.empty() || age > static_cast<std::uint64_t>(Age::fresh) ||
      twos > kMaxModulusBits || odd_part.empty() || odd_part.front() == 0 || (odd_part.back() & 1) == 0 ||
      odd_part == "\1")
    return std::nullopt;
  return Entry{odd_part, static_cast<Age>(age), twos, place};
}

mpz_class Entry::odd_number() const { return bigint::from_big_endian(storage::bytes_of(odd_part)); }

}  // namespace pqrsa::audit
