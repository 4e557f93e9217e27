#include <pqrsa/audit.hpp>

#include "host/cli/commands.hpp"
#include "host/cli/options.hpp"

namespace pqrsa::cli {
namespace {

void audit(const Arguments& given) {
  rsa::Audit request{.against = given.optional_file("--against"),
                     .as_json = given.has("--json"),
                     .column = given.text("--column")};
  if (given.has("--save")) request.save = given.file("--save");
  const std::uint64_t factored =
      rsa::audit(given.engine(), given.files("INPUT"), given.output(), request, given.call()).factored;
  if (factored != 0)
    throw Exception(Cause::rejected,
                    fmt::format("{} {} factored", factored, factored == 1 ? "key was" : "keys were"));
}

}  // namespace

Command audit_command() {
  return {
      .name = "rsa audit",
      .summary = "Find the RSA keys that share a prime, and factor them",
      .options =
          {{.name = "INPUT",
            .value = "",
            .help = "Moduli in hex, CSV, PEM, DER, SSH keys, JWK sets, or folders",
            .fallback = "-",
            .many = true},
           {.name = "--save", .value = "CORPUS", .help = "Keep all the keys and their product"},
           {.name = "--against", .value = "CORPUS", .help = "Also compare with the keys that --save kept"},
           {.name = "--column", .value = "NAME", .help = "The column of a CSV file that has the moduli"},
           json_option(),
           output_option("The report, which holds factors"),
           force_option()},
      .examples = {"pqrsa rsa audit keys", "pqrsa rsa audit keys --save may.corpus -o may.txt",
                   "pqrsa rsa audit small --against may.corpus --json"},
      .run = audit};
}

}  // namespace pqrsa::cli
