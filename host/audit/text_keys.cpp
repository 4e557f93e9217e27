#include "host/audit/text_keys.hpp"

#include <algorithm>
#include <cctype>

#include "host/audit/der_keys.hpp"
#include "host/bigint/residues.hpp"
#include "host/records/cells.hpp"
#include "host/schemes/openssh.hpp"
#include "host/schemes/pem_text.hpp"

namespace pqrsa::audit {
namespace {

using records::Cells;
using records::trimmed;

constexpr std::size_t kNone = std::string_view::npos;
// More hex digits than a SHA-384 has, and fewer than the shortest real modulus.
constexpr std::size_t kModulusDigits = 100;
// No word of a title is this long.
constexpr std::size_t kSuspectLetters = 64;
constexpr std::size_t kMaxBlockBytes = 64 << 20;

bool has(std::string_view text, std::string_view part) { return text.find(part) != kNone; }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// The digits of a hex number, without any 0x. Empty if the text is none.
std::string_view hex_digits(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  // With no early exit and no branch, this runs on many letters at once.
  unsigned others = 0;
  for (const unsigned char letter : text) {
    others |= static_cast<unsigned>(static_cast<unsigned char>(letter - '0') > 9) &
              static_cast<unsigned>(static_cast<unsigned char>((letter | ' ') - 'a') > 5);
  }
  return others == 0 ? text : std::string_view();
}

/// Read as hex, decimal moduli would be other numbers, and their shared primes would go unseen.
bool looks_decimal(std::string_view text) {
  return text.size() >= kModulusDigits && text.find_first_not_of("0123456789") == kNone &&
         std::ranges::all_of(std::string_view("0123456789"),
                             [&](char digit) { return text.find(digit) != kNone; });
}

bool has_long_word(std::string_view line) {
  std::size_t run = 0;
  return std::ranges::any_of(line, [&](unsigned char letter) {
    run = std::isalnum(letter) != 0 || letter == '+' || letter == '/' ? run + 1 : 0;
    return run >= kSuspectLetters;
  });
}

bool names_moduli(std::string_view header) {
  const std::string name = lower_case(header);
  const auto is_about = [&](std::string_view word) { return has(name, word); };
  return name == "n" ||
         ((has(name, "modulus") || has(name, "moduli")) &&
          std::ranges::none_of(std::array{"size", "len", "bits", "hash", "sha", "md5", "id"}, is_about));
}

class TextReader {
 public:
  TextReader(const Place& file, std::string_view column, KeySink& sink)
      : place_(file), column_name_(column), sink_(sink) {}

  void read(std::string_view whole_line, std::uint64_t number) {
    const std::string_view line = trimmed(whole_line);
    const bool is_comment =
        line.starts_with("//") ||
        (line.starts_with('#') && !records::starts_with_spreadsheet_error(line, in_list_));
    if (line.empty() || is_comment) return;
    const bool is_bare = !hex_digits(line).empty();
    const bool begins = !is_bare && (has(line, "-----BEGIN ") || line.starts_with("---- BEGIN SSH2"));
    if (begins) end_block();
    if (block_.empty()) place_.line = number;
    if (begins || !block_.empty()) return extend_block(line);
    if (is_bare && !column_ && column_name_.empty()) {
      // Among PEM blocks, a short number is part of a description.
      if (!has_blocks_ || line.size() >= kModulusDigits) add_hex(line, {});
      return;
    }
    if (!read_ssh(line) && !read_openssl_line(line)) read_row(line);
  }

  void finish() {
    end_block();
    if (!column_name_.empty() && !column_ && !has_blocks_ && place_.line != 0)
      fail(Cause::bad_input, "{} has no column named {}", place_.source, column_name_);
  }

 private:
  void extend_block(std::string_view line) {
    has_blocks_ = true;
    block_.append(line) += '\n';
    const std::size_t end = std::min(line.rfind("-----END "), line.rfind("---- END SSH2"));
    if ((end != kNone && line.find("-----BEGIN ", end) == kNone) || block_.size() > kMaxBlockBytes)
      end_block();
  }

  void end_block() {
    if (block_.empty()) return;
    if (!block_.starts_with("---- BEGIN SSH2")) {
      read_pem(block_, place_, sink_);
    } else {
      read_ssh(block_);
    }
    block_.clear();
  }

  bool read_ssh(std::string_view text) {
    if (!has(text, "AAAA") && !text.starts_with("---- ")) return false;
    // A revoked key shares its primes like any other.
    if (text.starts_with("@revoked")) text.remove_prefix(std::min(text.find_first_of(" \t"), text.size()));
    const std::vector<schemes::openssh::PublicKey> keys = schemes::openssh::keys_in(text);
    for (const schemes::openssh::PublicKey& key : keys) {
      Place place = place_;
      place.label = key.label;
      if (key.type.empty()) {
        sink_.unreadable(place, "its SSH key is cut short, altered or split over lines");
      } else if (key.numbers.contains("n")) {
        sink_.add(place, key.numbers.at("n"));
      } else {
        sink_.skip(key.type);
      }
    }
    return !keys.empty();
  }

  /// As `openssl x509 -modulus` prints it, perhaps after a file's name.
  bool read_openssl_line(std::string_view line) {
    constexpr std::string_view kWord = "modulus";
    const std::size_t equals = line.rfind('=');
    const std::string_view before = trimmed(line.substr(0, equals));
    if (equals == kNone || before.size() < kWord.size() ||
        !records::equal_ignoring_case(before.substr(before.size() - kWord.size()), kWord))
      return false;
    const std::string_view name = before.substr(0, before.size() - kWord.size());
    const std::string_view value = trimmed(line.substr(equals + 1));
    if (value.starts_with("No modulus") || value.starts_with("Wrong Algorithm")) {
      sink_.skip("no modulus");
    } else {
      add_hex(value, name.substr(0, name.find_last_not_of(" \t:,;") + 1));
    }
    return true;
  }

  /// Returns whether the row is a header, and if so, notes its columns.
  bool read_header(const Cells& cells) {
    const auto is_wanted = [&](std::string_view cell) {
      return column_name_.empty() ? names_moduli(cell) : records::equal_ignoring_case(cell, column_name_);
    };
    const auto wanted = std::ranges::find_if(cells, is_wanted);
    if (wanted == cells.end() || std::ranges::any_of(cells, [](std::string_view cell) {
          return !hex_digits(cell).empty() && cell.size() > 1;
        }))
      return false;
    column_ = wanted - cells.begin();
    const auto id = std::ranges::find_if(
        cells, [](std::string_view cell) { return records::equal_ignoring_case(cell, "id"); });
    id_column_ = id != cells.end() ? id - cells.begin() : column_ == 0 ? 1 : 0;
    // A title such as "RSA moduli" names no column.
    if (cells.size() == 1 && column_name_.empty()) column_.reset();
    return true;
  }

  /// With no header, the modulus is the last of the longest cells, or the last cell if none is long.
  static std::size_t likely_column(const Cells& cells) {
    std::size_t best = cells.size() - 1;
    while (best > 0 && cells[best].empty()) --best;
    std::size_t digits = kModulusDigits;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].size() < digits) continue;
      best = i;
      digits = cells[i].size();
    }
    return best;
  }

  void read_row(std::string_view line) {
    const bool has_separator = line.find_first_of(",;|\t") != kNone;
    const bool by_blanks = !has_separator && (in_list_ || has_long_word(line));
    const std::optional<Cells> cells = records::split_cells(
        line, {.separators = ",;|\t", .blanks_separate = by_blanks, .has_comments = false});
    if (!cells || cells->empty()) return pass_over(line, "a quote in it is not closed");
    if (std::ranges::all_of(*cells, &records::SecretText::empty) || (!has_blocks_ && read_header(*cells)))
      return;
    if (!column_name_.empty() && !column_) return;
    const std::size_t column = column_.value_or(likely_column(*cells));
    const std::size_t id_column = column_ ? id_column_ : column == 0 ? kNone : 0;
    const std::string_view id = id_column < cells->size() ? std::string_view((*cells)[id_column]) : "";
    const std::string_view cell = column < cells->size() ? std::string_view((*cells)[column]) : "";
    if (has_blocks_ && cell.size() < kModulusDigits) return;
    if (column_ && cell.empty()) return sink_.skip("no modulus");
    if (!hex_digits(cell).empty()) return add_hex(cell, id);
    // Scans of certificates come as a hash and Base64.
    const std::optional<storage::SecretBytes> der =
        cell.starts_with('M') ? schemes::pem::from_base64(cell) : std::nullopt;
    if (der && read_der(*der, with_id(id), sink_)) return;
    pass_over(line, "it is not a modulus in hex, or a key in a format that is known here", id);
  }

  /// Titles, and the descriptions around PEM blocks, are no findings.
  void pass_over(std::string_view line, std::string_view reason, std::string_view id = {}) {
    if (!has_blocks_ && (in_list_ || column_ || has_long_word(line))) sink_.unreadable(with_id(id), reason);
  }

  void add_hex(std::string_view text, std::string_view id) {
    in_list_ = true;
    const std::string digits(hex_digits(text));
    if (digits.empty()) return sink_.unreadable(with_id(id), "it is not a modulus in hex");
    if (looks_decimal(text))
      return sink_.unreadable(with_id(id),
                              "it looks decimal, and a modulus must be in hex; if it is, put 0x before it");
    sink_.add(with_id(id), mpz_class(digits, 16));
  }

  [[nodiscard]] Place with_id(std::string_view id) const {
    return {place_.input, place_.source, place_.line, id};
  }

  Place place_;
  std::string_view column_name_;
  KeySink& sink_;
  records::SecretText block_;  ///< The lines so far of a PEM or SSH block.
  bool has_blocks_ = false;
  bool in_list_ = false;  ///< A modulus in hex has come.
  std::optional<std::size_t> column_;
  std::size_t id_column_ = 0;
};

}  // namespace

void read_text(records::LineReader& lines, const Place& file, std::string_view column, KeySink& sink) {
  TextReader reader(file, column, sink);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (*line == records::kFailureLine) lines.refuse(records::kFailureProblem);
    reader.read(*line, lines.here().line);
  }
  reader.finish();
}

}  // namespace pqrsa::audit
