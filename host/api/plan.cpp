#include <pqrsa/plan.hpp>

#include "host/api/devices.hpp"
#include "host/api/key_use.hpp"
#include "host/api/plan_report.hpp"
#include "host/plan/job_script.hpp"

namespace pqrsa {
namespace {

using namespace api;
using plan::Source;
using Amount = plan::Sourced<std::uint64_t>;

constexpr std::uint64_t kMostRanks = 1 << 16;
// The most that Slurm can be set to allow.
constexpr std::uint64_t kMostArrayTasks = 4000001;
constexpr std::uint64_t kMostGpus = 64;
constexpr std::uint64_t kMostThreads = 1 << 16;
constexpr std::uint64_t kMostAuditedKeys = std::uint64_t{1} << 32;
// An audit needs only the timings of products, so the others are taken where they are soon done.
constexpr std::uint64_t kQuickPrimeBits = 512;
// One solid-state disk, and 10-gigabit Ethernet.
constexpr Amount kUsualRate{storage::kGiB, Source::assumed};

Amount size_or(std::string_view name, const std::optional<std::uint64_t>& bytes, Amount fallback) {
  if (bytes && *bytes < storage::kMiB)
    fail(Cause::bad_input, "{} is at least 1MiB, not '{}'", name, storage::exact_size(*bytes));
  return bytes ? Amount{*bytes, Source::given} : fallback;
}

Amount number_or(std::string_view name, const std::optional<std::uint64_t>& number, std::uint64_t most,
                 Amount fallback) {
  return number ? Amount{in_range(name, *number, 1, most), Source::given} : fallback;
}

/// All but the processors, so that a slip is refused before anything is timed.
plan::Site site_of(const Site& site, std::uint64_t usual_memory_bytes) {
  return {.ranks = number_or("--ranks", site.ranks, kMostRanks, {1, Source::assumed}),
          .workers = {},
          .memory_bytes = size_or("--memory", site.memory_bytes, {usual_memory_bytes, Source::assumed}),
          .card_bytes = {},
          .disk_rate = size_or("--disk-rate", site.disk_rate, kUsualRate),
          .network_rate = size_or("--network-rate", site.network_rate, kUsualRate)};
}

void add_processors(plan::Site& site, const Site& wanted, const plan::Figures& figures) {
  site.workers = {figures.workers, figures.source};
  if (figures.card_bytes != 0) {
    site.workers = number_or("--gpus", wanted.gpus, kMostGpus, site.workers);
    site.card_bytes = size_or("--gpu-memory", wanted.gpu_bytes, {figures.card_bytes, figures.source});
  } else if (wanted.gpus || wanted.gpu_bytes) {
    fail(Cause::bad_input,
         "--gpus and --gpu-memory need timings of a GPU; run `pqrsa bench --json` on one, and give --bench");
  } else {
    site.workers = number_or("--threads", wanted.threads, kMostThreads, site.workers);
  }
}

Plan make_plan(Engine& engine, const keys::Shape& shape, bool is_audit, const Site& site,
               const std::optional<Input>& benchmark, const Call& call) {
  Plan result;
  const auto predict = [&](Session& session) {
    PlanFigures report{.shape = shape, .is_audit = is_audit, .site = site_of(site, session.memory_bytes)};
    if (!benchmark) {
      require_real(session.engine().devices.front()->info());
      log::note("timing this machine for a few seconds");
    }
    Context context(session);
    jobs::Job& job = context.job();
    report.figures = benchmark ? plan::read_bench_file(session.open(session.path(*benchmark)))
                               : plan::measure_figures(job, is_audit ? kQuickPrimeBits : shape.prime_bits);
    if (report.figures.rough)
      log::warning("the timings are from `bench --quick`, and may be off severalfold");
    add_processors(report.site, site, report.figures);
    report.rates = plan::rates_for(report.shape, report.figures);
    report.predictions = is_audit ? std::vector{plan::predict_audit(job, shape, report.site, report.rates)}
                                  : plan::predict(job, shape, report.site, report.rates);
    for (plan::Prediction& each : report.predictions)
      plan::add_range(each, report.rates, report.figures.rough);
    result = {{as_text(report), as_json(report)}, {}};
    for (const plan::Prediction& each : report.predictions)
      result.operations.push_back({each.operation, each.seconds(), each.memory_bytes, each.disk_bytes,
                                   each.least_seconds, each.most_seconds});
  };
  Session::run(engine, call, predict, Reach::this_process);
  return result;
}

}  // namespace

Plan plan_key(Engine& engine, const KeySize& size, const Site& site, const std::optional<Input>& benchmark,
              const Call& call) {
  return make_plan(engine, shape_of(size), false, site, benchmark, call);
}

Plan plan_audit(Engine& engine, std::uint64_t keys, std::uint64_t modulus_bits, const Site& site,
                const std::optional<Input>& benchmark, const Call& call) {
  const keys::Shape shape{.prime_bits = round_up(in_range("--bits", modulus_bits, 512, 16384), kLimbBits),
                          .prime_count = in_range("--audit", keys, 2, kMostAuditedKeys)};
  return make_plan(engine, shape, true, site, benchmark, call);
}

/// The name is made absolute, so that the script can be submitted from any folder.
std::string keygen_script(const KeySize& size, const Site& site, const std::filesystem::path& program,
                          const std::filesystem::path& name, const std::vector<std::string>& options,
                          std::optional<std::uint64_t> shares) {
  const keys::Shape shape = shape_of(size);
  plan::KeygenJob job{.program = program,
                      .name = std::filesystem::absolute(pair_name(name)),
                      .options = {"--size=" + storage::exact_size(shape.modulus_bytes()),
                                  fmt::format("--prime-bits={}", shape.prime_bits)},
                      .ranks = site_of(site, 0).ranks.value};
  if (site.threads) job.threads = in_range("--threads", *site.threads, 1, kMostThreads);
  if (site.gpus) job.gpus = in_range("--gpus", *site.gpus, 1, kMostGpus);
  if (shares) job.shares = in_range("--array", *shares, 1, kMostArrayTasks);
  job.memory_bytes = site.memory_bytes;
  if (site.memory_bytes) job.options.push_back("--memory=" + storage::exact_size(*site.memory_bytes));
  job.options.insert(job.options.end(), options.begin(), options.end());
  return plan::job_script(job);
}

}  // namespace pqrsa
