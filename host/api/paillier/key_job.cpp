// A task takes its rows all the way from text to text, so that the root alone only reads and writes.
#include "host/api/paillier/key_job.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "host/modular/task_size.hpp"
#include "host/schemes/protected_text.hpp"
#include "host/storage/sizes.hpp"

namespace pqrsa::paillier {
namespace {

// The longest key, with all its shares' verification keys, has 700 KiB, or 950 KiB under a passphrase.
constexpr std::size_t kMaxShortFileBytes = 2 * storage::kMiB;
constexpr std::size_t kBlockBytes = 16 * storage::kKiB;
// A ciphertext's decimal digits take this many times its bytes, rounded up.
constexpr std::uint64_t kTextExpansion = 3;
// An answer's other fields, such as its key's identity and its bound.
constexpr std::uint64_t kFieldLimbs = 16;

Assignment with_key(Session& session, const Input& key, Assignment assignment) {
  assignment.inputs.push_back(session.path(key, "--key"));
  return assignment;
}

std::string read_short(const storage::File& file) {
  std::string text;
  for (std::size_t length = 0; length <= kMaxShortFileBytes;) {
    text.resize(length + kBlockBytes);
    length += file.read(storage::writable_bytes_of(text).subspan(length));
    if (length < text.size()) return text.erase(length);
  }
  fail(Cause::bad_input, "{} is longer than the limit of {}", file.name(),
       storage::rounded_size(kMaxShortFileBytes));
}

/// The JSON in a key's file, which may be under a passphrase. Only the root calls it.
storage::SecretLimbs read_key_words(Session& session, const storage::File& file) {
  const std::string text = read_short(file);
  keys::Keyring keyring = session.keyring_for(file.name());
  const std::optional<storage::SecretBytes> opened =
      schemes::open_protected_text(storage::bytes_of(text), file.name(), keyring);
  return storage::text_words(
      opened ? std::string_view(reinterpret_cast<const char*>(opened->data()), opened->size())
             : std::string_view(text));
}

/// Answers the rows before the first bad one.
Answers answer_some(const Work& work, const scheme::Engine& arithmetic, Rows rows) {
  Answers answers;
  while (!rows.empty()) {
    try {
      answers.text = work.answer(arithmetic, rows);
      break;
    } catch (const BadEntry& bad) {
      const auto culprit = std::ranges::find_if(rows, [&](const Row& row) {
        return std::ranges::any_of(row, [&](const Entry& entry) { return &entry == bad.entry; });
      });
      if (culprit == rows.end()) throw;
      answers.refusal = bad;
      rows = {rows.begin(), culprit};
    }
  }
  return answers;
}

/// Each task's first row, its failure or 0, and then two texts: its answers and its refusal.
void append_part(storage::SecretLimbs& words, std::uint64_t first_row, const Answers& answers) {
  words.push_back(first_row);
  words.push_back(answers.refusal ? static_cast<Limb>(answers.refusal->cause()) : 0);
  for (const std::string_view text :
       {std::string_view(answers.text), std::string_view(answers.refusal ? answers.refusal->what() : "")})
    std::ranges::copy(storage::text_words(text), std::back_inserter(words));
}

Answers join_parts(std::span<const Limb> words) {
  const auto take_text = [&] {
    std::string text = storage::words_text(words);
    words = words.subspan(1 + limbs_for_bytes(text.size()));
    return text;
  };
  std::map<std::uint64_t, Answers> parts;
  while (!words.empty()) {
    Answers& part = parts[words[0]];
    const Limb failure = words[1];
    words = words.subspan(2);
    part.text = take_text();
    if (const std::string message = take_text(); failure != 0)
      part.refusal.emplace(static_cast<Cause>(failure), message);
  }
  Answers all;
  for (const auto& [first_row, part] : parts) {
    all.text += part.text;
    all.refusal = part.refusal;
    if (all.refusal) break;
  }
  return all;
}

}  // namespace

Assignment assignment_of(Session& session, std::string_view name, const std::vector<Input>& inputs,
                         const Output& output,
                         std::initializer_list<std::pair<const char*, std::string>> described) {
  Assignment assignment{
      .description = fmt::format("paillier {}", name), .inputs = {}, .output = session.path(output)};
  for (const Input& input : inputs) assignment.inputs.push_back(session.path(input));
  for (const auto& [option, value] : described) {
    if (!value.empty()) assignment.description += fmt::format(" {}={}", option, value);
  }
  return assignment;
}

scheme::Ciphertext ciphertext_in(const Entry& entry, const scheme::PublicKey& key, bool unit) {
  return entry.read([&](std::string_view text) {
    scheme::Ciphertext ciphertext = scheme::parse_ciphertext(key, text);
    if (unit) scheme::require_unit(key, ciphertext.value);
    return ciphertext;
  });
}

Source ciphertext_source(const scheme::PublicKey& key, std::size_t input) {
  return {input, {.syntax = Syntax::objects, .check_wrapper = [&key](std::string_view text) {
                    scheme::check_list_wrapper(key, text);
                  }}};
}

KeyJob::KeyJob(Session& session, const Input& key, const Assignment& assignment)
    : Context(session, with_key(session, key, assignment)),
      LoadedKey(session, job(), input(assignment.inputs.size())),
      session_(session) {}

LoadedKey::LoadedKey(Session& session, jobs::Job& job, const storage::File& file)
    : key_job_(job), key_name_(file.name()) {
  const std::string text = storage::words_text(job.on_root([&] { return read_key_words(session, file); }));
  try {
    key_ = scheme::parse_key(text);
  } catch (const Exception& error) {
    refuse_key(fmt::format("is not a Paillier key: {}", error.what()));
  }
}

void LoadedKey::refuse_key(std::string_view problem) const {
  fail(Cause::bad_input, "{} {}", key_name_, problem);
}

template <class Key>
const Key& LoadedKey::checked(std::string_view complaint) {
  const Key* key = std::get_if<Key>(&key_);
  if (key == nullptr) refuse_key(complaint);
  try {
    scheme::check({key_job_, bigint::Method::montgomery}, *key);
  } catch (const Exception& error) {
    if (error.cause() != Cause::bad_input) throw;
    refuse_key(fmt::format("is damaged: {}", error.what()));
  }
  return *key;
}

const scheme::PrivateKey& LoadedKey::private_key() {
  return checked<scheme::PrivateKey>(
      public_key().threshold ? "belongs to a key that is held in shares; use decrypt-share and then combine"
                             : "is a public key, and this needs the private one");
}

const scheme::KeyShare& LoadedKey::key_share() {
  return checked<scheme::KeyShare>("is not a share; `pqrsa paillier deal` makes them");
}

Answers KeyJob::answer_batch(const Work& work, Rows rows) {
  jobs::Job& job = context().job();
  const std::uint64_t width = mpz_size(public_key().modulus.get_mpz_t());
  // Tasks run side by side, so they could not time the methods themselves.
  const bigint::Method method = bigint::choose_method(job, session_.method(), width);
  const modular::TaskSize size = modular::rows_per_task(job, method, rows.size(), width, work.powers);

  storage::SecretLimbs words;
  std::mutex mutex;
  job.run(
      {.name = "rows",
       .tasks = rows.size(),
       .portion = std::max(size.rows, std::min(work.least_rows, ceil_div(rows.size(), job.layout().lanes))),
       .task_limbs = size.task_limbs,
       .unit = jobs::Unit::lines,
       .amount = static_cast<double>(rows.size()),
       .run = [&](jobs::Task& task) {
         jobs::Job inner(task);
         const Answers answers = answer_some(work, {inner, method}, rows.subspan(task.index(), task.count()));
         const std::scoped_lock lock(mutex);
         append_part(words, task.index(), answers);
       }});
  return join_parts(job.all_gather(std::move(words)));
}

void KeyJob::run(const Work& work) {
  const std::uint64_t width = mpz_size(public_key().modulus.get_mpz_t());
  const auto power_work = static_cast<double>(width * width * mpz_size(public_key().n.get_mpz_t()));
  std::vector<Row> batch;
  const auto add = [&](Row row) {
    Cost cost{.limbs = kFieldLimbs, .work = work.effort * power_work};
    for (const Entry& entry : row)
      cost.limbs +=
          std::max(limbs_for_bytes(entry.text.size()), kTextExpansion * width) + sizeof entry / kLimbBytes;
    batch.push_back(std::move(row));
    return cost;
  };
  const bool objects = work.output == Answer::ciphertexts || work.output == Answer::shares;
  answer_rows(context(),
              {.phase = work.phase,
               .sources = work.sources,
               .access = work.access,
               .check = work.check,
               .add = add,
               .answer = [&] { return answer_batch(work, std::exchange(batch, {})); },
               .digest = work.digest,
               .ending = work.ending,
               .failure_mark = objects ? std::string(kFailureObject) : RowHandler().failure_mark,
               .least_answer_bytes = objects ? width * kLimbBytes : 0,
               // They have no bound, and each its own exponent.
               .keeps_version_1_answers = work.output == Answer::numbers || work.output == Answer::shares});
}

}  // namespace pqrsa::paillier
