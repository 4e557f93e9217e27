#include "host/audit/key_files.hpp"

#include <algorithm>

#include "host/audit/der_keys.hpp"
#include "host/audit/json_keys.hpp"
#include "host/audit/report.hpp"
#include "host/audit/text_keys.hpp"
#include "host/schemes/pem_text.hpp"
#include "host/storage/log.hpp"
#include "host/storage/sizes.hpp"

namespace pqrsa::audit {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kStartBytes = 4096;
constexpr std::size_t kMaxDerBytes = 64 * storage::kMiB;
constexpr std::uint64_t kMaxLineBytes = kMaxModulusBits / 4 + storage::kMiB;

bool is_binary(std::string_view start) {
  // DER starts with a sequence, whose length is no ASCII unless it is very short.
  const bool is_der = start.size() > 1 && start[0] == '0' && static_cast<unsigned char>(start[1]) >= 0x80;
  return is_der || start.find_first_of("\0\1\2\3"sv) != std::string_view::npos;
}

std::string_view other_format(std::string_view start) {
  if (start.starts_with("pqrsaCOR")) return "a corpus; name it with --against";
  if (start.starts_with("pqrsaPUB") || start.starts_with("pqrsaKEY")) return "a post-quantum key";
  const std::array magics{"\x1F\x8B"sv, "\x28\xB5\x2F\xFD"sv, "\xFD\x37zXZ"sv, "BZh"sv, "PK\3\4"sv};
  if (std::ranges::any_of(magics, [&](std::string_view magic) { return start.starts_with(magic); }))
    return "compressed; unpack it, or pipe it in";
  return start.starts_with("0\x81") || start.starts_with("0\x82")
             ? "DER that is damaged, or of an unknown kind"
             : kUnknownBinary;
}

/// known_hosts may start with "[host]:port".
bool is_json(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n[\xEF\xBB\xBF");
  return first < start.size() &&
         (start[first] == '{' ||
          (start[first] == '"' && start.substr(0, first).find('[') != std::string_view::npos));
}

}  // namespace

void for_each_file(const storage::Path& folder, const std::function<bool(const storage::Path&)>& is_excluded,
                   const std::function<void(const storage::Path&)>& visit, bool warns) {
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    const storage::Path& path = entry->path();
    std::error_code ignored;
    if (path.filename().native().starts_with(".pqrsa-")) continue;
    if (entry->is_regular_file(ignored)) {
      visit(path);
    } else if (entry->is_symlink(ignored)) {
      if (warns)
        log::warning(
            fmt::format("{} is a link that leads to no file, and is not followed", printable(path.native())));
    } else if (entry->is_directory(ignored) && !is_excluded(path) &&
               !(path.extension() == ".work" && exists(path / "job", ignored))) {
      for_each_file(path, is_excluded, visit, warns);
    }
  }
  if (problem) fail(Cause::bad_input, "cannot read the folder {}: {}", folder.string(), problem.message());
}

std::string_view read_keys(const storage::File& file, const Place& place, std::string_view column,
                           KeySink& sink, const std::function<void(std::uint64_t)>& advance) {
  storage::SecretBytes start(kStartBytes);
  start.resize(file.read(start));
  advance(start.size());
  // PowerShell redirects in UTF-16. Keys are ASCII, so it is enough to drop the zero bytes.
  const bool is_wide = schemes::pem::text_of(start).starts_with("\xFF\xFE") ||
                       schemes::pem::text_of(start).starts_with("\xFE\xFF");
  if (is_wide) start = schemes::pem::narrowed(start);

  if (is_binary(schemes::pem::text_of(start))) {
    for (std::size_t held = start.size(); start[0] == '0'; held = start.size()) {
      if (held > kMaxDerBytes)
        fail(Cause::bad_input, "{} is past the limit of 64 MiB for a file of DER", file.name());
      start.resize(2 * held);
      start.resize(held + file.read(std::span(start).subspan(held)));
      advance(start.size() - held);
      if (start.size() == held) break;
    }
    return read_der(start, {place.input, place.source, 1}, sink) ? ""
                                                                 : other_format(schemes::pem::text_of(start));
  }

  storage::ConstBytes unread = start;
  const auto read = [&](storage::Bytes out) {
    std::size_t length = std::min(unread.size(), out.size());
    std::copy_n(unread.begin(), length, out.begin());
    unread = unread.subspan(length);
    while (length == 0) {
      length = file.read_some(out);
      advance(length);
      if (length == 0) break;
      if (is_wide) length = std::remove(out.data(), out.data() + length, 0) - out.data();
    }
    return length;
  };
  records::LineReader lines(file.name(), read, kMaxLineBytes);
  is_json(schemes::pem::text_of(start)) ? read_json(lines, place, sink)
                                        : read_text(lines, place, column, sink);
  return "";
}

}  // namespace pqrsa::audit
