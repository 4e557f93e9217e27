// An external merge sort of byte strings, in lexicographic order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/storage/sealed_file.hpp"
#include "host/storage/work_directory.hpp"

namespace pqrsa::storage {

/// Strings are added, and then read in order, any number of times. They may be secret.
class Sorter {
 public:
  /// What does not fit in about `memory_bytes` goes to a sealed, nameless file in that directory.
  Sorter(WorkDirectory& directory, std::string name, std::uint64_t memory_bytes)
      : directory_(directory), name_(std::move(name)), memory_limbs_(memory_bytes / kLimbBytes) {}

  void add(std::string_view text);

  class Cursor {
   public:
    /// Nothing after the last. The text is good until the next call.
    std::optional<std::string_view> next();

   private:
    friend class Sorter;

    /// Reads one sorted run of the file.
    struct Run {
      std::uint64_t position;
      std::uint64_t end;
      SecretLimbs buffer = {};
      std::uint64_t start = 0;  ///< Of the current string, in the buffer.
    };

    explicit Cursor(const Sorter& sorter);
    /// Brings the whole of the run's current string into its buffer. Returns false at the run's end.
    bool load(Run& run) const;

    const Sorter& sorter_;
    std::size_t taken_ = 0;
    std::vector<Run> runs_;  ///< A heap, but for the last one, whose string was just returned.
  };
  /// Nothing may be added afterwards.
  Cursor read();

 private:
  void sort();
  void spill();

  WorkDirectory& directory_;
  std::string name_;
  std::uint64_t memory_limbs_;
  /// Each string is held as storage::text_words lays it out. A block is never moved once it has one.
  std::vector<SecretLimbs> blocks_;
  std::vector<const Limb*> held_;
  std::uint64_t held_limbs_ = 0;
  bool sorted_ = false;
  std::optional<SealedFile> file_;
  std::vector<std::uint64_t> run_ends_;
};

}  // namespace pqrsa::storage
