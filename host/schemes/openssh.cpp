#include "host/schemes/openssh.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "host/bigint/residues.hpp"
#include "host/schemes/pem_text.hpp"

namespace pqrsa::schemes::openssh {
namespace {

using storage::ConstBytes;

constexpr std::size_t kLengthBytes = 4;
constexpr std::string_view kCertificate = "-cert-v01@openssh.com";

/// A key as it is written: its type, if a line states it, and its Base64.
struct Entry {
  std::string type;
  std::string base64;
  std::string label;
};

bool is_key_type(std::string_view word) {
  return (word.starts_with("ssh-") || word.starts_with("ecdsa-sha2-") || word.starts_with("sk-")) &&
         word.size() <= 64 && word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-@.") == word.npos;
}

/// Options may hold spaces between double quotes.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && (i == 0 || line[i - 1] != '\\')) quoted = !quoted;
    if (quoted || (line[i] != ' ' && line[i] != '\t')) {
      words.back() += line[i];
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::vector<Entry> entries_of(std::string_view text) {
  std::vector<Entry> entries;
  bool in_block = false;
  bool header_goes_on = false;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty()) continue;
    if (line.starts_with("---- ")) {
      in_block = line.starts_with("---- BEGIN SSH2 PUBLIC KEY");
      if (in_block) entries.emplace_back();
    } else if (in_block) {
      const bool is_header = header_goes_on || line.find(':') != std::string_view::npos;
      header_goes_on = is_header && line.ends_with('\\');
      if (!is_header) entries.back().base64 += line;
    } else if (!line.starts_with('#') && !line.starts_with("@revoked")) {
      if (line.size() > 1 && (line.front() == '"' || line.front() == '\'') && line.back() == line.front())
        line = line.substr(1, line.size() - 2);
      const std::vector<std::string> words = words_of(line);
      // Every key's Base64 starts with the high bytes of a short length.
      const auto type =
          std::ranges::adjacent_find(words, [](const std::string& one, const std::string& next) {
            return is_key_type(one) && next.starts_with("AAAA");
          });
      if (type == words.end()) continue;
      const std::string comment = fmt::to_string(fmt::join(type + 2, words.end(), " "));
      const bool has_hosts =
          type != words.begin() && type[-1].find('"') == std::string::npos && comment.empty();
      entries.push_back({type[0], type[1], has_hosts ? type[-1] : comment});
    }
  }
  return entries;
}

/// Takes the strings of RFC 4251 off `blob`: each is a length and that many bytes.
std::optional<ConstBytes> take_string(ConstBytes& blob) {
  if (blob.size() < kLengthBytes) return std::nullopt;
  const std::size_t length = bigint::from_big_endian(blob.first(kLengthBytes)).get_ui();
  if (length > blob.size() - kLengthBytes) return std::nullopt;
  return std::exchange(blob, blob.subspan(kLengthBytes + length)).subspan(kLengthBytes, length);
}

PublicKey parse(const Entry& entry) {
  const storage::SecretBytes blob = pem::from_base64(entry.base64).value_or(storage::SecretBytes());
  ConstBytes rest = blob;
  PublicKey key{std::string(pem::text_of(take_string(rest).value_or(ConstBytes()))), entry.label};
  if (!is_key_type(key.type) || (!entry.type.empty() && entry.type != key.type)) return {"", entry.label};
  // A certificate has a nonce before the numbers, and more after them.
  const bool certified = key.type.ends_with(kCertificate);
  const std::string_view plain =
      std::string_view(key.type).substr(0, key.type.size() - (certified ? kCertificate.size() : 0));
  if (plain != "ssh-rsa" && plain != "ssh-dss") return key;
  if (certified) take_string(rest);
  // RFC 4253, section 6.6.
  for (const char* field : plain == "ssh-rsa" ? std::vector{"e", "n"} : std::vector{"p", "q", "g", "pub"}) {
    const std::optional<ConstBytes> number = take_string(rest);
    if (!number || number->empty() || number->front() >= 0x80) return {"", entry.label};
    key.numbers[field] = bigint::from_big_endian(*number);
  }
  return certified || rest.empty() ? key : PublicKey{"", entry.label};
}

}  // namespace

std::vector<PublicKey> keys_in(std::string_view text) {
  std::vector<PublicKey> keys;
  std::ranges::transform(entries_of(text), std::back_inserter(keys), parse);
  return keys;
}

std::optional<pem::Key> decode(ConstBytes bytes, std::string_view name, const std::string& type) {
  std::optional<pem::Key> key;
  std::set<decltype(PublicKey::numbers)> different;
  std::string other_type;
  for (const PublicKey& each : keys_in(pem::text_of(pem::narrowed(bytes)))) {
    if (each.type.empty())
      fail(Cause::bad_input, "the SSH key in {} is cut short, altered or split over lines", name);
    const std::string found = each.type == "ssh-rsa" ? "RSA" : each.type == "ssh-dss" ? "DSA" : "";
    if (found.empty() || (!type.empty() && found != type)) {
      other_type = each.type;
      continue;
    }
    key = pem::Key{found, pem::Part::public_key, each.numbers};
    different.insert(each.numbers);
  }
  const std::string wanted = type.empty() ? "RSA or DSA" : type;
  if (different.size() > 1) {
    fail(Cause::bad_input,
         "{} holds {} different SSH keys of type {}; put the one that you mean in a file alone", name,
         different.size(), wanted);
  }
  if (!key && !other_type.empty())
    fail(Cause::bad_input, "{} holds an SSH key of type {}, not {}", name, other_type, wanted);
  return key;
}

}  // namespace pqrsa::schemes::openssh
