// Lists of numbers of mixed sizes, in a job's pieces.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "host/bigint/integer.hpp"

namespace pqrsa::audit {

using bigint::Integer;
using jobs::Job;
using storage::Extent;

/// A tree needs leaves of one width, so a number is padded to the next of 1, 2, 3, 4, 6, 8, 12, ... limbs.
std::uint64_t padded_width(std::uint64_t limbs);

/// How many numbers a list has of each padded width.
using Census = std::map<std::uint64_t, std::uint64_t>;

/// A list of moduli is in increasing order, and they are odd and above 1. A list of values that belong to
/// them, such as their divisors, has the same widths and counts.
struct List {
  std::vector<Extent> groups = {};  ///< One for each width, from the narrowest. None is empty.

  /// Its contents are yet to be written.
  static List create(Job& job, const Census& census);

  [[nodiscard]] Census census() const;
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] std::uint64_t limbs() const;
  [[nodiscard]] List slice(std::uint64_t first, std::uint64_t numbers) const;
};

// These two serve the root, inside Job::serial_pass.

class Reader {
 public:
  Reader(Job& job, List list) : job_(job), rest_(std::move(list)) {}

  /// There must be another.
  mpz_class next();

 private:
  Job& job_;
  List rest_;
  storage::SecretLimbs block_;
  std::uint64_t width_ = 0;
  std::uint64_t taken_limbs_ = 0;
};

/// It must be given a number for every place of its list.
class Writer {
 public:
  Writer(Job& job, List list) : job_(job), rest_(std::move(list)) {}

  void add(const mpz_class& number);

 private:
  Job& job_;
  List rest_;
  storage::SecretLimbs block_;
};

/// Takes a modulus and its values in some lists.
using Filter = std::function<bool(const mpz_class& modulus, const std::vector<mpz_class>& values)>;
/// The root passes over lists that belong together.
void for_each_row(Job& job, const List& moduli, const std::vector<List>& values,
                  const std::function<void(const mpz_class&, const std::vector<mpz_class>&)>& visit);
/// The moduli that pass the filter.
List select(Job& job, const List& moduli, const std::vector<List>& values, const Filter& wanted);

}  // namespace pqrsa::audit
