#include "host/audit/text_keys.hpp"

#include <algorithm>
#include <cctype>

#include "host/audit/der_keys.hpp"
#include "host/audit/ssh_keys.hpp"
#include "host/bigint/residues.hpp"
#include "host/records/cells.hpp"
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
constexpr std::size_t kHashDigits = 128;  // Of a SHA-512.
constexpr std::size_t kEndLetters = std::string_view("-----END ").size();
constexpr std::string_view kSeparators = ",;|\t";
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

template <class Belongs>
bool has_run(std::string_view line, std::size_t length, Belongs belongs) {
  std::size_t run = 0;
  return std::ranges::any_of(line, [&](unsigned char letter) {
    run = belongs(letter) ? run + 1 : 0;
    return run >= length;
  });
}

bool has_long_word(std::string_view line) {
  return has_run(line, kSuspectLetters, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '+' || letter == '/';
  });
}

bool has_long_hex(std::string_view line) {
  return has_run(line, kModulusDigits, [](unsigned char letter) { return std::isxdigit(letter) != 0; });
}

/// This is true of no description that OpenSSL prints beside a PEM block.
bool may_hide_key(std::string_view line) {
  return has(line, "\"kty\"") ||
         (!has(line, "://") &&
          has_run(line, kHashDigits + 1, [](unsigned char letter) { return letter > ' '; }));
}

/// As `openssl -text` prints long numbers, whose last line may be a lone byte.
bool is_part_of_dump(std::string_view line) {
  return line.size() > 3 && line[2] == ':' && line.ends_with(':') && !hex_digits(line.substr(0, 2)).empty();
}

bool names_moduli(std::string_view header) {
  const std::string name = lower_case(header);
  const auto is_about = [&](std::string_view word) { return has(name, word); };
  return (has(name, "modulus") || has(name, "moduli")) &&
         std::ranges::none_of(std::array{"size", "len", "bits", "hash", "sha", "md5", "id"}, is_about);
}

/// Whatever could be a key, and is not read as one, becomes a finding.
class TextReader {
 public:
  TextReader(const Place& file, std::string_view column, KeySink& sink)
      : place_(file), column_name_(column), sink_(sink) {}

  void read(std::string_view whole_line, std::uint64_t number) {
    std::string_view line = trimmed(whole_line);
    if (line.empty() || is_comment(line)) return;
    const bool is_bare = !hex_digits(line).empty();
    const std::size_t begin = is_bare                               ? kNone
                              : line.starts_with("---- BEGIN SSH2") ? 0
                                                                    : line.find("-----BEGIN ");
    // A block that was cut short must not swallow the keys after it.
    const auto is_other_key = [&] {
      return !has(line, "-----END ") && (has(line, " AAAAB3Nza") || has_long_hex(line));
    };
    if (!block_.empty() && (begin != kNone || is_other_key())) end_block();
    if (block_.empty()) place_.line = number;
    if (begin != kNone) {
      // The block may be a cell of a row, or follow a file that had no last line end.
      const std::string_view before = line.substr(0, begin);
      if (has_long_word(before)) {
        read_line(before);
        line.remove_prefix(begin);
      }
      const std::size_t end_of_id = before.find_first_of(kSeparators);
      block_id_ = end_of_id == kNone || has(before, "\":") ? "" : trimmed(before.substr(0, end_of_id));
    }
    if (begin != kNone || !block_.empty()) return extend_block(line);
    if (std::exchange(in_dump_, is_part_of_dump(line)) && line.size() == 2) return;
    if (is_bare && columns_.empty() && column_name_.empty()) {
      // Among PEM blocks, a short number is part of a description.
      if (!has_blocks_ || line.size() >= kModulusDigits) add_hex(line, {});
      return;
    }
    read_line(line);
  }

  void finish() {
    end_block();
    if (!column_name_.empty() && columns_.empty() && !has_blocks_ && place_.line != 0)
      fail(Cause::bad_input, "{} has no column named {}", place_.source, column_name_);
  }

 private:
  /// Base64 may start with two slashes, and an ID with a number sign.
  [[nodiscard]] bool is_comment(std::string_view line) const {
    if (line.starts_with("//")) return block_.empty();
    return line.starts_with('#') && !records::starts_with_spreadsheet_error(line, in_list_) &&
           (columns_.empty() || line.starts_with("# ") || !has_long_word(line));
  }

  void read_line(std::string_view line) {
    // The factors in an earlier report are no keys, and must not get into a corpus.
    if (has(line, ": factored: ") || has(line, ": duplicate: ") || has(line, ": invalid: "))
      return sink_.skip(kEarlierFinding);
    if (!read_ssh_line(line, place_, sink_) && !read_openssl_line(line)) read_row(line);
  }

  void extend_block(std::string_view line) {
    has_blocks_ = true;
    std::size_t end = std::min(line.rfind("-----END "), line.rfind("---- END SSH2"));
    if (end != kNone && line.find("-----BEGIN ", end) != kNone) end = kNone;
    const std::size_t dashes = end == kNone ? kNone : line.find("----", end + kEndLetters);
    const std::string_view after = line.substr(std::min(line.find_first_not_of('-', dashes), line.size()));
    const bool has_more = has_long_word(after);
    block_.append(line.substr(0, line.size() - (has_more ? after.size() : 0))) += '\n';
    if (end != kNone || block_.size() > kMaxBlockBytes) end_block();
    if (has_more) read_line(after);
  }

  void end_block() {
    if (block_.empty()) return;
    if (!block_.starts_with("---- BEGIN SSH2")) {
      read_pem(block_, with_id(block_id_), sink_);
    } else {
      read_ssh(block_, place_, sink_);
    }
    block_.clear();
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

  /// Returns whether the row is a header, and if so, notes its columns. After the first key, only the same
  /// header again is one, as in files that were joined.
  bool read_header(std::string_view line, const Cells& cells) {
    if (in_list_ || !columns_.empty()) return line == header_;
    const auto is_number = [](std::string_view cell) { return !hex_digits(cell).empty() && cell.size() > 1; };
    if (has_long_word(line) || std::ranges::any_of(cells, is_number)) return false;
    const auto where = [&](const auto& is_wanted) {
      std::vector<std::size_t> found;
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (is_wanted(cells[i])) found.push_back(i);
      }
      return found;
    };
    const auto named = [&](std::string_view name) {
      return where([&](std::string_view cell) { return records::equal_ignoring_case(cell, name); });
    };
    columns_ = column_name_.empty() ? where(names_moduli) : named(column_name_);
    if (columns_.empty() && column_name_.empty()) columns_ = named("n");
    if (columns_.empty()) return false;
    header_ = line;
    id_column_ = !named("id").empty() ? named("id")[0] : columns_[0] == 0 ? 1 : 0;
    // A title such as "RSA moduli" names no column.
    if (cells.size() == 1 && column_name_.empty()) columns_.clear();
    return true;
  }

  /// A first cell may be a long hash that serves as an ID.
  static std::vector<std::size_t> long_cells(const Cells& cells) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].size() >= kModulusDigits && has_long_word(cells[i])) found.push_back(i);
    }
    if (found.size() > 1 && cells[0].size() == kHashDigits) found.erase(found.begin());
    return found;
  }

  void read_row(std::string_view line) {
    const bool has_separator = line.find_first_of(kSeparators) != kNone;
    const records::Dialect dialect{kSeparators, !has_separator && (in_list_ || has_long_word(line))};
    std::optional<Cells> cells = records::split_cells(line, dialect);
    // A quoted note may go on in the next line.
    if (!cells) cells = records::split_cells(std::string(line) + '"', dialect);
    if (!cells || cells->empty()) return pass_over(line, "a quote in it is not closed");
    if (std::ranges::all_of(*cells, &records::SecretText::empty) ||
        (!has_blocks_ && read_header(line, *cells)))
      return;
    const auto cell = [&](std::size_t i) { return i < cells->size() ? std::string_view((*cells)[i]) : ""; };
    const std::vector<std::size_t> longest = long_cells(*cells);
    if (columns_.empty()) {
      if (!column_name_.empty())
        return longest.empty() ? void() : sink_.unreadable(place_, "it is above the header");
      if (longest.size() > 1)
        return sink_.unreadable(place_, "several cells could be its modulus; give --column");
      std::size_t column = longest.empty() ? cells->size() - 1 : longest[0];
      while (column > 0 && cell(column).empty()) --column;
      return read_cell(line, cell(column), cell(column == 0 ? 1 : 0));
    }
    for (const std::size_t column : columns_) {
      const bool is_blank = column < cells->size() && cell(column).empty();
      if (!is_blank && cell(column).size() < kModulusDigits && !longest.empty() && column_name_.empty()) {
        sink_.unreadable(with_id(cell(id_column_)),
                         "another cell is more like a modulus than the header's; give --column");
      } else if (cell(column).empty() && (is_blank || longest.empty())) {
        if (!has_blocks_ || is_blank) sink_.skip("no modulus");
      } else {
        read_cell(line, cell(column), cell(id_column_));
      }
    }
  }

  void read_cell(std::string_view line, std::string_view cell, std::string_view id) {
    if (!hex_digits(cell).empty() && (!has_blocks_ || cell.size() >= kModulusDigits))
      return add_hex(cell, id);
    // Scans of certificates come as a hash and Base64.
    const std::optional<storage::SecretBytes> der =
        cell.starts_with('M') ? schemes::pem::from_base64(cell) : std::nullopt;
    if (der && read_der(*der, with_id(id), sink_)) {
      in_list_ = true;
      return;
    }
    pass_over(line, "it is not a modulus in hex, or a key in a format that is known here", id);
  }

  /// Titles, and the descriptions around PEM blocks, are no findings.
  void pass_over(std::string_view line, std::string_view reason, std::string_view id = {}) {
    if (may_hide_key(line) || (!has_blocks_ && (in_list_ || !columns_.empty() || has_long_word(line))))
      sink_.unreadable(with_id(id), reason);
  }

  void add_hex(std::string_view text, std::string_view id) {
    in_list_ = true;
    read_hex(text, with_id(id), sink_);
  }

  [[nodiscard]] Place with_id(std::string_view id) const {
    return {place_.input, place_.source, place_.line, id};
  }

  Place place_;
  std::string_view column_name_;
  KeySink& sink_;
  records::SecretText block_;  ///< The lines so far of a PEM or SSH block.
  std::string block_id_;
  bool has_blocks_ = false;
  bool in_dump_ = false;
  bool in_list_ = false;  ///< A row with a key has come.
  std::string header_;
  std::vector<std::size_t> columns_;  ///< Those that the header says have moduli.
  std::size_t id_column_ = 0;
};

}  // namespace

void read_hex(std::string_view text, const Place& place, KeySink& sink) {
  const std::string digits(hex_digits(text));
  if (digits.empty()) return sink.unreadable(place, "it is not a modulus in hex");
  if (looks_decimal(text))
    return sink.unreadable(place,
                           "it looks decimal, and a modulus must be in hex; if it is, put 0x before it");
  sink.add(place, mpz_class(digits, 16));
}

void read_text(records::LineReader& lines, const Place& file, std::string_view column, KeySink& sink) {
  TextReader reader(file, column, sink);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (*line == records::kFailureLine) lines.refuse(records::kFailureProblem);
    reader.read(*line, lines.here().line);
  }
  reader.finish();
}

}  // namespace pqrsa::audit
