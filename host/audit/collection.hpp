// The keys of an audit, sorted by modulus, which brings equal ones together. Only the root has any.
#pragma once

#include "host/audit/corpus.hpp"
#include "host/audit/key_sink.hpp"
#include "host/audit/report.hpp"
#include "host/audit/shared_primes.hpp"

namespace pqrsa::audit {

class Collection final : public KeySink {
 public:
  Collection(storage::Sorter& entries, Report& report, rsa::AuditSummary& summary)
      : entries_(entries), report_(report), summary_(summary) {}

  void add(const Place& place, const mpz_class& modulus) override;
  void skip(std::string_view kind) override;
  void unreadable(const Place& place, std::string_view reason) override;
  void add_old(const Entry& entry);

  /// The place and the reason of the first key that could not be read since the last call. Empty if none.
  std::string take_first_problem() { return std::exchange(first_problem_, {}); }

  struct Lists {
    List all;
    List fresh;
    Limb checksum = 0;  ///< Of both.
  };
  /// Every rank calls it, once the last key is added. An even modulus takes part with its odd part.
  Lists list_moduli(Job& job);

  /// Reports the rest of the findings, and passes every entry to `corpus` if there is one.
  void conclude(Job& job, const SharedPrimes& shared, CorpusWriter* corpus);

 private:
  /// Calls visit(modulus, whether it is to be treated as new) for each distinct odd part.
  void for_each_distinct(Job& job, const std::function<void(const mpz_class&, bool)>& visit);

  storage::Sorter& entries_;
  Report& report_;
  rsa::AuditSummary& summary_;
  std::string first_problem_;
  bool has_short_modulus_ = false;
};

}  // namespace pqrsa::audit
