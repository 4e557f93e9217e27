#include <fmt/ranges.h>

#include <pqrsa/audit.hpp>

#include "host/api/session.hpp"
#include "host/audit/collection.hpp"
#include "host/audit/key_files.hpp"
#include "host/jobs/perform.hpp"
#include "host/records/guards.hpp"
#include "host/storage/sizes.hpp"

namespace pqrsa::rsa {
namespace {

using namespace api;
using storage::Path;
namespace batch = pqrsa::audit;

/// The keys and the findings each take this much of the budget while they are sorted.
std::uint64_t sorting_bytes(const Session& session) {
  return std::clamp(session.memory_bytes / 32, 4 * storage::kMiB, 256 * storage::kMiB);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return path != "-" && is_directory(path, ignored);
}

class Auditor {
 public:
  Auditor(Session& session, const std::vector<Input>& inputs, const Output& report, const Audit& request)
      : session_(session),
        request_(request),
        inputs_(session.paths(inputs)),
        report_path_(session.path(report)) {
    if (request.against) against_ = session.path(*request.against, "--against");
    if (request.save) corpus_path_ = session.path(*request.save);
    if (corpus_path_ && records::are_one_output(*corpus_path_, report_path_))
      fail(Cause::bad_input, "--save and the report name the same file");
  }

  AuditSummary run() {
    std::optional<Context> context;
    try {
      context.emplace(session_, assignment());
    } catch (const records::AlreadyDone&) {
      log::note("an earlier run had finished this job");
      const auto count = [&] { return batch::Report::count_factored(storage::File::open(report_path_)); };
      return {.factored = session_.ranks.broadcast({session_.is_root() ? count() : 0})[0]};
    }
    run(*context);
    return summary_;
  }

 private:
  /// Calls visit(the input's index, the file, whether it is in a folder).
  void for_each_file(const std::function<void(std::size_t, const Path&, bool)>& visit,
                     bool warns = false) const {
    const auto is_excluded = [&](const Path& folder) {
      std::error_code ignored;
      const std::optional<Path> work = records::lasting_directory(session_.call, report_path_);
      return work && equivalent(folder, *work, ignored);
    };
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      if (!is_folder(inputs_[index])) {
        visit(index, inputs_[index], false);
        continue;
      }
      batch::for_each_file(
          inputs_[index], is_excluded, [&](const Path& path) { visit(index, path, true); }, warns);
    }
  }

  records::Assignment assignment() {
    records::Assignment assignment{
        .description = "rsa audit",
        .options = records::given({{"--json", records::flag(request_.as_json)},
                                   {"--column", request_.column},
                                   {"--save", records::flag(corpus_path_.has_value())}}),
        .output = report_path_};
    if (against_) assignment.inputs = {*against_};
    if (corpus_path_) assignment.pair = {*corpus_path_, report_path_};
    if (std::ranges::any_of(inputs_, storage::is_stream)) {
      assignment.outputs = {"-"};  // A job on a pipe is never resumed.
    } else {
      assignment.listed_inputs = [this](const auto& visit) {
        for_each_file([&](std::size_t, const Path& path, bool) { visit(path); });
      };
    }
    return assignment;
  }

  /// Finds a missing input before any is read, and keeps the outputs from replacing one. Returns their size.
  std::uint64_t survey() {
    std::vector<Path> outputs{report_path_, corpus_path_.value_or("")};
    std::erase_if(outputs, [](const Path& path) {
      std::error_code ignored;
      return !is_regular_file(path, ignored);
    });
    std::uint64_t bytes = 0;
    for_each_file([&](std::size_t, const Path& path, bool) {
      if (storage::is_stream(path)) return;
      bytes += storage::File::open(path).size().value_or(0);
      const auto is_this = [&](const Path& output) { return equivalent(path, output); };
      if (std::ranges::any_of(outputs, is_this)) session_.spared.add_data(path);
    });
    return bytes;
  }

  [[nodiscard]] std::uint64_t things_found() const {
    std::uint64_t count = summary_.keys;
    for (const auto& [kind, number] : summary_.skipped) count += number;
    return count;
  }

  /// A file that was named must hold a key of some type. In a folder, one that holds none is only counted.
  void read_inputs(jobs::Job& job, batch::Collection& keys) {
    std::uint64_t files_without_keys = 0;
    const auto read_file = [&](std::size_t index, const Path& path, bool in_folder) {
      const storage::File file = session_.open(path);
      const std::uint64_t before = things_found();
      const std::string_view other =
          batch::read_keys(file, {index, path == "-" ? "-" : file.name()}, request_.column, keys,
                           [&](std::uint64_t bytes) { job.advance(bytes); });
      const std::string problem = keys.take_first_problem();
      if (things_found() != before) return;
      if (!in_folder && !other.empty())
        fail(Cause::bad_input, "{} holds no key: it is {}", file.name(), other);
      if (!in_folder && !problem.empty())
        fail(Cause::bad_input, "{}; no key in the file can be read", problem);
      if (!problem.empty()) return;
      if (!other.empty() && other != batch::kUnknownBinary) {
        keys.unreadable({index, file.name(), 1}, fmt::format("it is {}", other));
        keys.take_first_problem();
        return;
      }
      if (!in_folder && file.size() == 0) return log::warning(fmt::format("{} is empty", file.name()));
      if (!in_folder) fail(Cause::bad_input, "{} holds no key in a format that is known here", file.name());
      if (files_without_keys++ == 0)
        log::warning(fmt::format("{} holds no key", batch::printable(file.name())));
    };
    for_each_file(read_file, true);
    if (files_without_keys > 1)
      log::warning(fmt::format("{} more files hold no key", files_without_keys - 1));
    if (things_found() == 0 && !against_) fail(Cause::bad_input, "the input holds no key that can be read");
  }

  void summarise() const {
    std::vector<std::string> skipped;
    skipped.reserve(summary_.skipped.size());
    for (const auto& [kind, count] : summary_.skipped)
      skipped.push_back(fmt::format("{} {}", count, batch::printable(kind)));
    log::note(fmt::format("audited {} RSA keys{}: {} factored, {} duplicate, {} invalid{}{}", summary_.keys,
                          against_ ? fmt::format(" against {}", summary_.corpus_keys) : "", summary_.factored,
                          summary_.duplicates, summary_.invalid, skipped.empty() ? "" : "; skipped ",
                          fmt::join(skipped, ", ")));
    if (summary_.unreadable != 0)
      log::warning(
          fmt::format("{} entries could not be read, and were not audited; the report has them as invalid",
                      summary_.unreadable));
  }

  void run(Context& context) {
    jobs::Job& job = context.job();
    const std::uint64_t input_bytes = job.on_root([&] { return storage::SecretLimbs{survey()}; })[0];
    storage::OutputFile corpus_file =
        corpus_path_ ? context.open_output(*corpus_path_, Access::owner, Content::binary) : jobs::no_output();
    storage::OutputFile report_file = context.open_output(report_path_, Access::owner, Content::text);

    storage::Sorter entries(context.machine().scratch_directory(), "keys", sorting_bytes(session_));
    storage::Sorter findings(context.machine().scratch_directory(), "findings", sorting_bytes(session_));
    batch::Report report(findings, summary_, request_.as_json);
    batch::Collection keys(entries, report, summary_);
    bigint::Integer earlier;
    if (against_) {
      job.begin_phase("reading the corpus", jobs::Unit::bytes, context.input(0).size().value_or(0));
      earlier =
          batch::read_corpus(job, context.input(0), [&](const batch::Entry& entry) { keys.add_old(entry); });
    }
    job.begin_phase("reading keys", jobs::Unit::bytes, input_bytes);
    job.do_on_root([&] { read_inputs(job, keys); });
    job.begin_phase("sorting keys", jobs::Unit::bytes, 0);
    const batch::Collection::Lists moduli = keys.list_moduli(job);

    // A corpus has each modulus twice: alone, and in the product.
    const std::uint64_t corpus_bytes = corpus_path_ ? 2 * moduli.all.limbs() * kLimbBytes : 0;
    const batch::SharedPrimes shared = jobs::perform(job, corpus_file, corpus_bytes, [&](jobs::Job& stages) {
      // A file may have changed between the reading and the job's first checkpoint.
      if (stages.least(moduli.checksum) != moduli.checksum) jobs::start_over();
      return batch::find_shared_primes(stages, moduli.all, moduli.fresh, earlier, corpus_path_.has_value());
    });

    job.begin_phase("writing", jobs::Unit::bytes, 0);
    summary_.factored = job.on_root([&] {
      std::optional<batch::CorpusWriter> corpus;
      if (corpus_path_)
        corpus.emplace(job, corpus_file.sink(),
                       shared.product.window(0, bigint::significant_limbs(job, shared.product)));
      keys.conclude(job, shared, corpus ? &*corpus : nullptr);
      if (corpus) corpus->finish();
      report.write(report_file.sink());
      return storage::SecretLimbs{summary_.factored};
    })[0];
    corpus_path_ ? context.finish(corpus_file, report_file) : context.finish(report_file);
    if (context.is_root()) summarise();
  }

  Session& session_;
  const Audit& request_;
  std::vector<std::string> inputs_;
  Path report_path_;
  std::optional<std::string> against_;
  std::optional<Path> corpus_path_;
  AuditSummary summary_;
};

}  // namespace

AuditSummary audit(Engine& engine, const std::vector<Input>& inputs, const Output& report,
                   const Audit& request, const Call& call) {
  AuditSummary summary;
  Session::run(engine, call,
               [&](Session& session) { summary = Auditor(session, inputs, report, request).run(); });
  return summary;
}

}  // namespace pqrsa::rsa
