// What a post-quantum key or an audit will cost, before it begins. See docs/plan.md.
#pragma once

#include <optional>
#include <pqrsa/keys.hpp>
#include <pqrsa/machine.hpp>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pqrsa {

/// Where the job would run. What is left out is as on the machine that was timed, or else usual.
struct Site {
  std::optional<std::uint64_t> ranks = {};
  std::optional<std::uint64_t> threads = {};  ///< This and the next three are for each rank.
  std::optional<std::uint64_t> memory_bytes = {};
  std::optional<std::uint64_t> gpus = {};
  std::optional<std::uint64_t> network_rate = {};  ///< In bytes a second.
  std::optional<std::uint64_t> disk_rate = {};     ///< Likewise, for all ranks together.
  std::optional<std::uint64_t> gpu_bytes = {};
};

struct Plan : Report {
  struct Operation {
    std::string name;  ///< "keygen", "encrypt" or "decrypt".
    double seconds = 0;
    std::uint64_t memory_bytes = 0;  ///< Of each rank.
    std::uint64_t disk_bytes = 0;
    double least_seconds = 0;  ///< These two bound what is likely. docs/plan.md says how.
    double most_seconds = 0;
  };
  std::vector<Operation> operations;
};

/// From the JSON of a benchmark, or else from timing the engine for a few seconds. It works on the calling
/// process alone.
[[nodiscard]] Plan plan_key(Engine& engine, const KeySize& size, const Site& site = {},
                            const std::optional<Input>& benchmark = {}, const Call& call = {});

/// Likewise for an audit of so many distinct RSA keys, given in hex. Its one operation is "audit".
[[nodiscard]] Plan plan_audit(Engine& engine, std::uint64_t keys, std::uint64_t modulus_bits = 2048,
                              const Site& site = {}, const std::optional<Input>& benchmark = {},
                              const Call& call = {});

/// A Slurm script that runs `program keygen`, with more `options` of that command, until the key is made.
/// With `shares`, it submits a job array that does the search in so many, and a job that finishes the key
/// after it.
[[nodiscard]] std::string keygen_script(const KeySize& size, const Site& site,
                                        const std::filesystem::path& program,
                                        const std::filesystem::path& name,
                                        const std::vector<std::string>& options = {},
                                        std::optional<std::uint64_t> shares = {});

}  // namespace pqrsa
#pragma GCC visibility pop
