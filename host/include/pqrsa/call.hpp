// How one call runs: stopping, progress, resuming, and what it may replace.
#pragma once

#include <functional>
#include <optional>
#include <pqrsa/files.hpp>
#include <stop_token>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pqrsa {

/// How far the current stage of a call has come.
struct Progress {
  std::string stage = {};
  std::string unit = {};    ///< "bytes", "primes" or "lines".
  double done = 0;          ///< By earlier runs too.
  double total = 0;         ///< 0 if it is not known.
  double rate = 0;          ///< Units a second, in this run.
  double seconds = 0;       ///< Since the stage began in this run.
  double seconds_left = 0;  ///< 0 if it is not known.
  double saved = 0;         ///< How much of `done` a kill would not lose.
};

/// "3 MiB", "2.50 primes"
[[nodiscard]] std::string amount_text(std::string_view unit, double amount);
/// One line with the stage, the rate and the time left. Unless `columns` is 0, it has a bar and fits them.
[[nodiscard]] std::string describe(const Progress& progress, unsigned columns = 0);

/// Of exponentiation. It changes no result.
enum class Method { automatic, montgomery, rns };

struct Call {
  /// The call then throws Cause::stopped, within about a second. If it can resume, it saves first.
  std::stop_token stop = {};
  /// Called on the root a few times a second, from one thread. It must not throw or call the library.
  std::function<void(const Progress&)> on_progress = {};

  /// Whether to keep a work directory, from which the same call resumes after a stop or a kill. That needs
  /// regular files for the inputs and outputs. The pqrsa program can resume the same job, and the reverse.
  bool resumable = false;
  std::filesystem::path work_directory = {};  ///< Empty: the output's name with ".work".
  double checkpoint_seconds = 300;            ///< The most work that a kill may lose.
  std::optional<double> max_seconds = {};     ///< After so long, it saves and throws Cause::stopped.

  /// Whether an output may replace a file. A private key never is, nor an input, but by encryption in place.
  bool replace = false;
  /// Other files that are never replaced, each after what messages call it.
  std::vector<std::pair<std::string, File>> spared = {};

  Passphrase passphrase = {};  ///< Opens the call's private keys.
  Method method = Method::automatic;
  bool experimental = false;  ///< Allows methods whose security is an open question.
  /// If not empty, a file for what each phase of the job has cost in all its runs. See docs/cluster.md.
  std::filesystem::path timings = {};
};

}  // namespace pqrsa
#pragma GCC visibility pop
