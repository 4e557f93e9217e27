#pragma once

#include "host/audit/key_sink.hpp"
#include "host/records/line_reader.hpp"

namespace pqrsa::audit {

/// Finds JSON Web Keys, and strings of PEM, at any depth of any number of JSON texts, in constant memory.
void read_json(records::LineReader& lines, const Place& file, KeySink& sink);

}  // namespace pqrsa::audit
