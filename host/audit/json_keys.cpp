#include "host/audit/json_keys.hpp"

#include <nlohmann/json.hpp>

#include "host/audit/der_keys.hpp"
#include "host/audit/ssh_keys.hpp"
#include "host/audit/text_keys.hpp"
#include "host/bigint/residues.hpp"
#include "host/schemes/pem_text.hpp"

namespace pqrsa::audit {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxDepth = 1000;
// The Base64 of the shortest real modulus has more letters.
constexpr std::size_t kKeyLetters = 80;

/// The letters of a file, with its line ends.
class Letters {
 public:
  explicit Letters(records::LineReader& lines) : lines_(lines) {}

  [[nodiscard]] std::uint64_t line() const { return lines_.here().line; }

  /// Nothing at the end.
  std::optional<char> peek() {
    while (rest_.empty() && !line_end_is_due_) {
      const std::optional<std::string_view> part = lines_.next_part();
      if (!part) return std::nullopt;
      rest_ = *part;
      line_end_is_due_ = lines_.line_ended();
    }
    return rest_.empty() ? '\n' : rest_.front();
  }
  void advance() {
    if (rest_.empty()) line_end_is_due_ = false;
    rest_.remove_prefix(std::min<std::size_t>(rest_.size(), 1));
  }
  /// Goes to one of those letters, or to the end. Returns how many it has passed, without white space.
  std::uint64_t skip_to(std::string_view wanted) {
    std::uint64_t passed = 0;
    for (; peek() && wanted.find(*peek()) == std::string_view::npos; advance())
      passed += *peek() > ' ' ? 1 : 0;
    return passed;
  }

 private:
  records::LineReader& lines_;
  std::string_view rest_;
  bool line_end_is_due_ = false;
};

/// What the parser reads through. It is only ever compared with the end.
struct Iterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;
  Letters* letters;

  char operator*() const { return *letters->peek(); }
  Iterator& operator++() {
    letters->advance();
    return *this;
  }
  bool operator==(const Iterator& /*end*/) const { return !letters->peek(); }
};

/// RFC 7518 asks for base64url with no padding, and some servers send plain Base64.
std::optional<storage::SecretBytes> from_any_base64(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.resize(round_up(text.size(), 4), '=');
  return schemes::pem::from_base64(text);
}

class KeyFinder final : public nlohmann::json_sax<Json> {
 public:
  KeyFinder(const Letters& letters, const Place& file, KeySink& sink)
      : letters_(letters), file_(file), sink_(sink) {}

  bool start_object(std::size_t /*members*/) override {
    objects_.push_back({letters_.line()});
    return objects_.size() <= kMaxDepth;
  }
  bool key(std::string& name) override {
    objects_.back().member = name;
    return true;
  }
  bool string(std::string& text) override {
    if (text.find("-----BEGIN ") != std::string::npos) read_pem(text, at(letters_.line()), sink_);
    read_ssh_line(text, at(letters_.line()), sink_);
    if (objects_.empty()) return true;
    Object& object = objects_.back();
    if (object.member == "kty") object.type = text;
    if (object.member == "kid" || (object.member == "id" && object.id.empty())) object.id = text;
    if (object.member == "n" || object.member == "modulus") object.modulus = text;
    if (object.member == "finding") object.is_finding = true;
    if (object.member == "x5c" && object.certificate.empty()) object.certificate = text;
    return true;
  }
  bool end_object() override {
    if (const Object& object = objects_.back(); object.is_finding) {
      sink_.skip(kEarlierFinding);
    } else if (!object.type.empty() || object.modulus.size() >= kKeyLetters) {
      add(object);
    }
    objects_.pop_back();
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const std::string& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t /*items*/) override { return true; }
  bool end_array() override { return true; }

 private:
  struct Object {
    std::uint64_t line;
    std::string member = {};  ///< The name of the latest.
    std::string type = {};
    std::string id = {};
    std::string modulus = {};
    std::string certificate = {};
    bool is_finding = false;
  };

  [[nodiscard]] Place at(std::uint64_t line, std::string_view id = {}) const {
    return {file_.input, file_.source, line, id};
  }

  void add(const Object& key) {
    if (key.type != "RSA" && !key.type.empty()) return sink_.skip(key.type);
    const Place place = at(key.line, key.id);
    // So much Base64 never has only the letters of hex.
    if (key.modulus.size() >= kKeyLetters &&
        key.modulus.find_first_not_of("0123456789abcdefABCDEFxX") == std::string::npos)
      return read_hex(key.modulus, place, sink_);
    if (const auto modulus = from_any_base64(key.modulus))
      return sink_.add(place, bigint::from_big_endian(*modulus));
    const auto certificate = from_any_base64(key.certificate);
    if (!certificate || !read_der(*certificate, place, sink_))
      sink_.unreadable(place, "its n is missing, or is not Base64");
  }

  const Letters& letters_;
  const Place& file_;
  KeySink& sink_;
  std::vector<Object> objects_;
};

}  // namespace

void read_json(records::LineReader& lines, const Place& file, KeySink& sink) {
  Letters letters(lines);
  // After an error, the next object may well be a whole key.
  for (bool sound = true;;) {
    const Place rest{file.input, file.source, letters.line()};
    if (letters.skip_to(sound ? "{[" : "{") >= kKeyLetters && sound)
      sink.unreadable(rest, "what follows its JSON is not JSON; give that in a file of its own");
    if (!letters.peek()) return;
    const Place place{file.input, file.source, letters.line()};
    KeyFinder finder(letters, file, sink);
    sound =
        Json::sax_parse(Iterator{&letters}, Iterator{&letters}, &finder, Json::input_format_t::json, false);
    if (!sound)
      sink.unreadable(place, fmt::format("its JSON is malformed or cut short, at line {}", letters.line()));
  }
}

}  // namespace pqrsa::audit
