// What a running job tells `pqrsa status`, through a file in its work directory. It holds no secret.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/jobs/status.hpp"
#include "host/jobs/usage.hpp"
#include "host/storage/file.hpp"

namespace pqrsa::jobs {

struct Report {
  std::string job;
  std::vector<std::string> ranks;  ///< The node and the device of each.
  Status status;
  std::int64_t updated = 0;  ///< Unix time.
  std::int64_t saved = 0;    ///< Likewise, of the last checkpoint of this run; 0 if none.
  std::uint64_t runs = 0;
  Usage usage = {};          ///< Of all those runs.
  std::string process = {};  ///< "process 12 on node7"
};

inline constexpr const char* kStatusFile = "status.json";

/// One name for all of them.
std::string name_of_ranks(const std::vector<std::string>& ranks);

void write_report(const storage::Path& path, const Report& report);
/// Refuses a file that is missing or damaged.
Report read_report(const storage::Path& path);

/// The file of --timings, which docs/cluster.md describes.
std::string timings_text(const Report& report, bool finished);
/// How every such file starts.
inline constexpr std::string_view kTimingsStart = "{\n  \"pqrsa_timings\"";

}  // namespace pqrsa::jobs
