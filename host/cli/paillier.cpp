#include <algorithm>
#include <charconv>
#include <pqrsa/paillier.hpp>
#include <set>

#include "host/cli/commands.hpp"
#include "host/cli/options.hpp"

namespace pqrsa::cli {
namespace {

Option key_option(std::string help) {
  return {.name = "--key", .value = "JSON", .help = std::move(help), .required = true};
}

Option file_option(std::string help) {
  return {.name = "FILE", .value = "", .help = std::move(help), .fallback = "-"};
}

std::vector<Option> with_output_options(std::vector<Option> options, std::string output_help) {
  options.insert(options.end(), {method_option(), output_option(std::move(output_help)), force_option()});
  return options;
}

std::vector<Option> with_shape_options(std::vector<Option> options, std::string output_help) {
  options.insert(options.begin(),
                 {{.name = "--bits", .value = "B", .help = "Of n: even, 512 to 8192", .fallback = "2048"},
                  {.name = "--degree",
                   .value = "S",
                   .help = "Damgard-Jurik: plaintexts modulo n^S, up to 16384 / B - 1",
                   .fallback = "1"}});
  options.insert(options.end(), {seed_option(),
                                 method_option(),
                                 {.name = "--output",
                                  .value = "NAME",
                                  .help = std::move(output_help),
                                  .required = true,
                                  .short_name = "-o"},
                                 force_option()});
  return with_protection_options(std::move(options));
}

Option exact_option() {
  return {.name = "--exact", .value = "", .help = "Print every digit of a fraction, not the nearest double"};
}

Option no_margin_option() {
  return {
      .name = "--no-margin", .value = "", .help = "Print a number even if it looks as if it wrapped around"};
}

Option may_wrap_option() {
  return {.name = "--no-margin",
          .value = "",
          .help = "Go on where a product could wrap, and leave the test to decrypt"};
}

paillier::NewKey new_key_of(const Arguments& given) {
  return {*given.number("--bits"), *given.number("--degree"), given.has("--subgroup"),
          seed_of(given),          protection_of(given),      given.has("--fixed-base")};
}

paillier::Precision precision_of(const Arguments& given) {
  paillier::Precision precision{.most = given.text("--max")};
  if (!given.has("--exponent")) return precision;
  const std::string text = given.text("--exponent");
  const auto [end, problem] =
      std::from_chars(text.data(), text.data() + text.size(), precision.exponent.emplace());
  if (problem != std::errc() || end != text.data() + text.size())
    refuse("--exponent takes a whole number, not '{}'", text);
  return precision;
}

paillier::Printing printing_of(const Arguments& given) {
  return {given.has("--exact"), given.has("--no-margin")};
}

paillier::Scaling scaling_of(const Arguments& given) {
  if (given.has("--column") && !given.has("--weights")) refuse("--max and --column are for --weights");
  return {given.text("--by"),
          given.has("--weights") ? std::optional(table_of(given, "--weights")) : std::nullopt,
          precision_of(given), given.has("--deterministic"), given.has("--no-margin")};
}

void scale(const Arguments& given) {
  paillier::scale(given.engine(), given.key(), given.file("FILE"), scaling_of(given), given.output(),
                  given.call());
}

void dot(const Arguments& given) {
  paillier::dot(given.engine(), given.key(), given.file("FILE"), scaling_of(given), given.output(),
                given.call());
}

/// A private key serves wherever a public one does, so any --key may be protected.
std::vector<Command> completed(std::vector<Command> commands) {
  static const std::set<std::string> kWritersOfCiphertexts{"paillier encrypt", "paillier sum",
                                                           "paillier add",     "paillier scale",
                                                           "paillier dot",     "paillier rerandomise"};
  for (Command& command : commands) {
    const auto key = std::ranges::find(command.options, "--key", &Option::name);
    if (kWritersOfCiphertexts.contains(command.name)) command.failure_mark = paillier::kFailureObject;
    if (key != command.options.end()) command.options.insert(key + 1, passphrase_option());
  }
  return commands;
}

}  // namespace

std::vector<Command> paillier_commands() {
  const Option public_key = key_option("The public key");
  const Option ciphertexts = file_option("A ciphertext on each line");
  const Option exponent{.name = "--exponent",
                        .value = "E",
                        .help = "Read numbers exactly, and round them all to multiples of 16^E"};
  const Option most{
      .name = "--max", .value = "NUMBER", .help = "A public limit on the size of every number that is read"};
  const Option messages{.name = "IN", .value = "", .help = "The messages", .fallback = "-", .many = true};
  return completed({
      {.name = "paillier keygen",
       .summary = "Make a key pair, by default in python-paillier's JSON",
       .options = with_shape_options(
           {{.name = "--subgroup", .value = "", .help = "The faster variant, on a stronger assumption"},
            {.name = "--fixed-base", .value = "", .help = "Faster encryption that python-paillier can read"},
            {.name = "--count", .value = "N", .help = "Make N pairs, from NAME/key-000001 on"}},
           "Writes NAME.pub and NAME.key"),
       .examples = {"pqrsa paillier keygen -o alice", "pqrsa paillier keygen --degree 2 -o wide"},
       .run =
           [](const Arguments& given) {
             paillier::generate_keys(given.engine(), new_key_of(given), given.text("--output"),
                                     given.number("--count"), given.call());
           }},
      {.name = "paillier deal",
       .summary = "Make a key that exists only as shares, of which any K decrypt",
       .options = with_shape_options(
           {{.name = "--shares", .value = "N", .help = "How many to deal, up to 255", .required = true},
            {.name = "--threshold", .value = "K", .help = "How many it takes to decrypt", .required = true}},
           "Writes NAME.pub, and NAME-1.share to NAME-N.share"),
       .examples = {"pqrsa paillier deal --shares 3 --threshold 2 -o board"},
       .run =
           [](const Arguments& given) {
             paillier::deal(given.engine(), new_key_of(given), *given.number("--shares"),
                            *given.number("--threshold"), given.text("--output"), given.call());
           }},
      {.name = "paillier extract",
       .summary = "Write the public part of a key",
       .options = {key_option("A private key or a share"), output_option("The public key"), force_option()},
       .examples = {"pqrsa paillier extract --key alice.key"},
       .run =
           [](const Arguments& given) {
             paillier::extract(given.cpu_engine(), given.key(), given.output(), given.call());
           },
       .ranks = RunsOn::root},
      {.name = "paillier encrypt",
       .summary = "Encrypt the number on each line",
       .options = with_output_options(
           {public_key, file_option("Numbers such as 42, -3.25 or 1e-9"), column_option(), exponent, most},
           "A ciphertext for each, in order"),
       .examples = {"printf '42\\n-17\\n3.25\\n' | pqrsa paillier encrypt --key alice.pub -o values.json",
                    "seq 3 | pqrsa paillier encrypt --key alice.pub --exponent -8 -o more.json"},
       .run =
           [](const Arguments& given) {
             paillier::encrypt(given.engine(), given.key(), table_of(given), given.output(),
                               precision_of(given), given.call());
           }},
      {.name = "paillier decrypt",
       .summary = "Decrypt the ciphertext on each line",
       .options = with_output_options(
           {key_option("The private key"), ciphertexts, exact_option(), no_margin_option()},
           "A number for each, in order"),
       .examples = {"pqrsa paillier decrypt --key alice.key values.json"},
       .run =
           [](const Arguments& given) {
             paillier::decrypt(given.engine(), given.key(), given.file("FILE"), given.output(),
                               printing_of(given), given.call());
           }},
      {.name = "paillier sum",
       .summary = "Add up all the ciphertexts of a file",
       .options = with_output_options({public_key, ciphertexts}, "One ciphertext"),
       .examples =
           {"pqrsa paillier sum --key alice.pub values.json | pqrsa paillier decrypt --key alice.key"},
       .run =
           [](const Arguments& given) {
             paillier::sum(given.engine(), given.key(), given.file("FILE"), given.output(), given.call());
           }},
      {.name = "paillier add",
       .summary = "Add files of ciphertexts line by line",
       .options = with_output_options({public_key,
                                       {.name = "FILE",
                                        .value = "",
                                        .help = "Two or more, with equally many ciphertexts",
                                        .fallback = "-",
                                        .many = true}},
                                      "A ciphertext for each line"),
       .examples = {"pqrsa paillier add --key alice.pub values.json more.json -o both.json"},
       .run =
           [](const Arguments& given) {
             paillier::add(given.engine(), given.key(), given.files("FILE"), given.output(), given.call());
           }},
      {.name = "paillier scale",
       .summary = "Multiply each ciphertext by a plaintext",
       .options = with_output_options(
           {public_key,
            ciphertexts,
            {.name = "--by", .value = "NUMBER", .help = "One factor for all, whose length is public"},
            {.name = "--weights", .value = "FILE", .help = "Or a secret factor for each, one on a line"},
            column_option(),
            exponent,
            most,
            may_wrap_option(),
            {.name = "--deterministic",
             .value = "",
             .help = "Do not rerandomise: faster, but a factor can be guessed from the result"}},
           "A ciphertext for each, in order"),
       .examples = {"pqrsa paillier scale --key alice.pub --by -0.5 values.json -o halves.json",
                    "seq 3 | pqrsa paillier scale --key alice.pub --weights - values.json"},
       .run = scale},
      {.name = "paillier dot",
       .summary = "Multiply each ciphertext by its weight, and add them up",
       .options =
           with_output_options({public_key,
                                ciphertexts,
                                {.name = "--weights",
                                 .value = "FILE",
                                 .help = "A secret factor for each, one on a line",
                                 .required = true},
                                column_option(),
                                exponent,
                                most,
                                may_wrap_option(),
                                {.name = "--deterministic",
                                 .value = "",
                                 .help = "Do not rerandomise, so that anyone with the weights can check it"}},
                               "One ciphertext"),
       .examples = {"seq 3 | pqrsa paillier dot --key alice.pub --weights - values.json"},
       .run = dot},
      {.name = "paillier rerandomise",
       .summary = "Replace each ciphertext by an unrelated one of the same number",
       .options = with_output_options({public_key,
                                       ciphertexts,
                                       {.name = "--exponent",
                                        .value = "E",
                                        .help = "Lower every exponent to E, so that none tells them apart"}},
                                      "A ciphertext for each, in order"),
       .examples = {"pqrsa paillier rerandomise --key alice.pub values.json -o fresh.json"},
       .run =
           [](const Arguments& given) {
             paillier::rerandomise(given.engine(), given.key(), given.file("FILE"), given.output(),
                                   precision_of(given).exponent, given.call());
           },
       .alias = "rerandomize"},
      {.name = "paillier decrypt-share",
       .summary = "Do one holder's part in decrypting each line, and prove it right",
       .options =
           with_output_options({key_option("The holder's share"), file_option("A ciphertext on each line")},
                               "A decryption share for each, in order"),
       .examples = {"echo 42 | pqrsa paillier encrypt --key board.pub -o tally.json",
                    "pqrsa paillier decrypt-share --key board-1.share tally.json -o part1.json",
                    "pqrsa paillier decrypt-share --key board-3.share tally.json -o part3.json"},
       .run =
           [](const Arguments& given) {
             paillier::decrypt_share(given.engine(), given.key(), given.file("FILE"), given.output(),
                                     given.call());
           }},
      {.name = "paillier combine",
       .summary = "Decrypt from holders' parts, naming and leaving out bad ones",
       .options = with_output_options(
           {key_option("The public key"),
            {.name = "FILE", .value = "", .help = "A ciphertext on each line", .required = true},
            {.name = "SHARES", .value = "", .help = "Each holder's output of decrypt-share", .many = true},
            exact_option(),
            no_margin_option()},
           "A number for each ciphertext, in order"),
       .examples = {"pqrsa paillier combine --key board.pub tally.json part1.json part3.json"},
       .run =
           [](const Arguments& given) {
             paillier::combine(given.engine(), given.key(), given.file("FILE"), given.files("SHARES"),
                               given.output(), printing_of(given), given.call());
           }},
      {.name = "paillier permute",
       .summary = "Apply the trapdoor permutation, or its inverse, to each line",
       .options = with_output_options(
           {key_option("The public key, or for --inverse the private one"),
            file_option("Whole numbers from n to below n^2"),
            {.name = "--inverse", .value = "", .help = "Undo it, on numbers from 1 to below n^2"},
            column_option(),
            number_format_option({"dec", "hex"})},
           "A number for each, in order"),
       .examples = {"echo 42 | pqrsa paillier permute --key alice.key --inverse -o preimage.txt",
                    "pqrsa paillier permute --key alice.pub preimage.txt"},
       .run =
           [](const Arguments& given) {
             paillier::permute(
                 given.engine(), given.key(), table_of(given),
                 given.has("--inverse") ? paillier::Direction::inverse : paillier::Direction::forward,
                 given.output(), radix_of(given), given.call());
           }},
      {.name = "paillier sign",
       .summary = "Sign files with the trapdoor permutation",
       .options = with_output_options({key_option("The private key"), messages},
                                      "The signature, or a folder for several, each IN.sig"),
       .examples = {"pqrsa paillier sign --key alice.key values.json -o values.sig",
                    "pqrsa paillier sign --key alice.key values.json more.json -o signatures"},
       .run =
           [](const Arguments& given) {
             paillier::sign(given.engine(), given.key(), given.files("IN"), given.output(), given.call());
           }},
      {.name = "paillier verify",
       .summary = "Check the signatures of files",
       .options = {key_option("The public key"),
                   {.name = "--signature",
                    .value = "SIG",
                    .help = "The signature, or a folder with each IN.sig",
                    .required = true},
                   messages,
                   method_option()},
       .examples = {"pqrsa paillier verify --key alice.pub --signature values.sig values.json",
                    "pqrsa paillier verify --key alice.pub --signature signatures values.json more.json"},
       .run =
           [](const Arguments& given) {
             paillier::verify(given.engine(), given.key(), given.files("IN"), given.file("--signature"),
                              given.call());
           }},
  });
}

}  // namespace pqrsa::cli
