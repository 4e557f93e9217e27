#pragma once

#include "host/audit/key_sink.hpp"
#include "host/records/line_reader.hpp"

namespace pqrsa::audit {

void read_hex(std::string_view text, const Place& place, KeySink& sink);

/// Reads lines of hex, tables, PEM and SSH keys, in any mixture. `column` is empty, or the header of the
/// column that has the moduli.
void read_text(records::LineReader& lines, const Place& file, std::string_view column, KeySink& sink);

}  // namespace pqrsa::audit
