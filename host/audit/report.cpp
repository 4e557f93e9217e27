#include "host/audit/report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/records/line_reader.hpp"

namespace pqrsa::audit {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kWriteBytes = 1 << 16;

std::string dumped(const Json& json, bool ascii = false) {
  return json.dump(-1, ' ', ascii, Json::error_handler_t::replace);
}

Json json_of(const Place& place) {
  Json json{{"source", place.source}, {"line", place.line}};
  if (!place.id.empty()) json["id"] = place.id;
  if (!place.label.empty()) json["label"] = place.label;
  return json;
}

}  // namespace

std::string printable(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"'; };
  return std::ranges::all_of(text, is_plain) && text.find(": ") == std::string_view::npos
             ? std::string(text)
             : dumped(text, true);
}

std::string describe(const Place& place) {
  const std::string_view name = place.id.empty() ? place.label : place.id;
  return fmt::format("{}:{}{}", printable(place.source), place.line,
                     name.empty() ? "" : fmt::format(" ({})", printable(name)));
}

struct Report::Finding {
  std::string_view name;
  Age age;
  Place place;
  std::optional<mpz_class> modulus;
  std::string details;  ///< For a person.
  const char* field;    ///< The same for a program, and
  Json value;           ///< its value.
};

void Report::add(const Finding& finding) {
  const bool is_old = finding.age != Age::fresh;
  std::string line;
  if (as_json_) {
    Json json = json_of(finding.place);
    json["finding"] = finding.name;
    json["modulus"] = finding.modulus ? Json(finding.modulus->get_str(16)) : Json();
    json[finding.field] = finding.value;
    if (is_old) json["corpus"] = true;
    line = dumped(json);
  } else {
    line = fmt::format("{}{}: {}: {}", describe(finding.place), is_old ? " in the corpus" : "", finding.name,
                       finding.details);
  }
  // What decides the order comes first, and the line comes after the last zero byte.
  std::string bytes(1, is_old ? 1 : 0);
  finding.place.append_to(bytes);
  bytes.append(line) += '\n';
  findings_.add(bytes);
  sodium_memzero(line.data(), line.size());
  sodium_memzero(bytes.data(), bytes.size());
}

void Report::factored(const Entry& entry, const mpz_class& divisor) {
  const mpz_class modulus = entry.odd_number();
  if (divisor <= 1 || divisor >= modulus || modulus % divisor != 0)
    fail(Cause::machine, "a factor failed its check; this machine's memory, disk or processor is faulty");
  const mpz_class quotient = modulus / divisor;
  const std::string smaller = std::min(divisor, quotient).get_str(16);
  const std::string larger = std::max(divisor, quotient).get_str(16);
  ++summary_.factored;
  add({"factored", entry.age, entry.place, modulus, fmt::format("{} * {}", smaller, larger), "factors",
       Json::array({smaller, larger})});
}

void Report::duplicate(const Entry& entry, const Place& other) {
  ++summary_.duplicates;
  add({"duplicate", entry.age, entry.place, entry.odd_number(), "the same modulus as " + describe(other),
       "same_as", json_of(other)});
}

void Report::invalid(const Place& place, const std::optional<mpz_class>& modulus, std::string_view reason) {
  ++summary_.invalid;
  add({"invalid", Age::fresh, place, modulus, std::string(reason), "reason", reason});
}

void Report::write(const bigint::ByteSink& sink) {
  storage::SecretBytes block;
  storage::Sorter::Cursor cursor = findings_.read();
  while (const std::optional<std::string_view> bytes = cursor.next()) {
    const std::string_view line = bytes->substr(bytes->rfind('\0') + 1);
    block.insert(block.end(), line.begin(), line.end());
    if (block.size() >= kWriteBytes) sink(std::exchange(block, {}));
  }
  sink(block);
}

std::uint64_t Report::count_factored(const storage::File& report) {
  records::LineReader lines(
      report.name(), [&](storage::Bytes out) { return report.read_some(out); }, kMaxModulusBits);
  std::uint64_t count = 0;
  while (const std::optional<std::string_view> line = lines.next()) {
    const auto has = [&](std::string_view words) { return line->find(words) != std::string_view::npos; };
    if (has(R"("finding":"factored")") || has(": factored: ")) ++count;
  }
  return count;
}

}  // namespace pqrsa::audit
