// The findings of an audit. They are gathered in any order, and written in that of the inputs.
#pragma once

#include <pqrsa/audit.hpp>

#include "host/audit/entry.hpp"
#include "host/bigint/raw_file.hpp"
#include "host/storage/sorter.hpp"

namespace pqrsa::audit {

/// Names come from strangers' keys, so one that could drive a terminal or pass for a finding is quoted.
std::string printable(std::string_view text);
/// "keys.txt:12", with the id or the label if there is one.
std::string describe(const Place& place);

class Report {
 public:
  Report(storage::Sorter& findings, rsa::AuditSummary& summary, bool as_json)
      : findings_(findings), summary_(summary), as_json_(as_json) {}

  /// Fails unless `divisor` splits the modulus.
  void factored(const Entry& entry, const mpz_class& divisor);
  void duplicate(const Entry& entry, const Place& other);
  /// `reason` is about "it". There is no modulus if none could be read.
  void invalid(const Place& place, const std::optional<mpz_class>& modulus, std::string_view reason);

  void write(const bigint::ByteSink& sink);

  /// How many lines of a report that was written earlier are of factored keys.
  static std::uint64_t count_factored(const storage::File& report);

 private:
  struct Finding;
  void add(const Finding& finding);

  storage::Sorter& findings_;
  rsa::AuditSummary& summary_;
  bool as_json_;
};

}  // namespace pqrsa::audit
