// Encrypting and decrypting, and arithmetic on ciphertexts.
#include <sys/stat.h>
#include <atomic>
#include <map>
#include <sstream>

#include "host/api/paillier/plaintexts.hpp"

namespace pqrsa::paillier {
namespace {

using scheme::Ciphertext;
using scheme::Ciphertexts;
using scheme::Number;
using scheme::PublicKey;

// The share of a full exponentiation that reading a ciphertext takes, and that one by a short factor does.
constexpr double kReadingEffort = 0.01;
constexpr double kShortPowerEffort = 0.1;
constexpr double kDotEffort = 0.02;
// So many terms repay the squarings and the inversion that a product of powers takes once.
constexpr std::uint64_t kDotRows = 2048;

Ciphertexts ciphertexts_in(Rows rows, const PublicKey& key) {
  Ciphertexts ciphertexts;
  for (const Row& row : rows) ciphertexts.push_back(ciphertext_in(row[0], key));
  return ciphertexts;
}

/// Each keeps the blank rows before it, so that a later command can tell if two lists have slid apart.
std::string lines_of(const PublicKey& key, const Ciphertexts& ciphertexts, Rows rows) {
  std::string text;
  for (std::size_t i = 0; i < rows.size(); ++i)
    text += scheme::ciphertext_text(key, ciphertexts[i], rows[i][0].gap);
  return text;
}

/// One test of a product serves for all the ciphertexts in it, unless it fails. The first `columns` entries
/// of a row are ciphertexts.
void require_units(const PublicKey& key, const Ciphertexts& products, Rows rows,
                   std::size_t columns = SIZE_MAX) {
  mpz_class all = 1;
  for (const Ciphertext& product : products) all = all * product.value % key.n;
  if (gcd(all, key.n) == 1) return;
  for (const Row& row : rows) {
    for (const Entry& entry : std::span(row).first(std::min(columns, row.size()))) ciphertext_in(entry, key);
  }
}

/// A sum as one product for each exponent and count of places, which takes no exponentiation until the end.
class Subtotals {
 public:
  explicit Subtotals(const PublicKey& key) : key_(key) {}

  void add(const Ciphertext& term, std::uint64_t line) {
    const scheme::Encoding& encoding = term.encoding;
    const auto [place, is_new] = parts_.try_emplace({encoding.exponent, encoding.places}, Part{term, line});
    if (is_new) return;
    Ciphertext& total = place->second.total;
    total.value = total.value * term.value % key_.modulus;
    if (!encoding.bound) total.encoding.bound.reset();
    if (total.encoding.bound) *total.encoding.bound += *encoding.bound;
  }

  /// A line for each part, as it goes from task to root and into the job's log.
  [[nodiscard]] std::string text() const {
    std::string lines;
    std::multimap<std::uint64_t, const Ciphertext*> in_order;
    for (const auto& [scale, part] : parts_) in_order.emplace(part.first_line, &part.total);
    for (const auto& [line, total] : in_order) {
      lines += fmt::format("{} {} {} {} {}\n", total->encoding.exponent, total->encoding.places, line,
                           total->encoding.bound.value_or(-1).get_str(16), total->value.get_str(16));
    }
    return lines;
  }

  /// Refuses the first line of a part that could make the sum wrap around.
  void add_text(std::string_view text, std::string_view file) {
    std::istringstream lines{std::string(text)};
    scheme::Encoding encoding;
    std::uint64_t line = 0;
    for (std::string bound, value; lines >> encoding.exponent >> encoding.places >> line >> bound >> value;) {
      encoding.bound = bound == "-1" ? std::nullopt : std::optional(mpz_class(bound, 16));
      add({mpz_class(value, 16), encoding}, line);
      // A lone part and the two extremes show at once what all would. The rest is checked at the end.
      Entry{file, line}.read([&](std::string_view /*text*/) {
        Ciphertexts extremes{parts_.begin()->second.total};
        if (parts_.size() > 1) extremes.push_back(parts_.rbegin()->second.total);
        scheme::Terms(key_, std::move(extremes));
      });
    }
  }

  [[nodiscard]] Ciphertexts terms() const {
    Ciphertexts all;
    for (const auto& [scale, part] : parts_) all.push_back(part.total);
    return all;
  }

 private:
  struct Part {
    Ciphertext total;
    std::uint64_t first_line;
  };

  const PublicKey& key_;
  std::map<std::pair<std::int64_t, std::int64_t>, Part> parts_;
};

using RescalingFor = std::function<scheme::Rescaling(const Row&, const Ciphertext&)>;

/// Applies to each row's first entry the rescaling for that row.
Ciphertexts scaled(const scheme::Engine& arithmetic, const PublicKey& key, Rows rows,
                   const RescalingFor& rescaling_for) {
  const Ciphertexts ciphertexts = ciphertexts_in(rows, key);
  std::vector<scheme::Rescaling> rescalings;
  rescalings.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rescalings.push_back(rescaling_for(rows[i], ciphertexts[i]));
  return scheme::scale(arithmetic, key, ciphertexts, rescalings);
}

scheme::Factor factor_of(const Scaling& scaling, const PublicKey& key) {
  const std::optional<std::int64_t> exponent = checked(scaling.precision.exponent);
  const std::string text = number_option("--by", scaling.factor);
  try {
    Number factor = exponent ? scheme::parse_fixed(text, *exponent) : scheme::parse_factor(text);
    if (factor.mantissa == 0 && scheme::parse_factor(text).mantissa != 0)
      fail(Cause::bad_input, "--exponent would round it to 0; give a lower exponent, or none");
    if (abs(factor.mantissa) > key.max_mantissa)
      fail(Cause::bad_input, "overflow: it is beyond the key's limit; use a longer key or a higher --degree");
    return scheme::public_factor(std::move(factor));
  } catch (const Exception& error) {
    fail(Cause::bad_input, "--by: {}", error.what());
  }
}

/// A command that fails before its first line leaves just what one with nothing to say does.
void require_not_a_pipe(const storage::File& empty_input) {
  struct stat status{};
  if (fstat(empty_input.descriptor(), &status) == 0 &&
      (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
    fail(Cause::bad_input,
         "{} is a pipe with no ciphertexts, as it is when the command before this one has failed; for a sum "
         "of "
         "none, give an empty file",
         empty_input.name());
  }
  log::warning("there are no ciphertexts, so the sum is 0");
}

/// Runs work whose answers are Subtotals, and writes their sum.
void add_up(KeyJob& job, Work work, bool masks) {
  const PublicKey& key = job.public_key();
  const storage::File& input = job.context().input(0);
  Subtotals all(key);
  work.output = Answer::nothing;
  work.digest = [&](std::string_view text) {
    all.add_text(text, input.name());
    return std::string();
  };
  work.ending = [&] {
    if (all.terms().empty()) job.context().job().do_on_root([&] { require_not_a_pipe(input); });
    const std::array terms{Entry{input.name(), 1}.read(
        [&](std::string_view /*text*/) { return scheme::Terms(key, all.terms()); })};
    Ciphertexts total = scheme::add(job.engine(), key, terms);
    if (masks) total = scheme::rerandomise(job.engine(), key, std::move(total));
    return scheme::ciphertext_text(key, total[0]);
  };
  job.run(work);
}

/// The rows whose products have one encoding make one product of powers.
std::string dot_subtotals(const scheme::Engine& arithmetic, const PublicKey& key, Rows rows,
                          const RescalingFor& rescaling_for) {
  struct Part {
    std::uint64_t first_line;
    Ciphertexts ciphertexts = {};
    std::vector<scheme::Rescaling> rescalings = {};
  };
  std::map<std::pair<std::int64_t, std::int64_t>, Part> parts;
  Ciphertexts all;
  for (const Row& row : rows) {
    all.push_back(ciphertext_in(row[0], key, false));
    const scheme::Rescaling rescaling = rescaling_for(row, all.back());
    Part& part = parts.try_emplace({rescaling.result.exponent, rescaling.result.places}, Part{row[0].line})
                     .first->second;
    part.ciphertexts.push_back(all.back());
    part.rescalings.push_back(rescaling);
  }
  require_units(key, all, rows, 1);
  Subtotals some(key);
  for (const auto& [scale, part] : parts)
    some.add(scheme::dot(arithmetic, key, part.ciphertexts, part.rescalings), part.first_line);
  return some.text();
}

/// `scale`, or with `adds_up`, `dot`.
void scale_rows(Session& session, const Input& key_file, const Input& input, const Scaling& scaling,
                const Output& output, bool adds_up) {
  const auto& [factor_text, table, precision, deterministic, unchecked] = scaling;
  const bool one_factor = !factor_text.empty();
  if (one_factor == table.has_value())
    fail(Cause::bad_input, "give either --by with one factor, or --weights with a file of them");
  if (one_factor && !precision.most.empty()) fail(Cause::bad_input, "--max and --column are for --weights");
  const std::vector<std::string> columns = table ? table->columns : std::vector<std::string>();
  Assignment assignment = assignment_of(session, adds_up ? "dot" : "scale", {input}, output,
                                        {{"--by", factor_text},
                                         {"--exponent", text_of(precision.exponent)},
                                         {"--deterministic", described_flag(deterministic)}});
  assignment.options =
      given({{"--max", precision.most}, {"--column", joined(columns)}, {"--no-margin", flag(unchecked)}});
  if (table) assignment.inputs.push_back(session.path(table->input, "--weights"));
  KeyJob work(session, key_file, assignment);
  const PublicKey& key = work.public_key();
  NumberReader weights(precision, columns, key, scheme::Role::weight);
  std::vector<Source> sources{ciphertext_source(key)};
  if (!one_factor) sources.push_back(weights.source(1));
  const scheme::Factor common = one_factor ? factor_of(scaling, key) : scheme::Factor();
  const bool free_exponent = !one_factor && !precision.exponent;
  const scheme::Overflow overflow = unchecked ? scheme::Overflow::allow : scheme::Overflow::refuse;

  const auto rescaling_for = [&](const Row& row, const Ciphertext& ciphertext) {
    scheme::Factor factor = one_factor ? common : scheme::Factor{weights.read(row[1]), weights.bound()};
    // Whole weights hide among fractions here, so the product must be one that is printed whole if it is.
    if (const std::int64_t wanted = scheme::kFixedPointExponent - ciphertext.encoding.exponent;
        free_exponent && factor.number.exponent < 0 && wanted < factor.number.exponent) {
      factor = {lowered(factor.number, wanted),
                scheme::lowered({factor.bound, factor.number.exponent}, wanted).mantissa};
    }
    return row[0].read([&](std::string_view /*text*/) {
      return scheme::product_of(key, ciphertext.encoding, factor, overflow);
    });
  };
  const bool masks = !deterministic;
  if (adds_up) {
    const auto subtotals = [&](const scheme::Engine& arithmetic, Rows rows) {
      return dot_subtotals(arithmetic, key, rows, rescaling_for);
    };
    return add_up(work,
                  {.phase = "multiplying and summing",
                   .sources = sources,
                   .effort = kDotEffort,
                   .least_rows = kDotRows,
                   .answer = subtotals},
                  masks);
  }
  const auto answer = [&](const scheme::Engine& arithmetic, Rows rows) {
    const Ciphertexts products = scaled(arithmetic, key, rows, rescaling_for);
    return lines_of(key, masks ? scheme::rerandomise(arithmetic, key, products) : products, rows);
  };
  work.run({.phase = "scaling",
            .sources = sources,
            .effort = kShortPowerEffort + (masks ? static_cast<double>(key.degree) : 0),
            .check = [&](const Row& row) { rescaling_for(row, ciphertext_in(row[0], key, false)); },
            .answer = answer});
}

}  // namespace

void encrypt(Engine& engine, const Input& key_file, const Table& table, const Output& output,
             const Precision& precision, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    const auto& [exponent, most] = precision;
    Assignment assignment =
        assignment_of(session, "encrypt", {table.input}, output, {{"--exponent", text_of(exponent)}});
    assignment.options = given({{"--max", most}, {"--column", joined(table.columns)}});
    assignment.in_place = table.columns.empty();
    KeyJob work(session, key_file, assignment);
    const PublicKey& key = work.public_key();
    NumberReader reader(precision, table.columns, key, scheme::Role::value);
    std::atomic<bool> warns = !exponent && key.is_standard();
    const auto answer = [&](const scheme::Engine& arithmetic, Rows rows) {
      std::vector<Number> numbers;
      for (const Row& row : rows) {
        if (numbers.emplace_back(reader.read(row[0])).exponent < 0 && warns &&
            scheme::is_long_integer(row[0].text) && warns.exchange(false)) {
          log::warning(
              fmt::format("{}: pqrsa decrypts this integer exactly, but python-paillier would give the "
                          "nearest double; for "
                          "that reader, encrypt integers with --exponent 0",
                          row[0].place()));
        }
      }
      return lines_of(key, scheme::encrypt(arithmetic, key, numbers, reader.bound()), rows);
    };
    work.run({.phase = "encrypting",
              .sources = {reader.source(0)},
              .effort = static_cast<double>(key.degree),
              .check = [&](const Row& row) { std::ignore = reader.read(row[0]); },
              .answer = answer});
  });
}

void decrypt(Engine& engine, const Input& key_file, const Input& input, const Output& output,
             const Printing& printing, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    const auto& [exact, unchecked] = printing;
    Assignment assignment =
        assignment_of(session, "decrypt", {input}, output, {{"--exact", described_flag(exact)}});
    assignment.options = given({{"--no-margin", flag(unchecked)}});
    assignment.in_place = true;
    KeyJob work(session, key_file, assignment);
    const scheme::PrivateKey& key = work.private_key();
    const auto answer = [&](const scheme::Engine& arithmetic, Rows rows) {
      const Ciphertexts ciphertexts = ciphertexts_in(rows, key.pub);
      const std::vector<std::optional<mpz_class>> residues = scheme::decrypt(arithmetic, key, ciphertexts);
      std::string text;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (!residues[i])
          rows[i][0].refuse(Cause::rejected, "the ciphertext is outside the key's subgroup, and so damaged");
        text += plaintext_line(printing, rows[i][0], key.pub, *residues[i], ciphertexts[i].encoding);
      }
      return text;
    };
    work.run({.phase = "decrypting",
              .sources = {ciphertext_source(key.pub)},
              .output = Answer::numbers,
              .access = Access::owner,
              .effort = 0.25,
              .powers = 2,
              .check = [&](const Row& row) { ciphertext_in(row[0], key.pub, false); },
              .answer = answer});
  });
}

void rerandomise(Engine& engine, const Input& key_file, const Input& input, const Output& output,
                 std::optional<std::int64_t> exponent, const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    KeyJob work(
        session, key_file,
        assignment_of(session, "rerandomise", {input}, output, {{"--exponent", text_of(checked(exponent))}}));
    const PublicKey& key = work.public_key();
    const auto lowering = [&](const Row& row, const Ciphertext& ciphertext) {
      const scheme::Encoding& encoding = ciphertext.encoding;
      return row[0].read([&](std::string_view /*text*/) {
        return scheme::lowering_of(key, encoding, exponent.value_or(encoding.exponent));
      });
    };
    const auto answer = [&](const scheme::Engine& arithmetic, Rows rows) {
      Ciphertexts ciphertexts =
          exponent ? scaled(arithmetic, key, rows, lowering) : ciphertexts_in(rows, key);
      for (Ciphertext& each : ciphertexts) each.encoding = scheme::blurred(key, std::move(each.encoding));
      return lines_of(key, scheme::rerandomise(arithmetic, key, std::move(ciphertexts)), rows);
    };
    work.run({.phase = "rerandomising",
              .sources = {ciphertext_source(key)},
              .effort = (exponent ? kShortPowerEffort : 0) + static_cast<double>(key.degree),
              .check = [&](const Row& row) { lowering(row, ciphertext_in(row[0], key, false)); },
              .answer = answer});
  });
}

void scale(Engine& engine, const Input& key_file, const Input& input, const Scaling& scaling,
           const Output& output, const Call& call) {
  Session::run(engine, call,
               [&](Session& session) { scale_rows(session, key_file, input, scaling, output, false); });
}

void dot(Engine& engine, const Input& key_file, const Input& input, const Scaling& scaling,
         const Output& output, const Call& call) {
  if (!scaling.weights || !scaling.factor.empty())
    fail(Cause::bad_input, "dot takes --weights, and no other factor");
  Session::run(engine, call,
               [&](Session& session) { scale_rows(session, key_file, input, scaling, output, true); });
}

// Reading is most of the work of these two, so they have no check ahead.

void sum(Engine& engine, const Input& key_file, const Input& ciphertexts, const Output& output,
         const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    KeyJob work(session, key_file, assignment_of(session, "sum", {ciphertexts}, output));
    const PublicKey& key = work.public_key();
    const auto answer = [&](const scheme::Engine& /*arithmetic*/, Rows rows) {
      Subtotals some(key);
      for (const Row& row : rows) some.add(ciphertext_in(row[0], key, false), row[0].line);
      require_units(key, some.terms(), rows);
      return some.text();
    };
    add_up(
        work,
        {.phase = "summing", .sources = {ciphertext_source(key)}, .effort = kReadingEffort, .answer = answer},
        false);
  });
}

void add(Engine& engine, const Input& key_file, const std::vector<Input>& files, const Output& output,
         const Call& call) {
  Session::run(engine, call, [&](Session& session) {
    if (files.size() < 2)
      fail(Cause::bad_input, "add takes two files or more; `pqrsa paillier sum` adds up the lines of one");
    KeyJob work(session, key_file, assignment_of(session, "add", files, output));
    const PublicKey& key = work.public_key();
    std::vector<Source> sources;
    sources.reserve(files.size());
    for (std::size_t i = 0; i < files.size(); ++i) sources.push_back(ciphertext_source(key, i));
    const auto answer = [&](const scheme::Engine& arithmetic, Rows rows) {
      std::vector<scheme::Terms> lists;
      for (const Row& row : rows) {
        Ciphertexts terms;
        for (const Entry& entry : row) terms.push_back(ciphertext_in(entry, key, false));
        lists.push_back(
            row[0].read([&](std::string_view /*text*/) { return scheme::Terms(key, std::move(terms)); }));
      }
      const Ciphertexts sums = scheme::add(arithmetic, key, lists);
      require_units(key, sums, rows);
      return lines_of(key, sums, rows);
    };
    work.run({.phase = "adding",
              .sources = sources,
              .effort = kShortPowerEffort * static_cast<double>(files.size()),
              .powers = files.size(),
              .answer = answer});
  });
}

}  // namespace pqrsa::paillier
