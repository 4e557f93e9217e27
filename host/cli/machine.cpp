#include <fmt/ranges.h>
#include <pqrsa/plan.hpp>

#include "host/cli/commands.hpp"
#include "host/cli/options.hpp"

namespace pqrsa::cli {
namespace {

void print_report(const Arguments& given, const Report& report) {
  print(given.has("--json") ? report.json : report.text);
}

/// Paths are made absolute, so that the script can be submitted from any folder.
void print_script(const Arguments& given, const Site& site) {
  if (!given.has("--output")) refuse("--sbatch needs the key's name, such as -o alice");
  if (given.has("--json")) refuse("give either --sbatch or --json");
  if (given.text("--seed-file") == "-")
    refuse("a batch job has no standard input; name a file with --seed-file");
  std::vector<std::string> options;
  // Otherwise the script chooses when it runs, since sbatch may be given another number of GPUs.
  if (given.text("--backend") != "auto") options.push_back("--backend=" + given.text("--backend"));
  for (const char* name : {"--seed-file", "--work", "--scratch"}) {
    if (given.has(name))
      options.push_back(fmt::format("{}={}", name, std::filesystem::absolute(given.text(name)).string()));
  }
  print(keygen_script(key_size_of(given), site, std::filesystem::read_symlink("/proc/self/exe"),
                      given.text("--output"), options, given.number("--array")));
}

void plan(const Arguments& given) {
  const bool is_audit = given.has("--audit");
  if (is_audit && (given.has("--size") || given.has("--params") || given.has("--prime-bits")))
    refuse("--audit takes the size of its keys with --bits");
  if (is_audit && given.has("--sbatch"))
    refuse("an audit's job script is audit.sbatch, which needs no filling in");
  if (!is_audit && given.has("--bits")) refuse("--bits is for --audit; a key's primes have --prime-bits");
  const KeySize size = is_audit ? KeySize() : key_size_of(given);
  const Site site{given.number("--ranks"),   given.number("--threads"),    given.size("--memory"),
                  given.number("--gpus"),    given.size("--network-rate"), given.size("--disk-rate"),
                  given.size("--gpu-memory")};
  if (given.has("--sbatch")) return print_script(given, site);
  if (given.has("--output") || given.has("--seed-file") || given.has("--array"))
    refuse("-o, --seed-file and --array are for the script of --sbatch; a plan goes to standard output");
  // --memory, --scratch and --work describe the job that is planned, and not this one.
  Engine engine(given.without({"--memory", "--scratch"}).options(given.has("--bench")));
  const std::optional<Input> benchmark = given.optional_file("--bench");
  const Call call = given.without({"--work"}).call();
  print_report(given, is_audit ? plan_audit(engine, *given.number("--audit"),
                                            given.number("--bits").value_or(2048), site, benchmark, call)
                               : plan_key(engine, size, site, benchmark, call));
}

void doctor(const Arguments& given) {
  const Examination examination = examine_machine(given.options());
  print_report(given, examination);
  if (!examination.fault.empty()) throw Exception(Cause::machine, examination.fault);
}

}  // namespace

std::vector<Command> machine_commands() {
  return {
      {.name = "plan",
       .summary = "Predict the time, memory, disk and traffic for a key or an audit",
       .options = after_shape_options(
           {{.name = "--audit", .value = "N", .help = "Or plan an audit of N RSA keys"},
            {.name = "--bits", .value = "B", .help = "Of those keys (default 2048)"},
            {.name = "--ranks", .value = "N", .help = "Each like the machine that was timed (default 1)"},
            {.name = "--bench", .value = "FILE", .help = "From `bench --json` (default: time this machine)"},
            {.name = "--gpus", .value = "N", .help = "For each rank (default: as timed)"},
            {.name = "--gpu-memory", .value = "SIZE", .help = "Of each GPU (default: as timed)"},
            {.name = "--disk-rate", .value = "SIZE", .help = "A second, for all ranks (default 1GiB)"},
            {.name = "--network-rate", .value = "SIZE", .help = "A second, for each rank (default 1GiB)"},
            json_option(),
            {.name = "--sbatch", .value = "", .help = "Print a Slurm script that makes the key instead"},
            {.name = "--array", .value = "N", .help = "In that script, search with a job array of N shares"},
            {.name = "--output",
             .value = "NAME",
             .help = "The key's name in that script",
             .short_name = "-o"},
            seed_option()}),
       .examples = {"pqrsa plan --size 1TiB --ranks 16 --memory 256GiB",
                    "pqrsa plan --size 1TiB --ranks 16 --sbatch -o alice > alice.sbatch"},
       .run = plan,
       .ranks = RunsOn::root},
      status_command(),
      {.name = "doctor",
       .summary = "Show this machine's back ends, and test them",
       .options = {json_option()},
       .examples = {"pqrsa doctor"},
       .run = doctor,
       .ranks = RunsOn::root},
      {.name = "bench",
       .summary = "Time this machine against plain GMP, in about half a minute",
       .options = {{.name = "--only",
                    .value = "SECTION...",
                    .help = fmt::format("Any of {}", fmt::join(benchmark_sections(), ", ")),
                    .many = true},
                   {.name = "--quick", .value = "", .help = "Rough figures, in a second or two"},
                   json_option()},
       .examples = {"pqrsa bench --threads 1", "pqrsa bench --only primes powers --json"},
       .run =
           [](const Arguments& given) {
             print_report(
                 given, benchmark(given.engine(), given.list("--only"), given.has("--quick"), given.call()));
           },
       .ranks = RunsOn::root},
  };
}

}  // namespace pqrsa::cli
