// What the Paillier calls share: a job with a key, and rows that are dealt out over threads and ranks.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <pqrsa/paillier.hpp>

#include "host/api/session.hpp"
#include "host/records/rows.hpp"
#include "host/schemes/paillier/json.hpp"

namespace pqrsa::paillier {

using namespace api;
using namespace records;
namespace scheme = schemes::paillier;

/// The start of the assignment of the command `name` on those inputs. `described` are its options that the
/// first release put in the description.
Assignment assignment_of(Session& session, std::string_view name, const std::vector<Input>& inputs,
                         const Output& output,
                         std::initializer_list<std::pair<const char*, std::string>> described = {});
/// A flag, as the description has it.
inline std::string described_flag(bool set) { return set ? "true" : ""; }

/// Parses a ciphertext, and unless told otherwise also makes sure that it is a unit.
scheme::Ciphertext ciphertext_in(const Entry& entry, const scheme::PublicKey& key, bool unit = true);

using Rows = std::span<const Row>;

/// One of the context's inputs, as ciphertexts under that key.
Source ciphertext_source(const scheme::PublicKey& key, std::size_t input = 0);

/// What a call writes for each row.
enum class Answer { ciphertexts, shares, numbers, nothing };

/// As in RowHandler, but for `answer`.
struct Work {
  std::string_view phase;
  std::vector<Source> sources;
  Answer output = Answer::ciphertexts;
  storage::Access access = Access::shared;
  /// A row's time, in powers by n modulo n^(s+1), and the most powers that it has in one batch.
  double effort = 1;
  std::uint64_t powers = 1;
  std::uint64_t least_rows = 1;  ///< In a task, if the batch has enough for every core.
  std::function<void(const Row&)> check = {};
  /// Answers some rows in a task, on any thread and rank. It may refuse one of their entries.
  std::function<std::string(const scheme::Engine&, Rows)> answer;
  std::function<std::string(std::string_view)> digest = {};
  std::function<std::string()> ending = {};
};

/// The key in a file that the root reads, on every rank.
class LoadedKey {
 public:
  LoadedKey(Session& session, jobs::Job& job, const storage::File& file);

  // Each refuses a key of another kind. A private key or a share serves as a public one.
  [[nodiscard]] const scheme::PublicKey& public_key() const { return scheme::public_part(key_); }
  const scheme::PrivateKey& private_key();
  const scheme::KeyShare& key_share();
  /// Refuses the key, with words that follow its name.
  [[noreturn]] void refuse_key(std::string_view problem) const;

 private:
  template <class Key>
  const Key& checked(std::string_view complaint);

  jobs::Job& key_job_;
  std::string key_name_;
  scheme::AnyKey key_;
};

/// A job on rows, whose key is the input after those of the assignment.
class KeyJob : private Context, public LoadedKey {
 public:
  KeyJob(Session& session, const Input& key, const Assignment& assignment);

  Context& context() { return *this; }
  /// On all ranks together.
  scheme::Engine engine() { return {job(), session_.method()}; }

  /// Answers all rows, and finishes the job.
  void run(const Work& work);

 private:
  Answers answer_batch(const Work& work, Rows rows);

  Session& session_;
};

}  // namespace pqrsa::paillier
