#pragma once

#include "host/audit/key_sink.hpp"

namespace pqrsa::audit {

/// Reads a block of RFC 4716, or a line with one key. Returns whether there was any.
bool read_ssh(std::string_view text, const Place& place, KeySink& sink);
/// The same for a line that may have several, as when files with no last line end are joined.
bool read_ssh_line(std::string_view line, const Place& place, KeySink& sink);

}  // namespace pqrsa::audit
