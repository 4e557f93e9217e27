#include <pqrsa/math.hpp>
#include <pqrsa/primes.hpp>

#include "host/cli/commands.hpp"
#include "host/cli/console.hpp"
#include "host/cli/options.hpp"

namespace pqrsa::cli {
namespace {

Option record_bits_option() {
  return {.name = "--bits", .value = "B", .help = "A record is B/8 bytes, rounded up", .required = true};
}

Option raw_option() {
  return {.name = "--raw", .value = "", .help = "Take the bytes as they are, even if they look like text"};
}

math::Text text_of(const Arguments& given) {
  return given.has("--raw") ? math::Text::accept : math::Text::refuse;
}

Option form_option(std::string name, std::string help) {
  return {.name = std::move(name),
          .value = "FORM",
          .help = std::move(help),
          .required = true,
          .choices = {"raw", "hex", "dec"}};
}

math::Form form_of(const Arguments& given, std::string_view name) {
  return given.text(name) == "raw"   ? math::Form::raw
         : given.text(name) == "hex" ? math::Form::hex
                                     : math::Form::decimal;
}

void list_primes(const Arguments& given) {
  const PrimeRequest request{
      given.number("--bits"),  *given.number("--count"), given.text("--kind"),
      given.text("--sampler"), given.text("--min"),      given.text("--max"),
      given.text("--modulus"), given.text("--residue"),  given.number("--subgroup-bits"),
      given.has("--factors"),  given.text("--format"),   seed_of(given)};
  generate_primes(given.engine(), request, given.output(), given.call());
}

void product(const Arguments& given) {
  const std::vector<double> seconds =
      math::product(given.engine(), given.file("RECORDS"), *given.number("--bits"), given.output(),
                    text_of(given), given.has("--levels"), given.call());
  for (std::size_t level = 0; level < seconds.size() && given.is_root(); ++level)
    console().message(Severity::note, fmt::format("level {}: {:.3f} s", level + 1, seconds[level]));
}

}  // namespace

std::vector<Command> number_commands() {
  return {
      {.name = "primes",
       .summary = "Generate random primes",
       .options = {{.name = "--bits", .value = "B", .help = "Their size, 32 to 16384"},
                   {.name = "--count", .value = "N", .help = "How many", .required = true},
                   {.name = "--kind",
                    .value = "NAME",
                    .help = "Which",
                    .fallback = "plain",
                    .choices = prime_kind_names()},
                   {.name = "--sampler",
                    .value = "NAME",
                    .help = "Candidates",
                    .fallback = "uniform",
                    .choices = sampler_names()},
                   {.name = "--min", .value = "X", .help = "Only primes from X"},
                   {.name = "--max",
                    .value = "Y",
                    .help = "Only primes up to Y. With both, --bits may be left out"},
                   {.name = "--modulus", .value = "M", .help = "Only primes that are R modulo M"},
                   {.name = "--residue", .value = "R", .help = "Below M, and coprime to it"},
                   {.name = "--subgroup-bits",
                    .value = "N",
                    .help = "Of DSA's q (default 160 below 2048 bits, then 256)"},
                   {.name = "--factors", .value = "", .help = "After each prime, those that show its kind"},
                   experimental_option(),
                   seed_option(),
                   number_format_option({"dec", "hex", "raw"}),
                   method_option(),
                   output_option("A line for each prime, or a record if raw"),
                   force_option()},
       .examples = {"pqrsa primes --bits 1024 --count 10",
                    "pqrsa primes --bits 512 --count 1000 --format raw -o records.bin",
                    "pqrsa primes --bits 512 --count 2 --kind safe --sampler crt",
                    "pqrsa primes --min 3000000000 --max 4000000000 --modulus 4 --residue 3 --count 5"},
       .run = list_primes},
      {.name = "math isprime",
       .summary = "Test each line's number with Baillie-PSW",
       .options =
           {{.name = "FILE", .value = "", .help = "A number on each line, up to 2^20 bits", .fallback = "-"},
            column_option(),
            method_option(),
            output_option("\"prime\" or \"composite\" for each line"),
            force_option()},
       .examples = {"pqrsa primes --bits 256 --count 3 | pqrsa math isprime"},
       .run =
           [](const Arguments& given) {
             math::test_primality(given.engine(), table_of(given), given.output(), given.call());
           }},
      {.name = "math powmod",
       .summary = "Compute base^exponent mod modulus for each line",
       .options = {{.name = "FILE",
                    .value = "",
                    .help = "Lines of \"base exponent modulus\", up to 2^20 bits",
                    .fallback = "-"},
                   column_option(3),
                   method_option(),
                   number_format_option({"dec", "hex"}),
                   output_option("A result for each line, in order"),
                   force_option()},
       .examples = {"echo '2 1000 0xFFFFFFFB' | pqrsa math powmod"},
       .run =
           [](const Arguments& given) {
             math::power_mod(given.engine(), table_of(given, "FILE", 3), given.output(), radix_of(given),
                             given.call());
           }},
      {.name = "math mul",
       .summary = "Multiply two raw little-endian integers of any size",
       .options = {{.name = "A", .value = "", .help = "A file that holds one factor", .required = true},
                   {.name = "B", .value = "", .help = "A file that holds the other", .required = true},
                   raw_option(),
                   output_option("The product"),
                   force_option()},
       .examples = {"pqrsa math mul modulus.bin records.bin -o mul.bin --memory 256MiB"},
       .run =
           [](const Arguments& given) {
             math::multiply(given.engine(), given.file("A"), given.file("B"), given.output(), text_of(given),
                            given.call());
           }},
      {.name = "math divmod",
       .summary = "Divide one raw little-endian integer of any size by another",
       .options =
           {{.name = "A", .value = "", .help = "A file that holds the dividend", .required = true},
            {.name = "B", .value = "", .help = "A file that holds the divisor", .required = true},
            {.name = "--quotient", .value = "Q", .help = "The file for the quotient", .required = true},
            {.name = "--remainder", .value = "R", .help = "The file for the remainder", .required = true},
            raw_option(),
            force_option()},
       .examples = {"pqrsa math divmod mul.bin modulus.bin --quotient q.bin --remainder r.bin"},
       .run =
           [](const Arguments& given) {
             math::divide(given.engine(), given.file("A"), given.file("B"), given.file("--quotient"),
                          given.file("--remainder"), text_of(given), given.call());
           }},
      {.name = "math convert",
       .summary = "Convert one integer of any size between raw bytes, hex and decimal",
       .options = {form_option("--from", "The form of the input"),
                   form_option("--to", "The form of the output"),
                   {.name = "IN", .value = "", .help = "A file that holds the integer", .fallback = "-"},
                   raw_option(),
                   output_option("The integer"),
                   force_option()},
       .examples = {"pqrsa math convert --from raw --to dec modulus.bin -o modulus.txt"},
       .run =
           [](const Arguments& given) {
             math::convert(given.engine(), given.file("IN"), form_of(given, "--from"), form_of(given, "--to"),
                           given.output(), text_of(given), given.call());
           }},
      {.name = "math product",
       .summary = "Multiply all the records of a file",
       .options =
           {record_bits_option(),
            {.name = "RECORDS", .value = "", .help = "Little-endian integers of one size", .required = true},
            {.name = "--levels", .value = "", .help = "Say how long each level of the tree took in this run"},
            raw_option(),
            output_option("The product, as a raw integer"),
            force_option()},
       .examples = {"pqrsa math product --bits 512 records.bin -o product.bin"},
       .run = product},
      {.name = "math remainders",
       .summary = "Reduce one integer modulo every record of a file",
       .options =
           {record_bits_option(),
            {.name = "X",
             .value = "",
             .help = "A file that holds a raw little-endian integer",
             .required = true},
            {.name = "RECORDS", .value = "", .help = "The moduli, none of them zero", .required = true},
            raw_option(),
            output_option("The remainders, as records"),
            force_option()},
       .examples = {"pqrsa math remainders --bits 512 modulus.bin records.bin -o remainders.bin"},
       .run =
           [](const Arguments& given) {
             math::remainders(given.engine(), given.file("X"), given.file("RECORDS"), *given.number("--bits"),
                              given.output(), text_of(given), given.call());
           }},
      {.name = "math gf2-pow",
       .summary = "Compute base^exponent modulo a polynomial over GF(2) for each line",
       .options = {{.name = "FILE",
                    .value = "",
                    .help = "Lines of \"base exponent polynomial\", up to degree 8192; bit i is the "
                            "coefficient of x^i",
                    .fallback = "-"},
                   column_option(3),
                   number_format_option({"dec", "hex"}),
                   output_option("A result for each line, in order"),
                   force_option()},
       .examples = {"echo '0x53 254 0x11B' | pqrsa math gf2-pow --format hex"},
       .run =
           [](const Arguments& given) {
             math::gf2_power(given.engine(), table_of(given, "FILE", 3), given.output(), radix_of(given),
                             given.call());
           }},
  };
}

}  // namespace pqrsa::cli
