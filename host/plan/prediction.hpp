// Rehearses the real algorithms on the ranks of a site, and prices each stage that they run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/plan/rates.hpp"

namespace pqrsa::plan {

/// Where a job would run. Its ranks are all alike.
struct Site {
  Sourced<std::uint64_t> ranks;
  Sourced<std::uint64_t> workers;       ///< Threads or cards, of each rank.
  Sourced<std::uint64_t> memory_bytes;  ///< Of each rank.
  Sourced<std::uint64_t> card_bytes;    ///< Of each card; 0 on the CPU.
  Sourced<std::uint64_t> disk_rate;     ///< Bytes a second, for all ranks together.
  Sourced<std::uint64_t> network_rate;  ///< Bytes a second, for each rank.
};

struct Prediction {
  struct Stage {
    std::string phase;
    std::string name;
    double seconds = 0;
  };
  std::string operation;
  std::vector<Stage> stages = {};
  std::uint64_t memory_bytes = 0;      ///< The peak of one rank's arithmetic, and
  std::uint64_t card_bytes = 0;        ///< of one card's.
  std::uint64_t disk_bytes = 0;        ///< The peak of working files and output.
  std::uint64_t checkpoint_bytes = 0;  ///< The most that a checkpoint adds to that.
  std::uint64_t disk_traffic_bytes = 0;
  std::uint64_t network_traffic_bytes = 0;
  double least_seconds = 0;
  double most_seconds = 0;

  [[nodiscard]] double seconds() const;
};

/// Sets the range of its time, by a rule of thumb. `rough` timings are those of `bench --quick`.
void add_range(Prediction& prediction, const Rates& rates, bool rough);

/// For keygen, encrypt and decrypt. Fails as they would if a budget is too small for some stage.
std::vector<Prediction> predict(jobs::Job& job, const keys::Shape& shape, const Site& site,
                                const Rates& rates);

/// For an audit of as many distinct moduli as the shape has primes, and of their size. Few of them are weak.
Prediction predict_audit(jobs::Job& job, const keys::Shape& shape, const Site& site, const Rates& rates);

}  // namespace pqrsa::plan
