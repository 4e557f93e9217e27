// Finds the RSA keys that share a prime, among any number. See docs/audit.md.
#pragma once

#include <map>
#include <optional>
#include <pqrsa/engine.hpp>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pqrsa::rsa {

struct Audit {
  std::optional<Input> against = {};  ///< The corpus of earlier audits.
  std::optional<Output> save = {};    ///< For a corpus of those keys and the new ones.
  bool as_json = false;
  std::string column = {};  ///< If not empty, the header of the column of a table that has the moduli.
};

/// Only the root has the counts, but for `factored`. If an earlier run had already written the report, that
/// is the only one.
struct AuditSummary {
  std::uint64_t keys = 0;         ///< The RSA keys in the inputs, with their duplicates.
  std::uint64_t corpus_keys = 0;  ///< Those of `against`.
  /// How many there were of each other kind, such as "EC".
  std::map<std::string, std::uint64_t> skipped = {};
  std::uint64_t factored = 0;  ///< These three count the report's findings.
  std::uint64_t duplicates = 0;
  std::uint64_t invalid = 0;
  std::uint64_t unreadable = 0;  ///< Those of the invalid ones that gave no modulus, and so were not audited.
};

/// An input is a file of keys in any format, or a folder of such files. The report holds factors, which are
/// secrets. To find some is no failure of the call.
AuditSummary audit(Engine& engine, const std::vector<Input>& inputs, const Output& report,
                   const Audit& request = {}, const Call& call = {});

}  // namespace pqrsa::rsa
#pragma GCC visibility pop
