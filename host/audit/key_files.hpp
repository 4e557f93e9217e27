// Finds the files of an audit, and tells their formats by their contents.
#pragma once

#include <functional>

#include "host/audit/key_sink.hpp"
#include "host/storage/file.hpp"

namespace pqrsa::audit {

/// Visits the regular files in and below a folder, in no order. It follows links to files, and not to
/// folders. It leaves out the folders that `is_excluded`, and pqrsa's own work directories and temporary
/// files. If it `warns`, it names the links that it does not follow.
void for_each_file(const storage::Path& folder, const std::function<bool(const storage::Path&)>& is_excluded,
                   const std::function<void(const storage::Path&)>& visit, bool warns);

inline constexpr std::string_view kUnknownBinary = "binary, and no key or certificate in DER";

/// `advance` is told how many bytes each read brings. Returns what the file is if that is no format for keys,
/// such as "a compressed file; unpack it, or pipe it in". Otherwise it returns nothing.
std::string_view read_keys(const storage::File& file, const Place& place, std::string_view column,
                           KeySink& sink, const std::function<void(std::uint64_t)>& advance);

}  // namespace pqrsa::audit
