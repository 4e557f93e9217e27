// The keys of earlier audits, with their product. docs/audit.md gives the format.
#pragma once

#include "host/audit/entry.hpp"
#include "host/bigint/raw_file.hpp"
#include "host/storage/digest.hpp"

namespace pqrsa::audit {

/// Every rank calls it. The root passes on each entry and checks the whole file. The product is read in
/// place.
bigint::Integer read_corpus(jobs::Job& job, const storage::File& file,
                            const std::function<void(const Entry&)>& visit);

/// For the root, inside Job::serial_pass.
class CorpusWriter {
 public:
  /// The product has no leading zeros.
  CorpusWriter(jobs::Job& job, bigint::ByteSink sink, const bigint::Integer& product);

  void add(const Entry& entry);
  void finish();

 private:
  void write(storage::ConstBytes bytes);
  void flush();

  bigint::ByteSink sink_;
  storage::Checksum checksum_;
  std::vector<std::uint8_t> block_;
};

}  // namespace pqrsa::audit
