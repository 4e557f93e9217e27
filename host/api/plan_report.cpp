#include "host/api/plan_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "host/plan/attacks.hpp"

namespace pqrsa::api {
namespace {

using Json = nlohmann::ordered_json;
using storage::rounded_size;

constexpr std::size_t kTextColumns = 90;
// The text leaves out stages that take under a second and under this share of their operation's time.
constexpr double kLeastShare = 1e-3;
constexpr std::array kSourceNames{"measured", "file", "scaled", "given", "assumed"};
constexpr std::array kSourceTexts{"measured", "from the file", "scaled from another size", "given",
                                  "assumed"};

struct Premise {
  const char* key;
  const char* label;
  Json value;
  std::string text;
  std::size_t source;
};

std::string duration(double seconds) {
  if (seconds >= 1000 * 86400) return fmt::format("{:.1f} years", seconds / (365.25 * 86400));
  if (seconds >= 10) return storage::rounded_duration(seconds);
  if (seconds >= 1) return fmt::format("{:.1f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return seconds >= 1e-6 ? fmt::format("{:.3g} us", seconds * 1e6) : fmt::format("{:.3g} ns", seconds * 1e9);
}

std::vector<Premise> inputs_of(const PlanFigures& report) {
  std::vector<Premise> inputs;
  const auto add = [&](const char* key, const char* label, const auto& input, auto describe) {
    inputs.push_back(
        {key, label, input.value, describe(input.value), static_cast<std::size_t>(input.source)});
  };
  const auto count = [](std::uint64_t number) { return std::to_string(number); };
  const auto rate = [](std::uint64_t bytes) { return rounded_size(bytes) + "/s"; };
  const plan::Site& site = report.site;
  add("ranks", "ranks", site.ranks, count);
  if (site.card_bytes.value == 0) {
    add("threads", "threads of each", site.workers, count);
  } else {
    add("gpus", "GPUs of each", site.workers, count);
    add("gpu_bytes", "memory of each GPU", site.card_bytes, rounded_size);
  }
  add("memory_bytes", "memory of each rank", site.memory_bytes, rounded_size);
  add("disk_bytes_per_second", "disk, for all ranks", site.disk_rate, rate);
  add("network_bytes_per_second", "network, for each rank", site.network_rate, rate);
  const plan::Rates& rates = report.rates;
  if (!report.is_audit) {
    add("prime_seconds", "finding a prime", rates.prime, duration);
    add("power_seconds", "a power modulo a prime", rates.power, duration);
  }
  add("tree_limb_seconds", "64 bits of a tree's level", rates.tree_limb, duration);
  add("product_limb_seconds", "64 bits of a long product", rates.product_limb, duration);
  add("host_limb_seconds", "hashing 64 bytes", rates.host_limb, duration);
  return inputs;
}

std::string line(std::string_view label, std::string_view value, std::string_view note = {}) {
  return fmt::format("{:<48}{:>12}{}{}\n", label, value, note.empty() ? "" : "  ", note);
}

std::string paragraph(std::string_view indent, std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string lines;
  std::string current;
  for (std::string word; words >> word; current += (current.empty() ? "" : " ") + word) {
    if (indent.size() + current.size() + word.size() >= kTextColumns)
      lines += fmt::format("{}{}\n", indent, std::exchange(current, {}));
  }
  return fmt::format("{}{}{}\n", lines, indent, current);
}

/// What a grant request counts: each unit's name, its field in JSON, and how many the job holds.
struct Allocation {
  const char* name;
  const char* key;
  double count;
};

/// A rank counts as a node.
std::vector<Allocation> allocations_of(const plan::Site& site) {
  const auto workers = static_cast<double>(site.ranks.value * site.workers.value);
  const bool cards = site.card_bytes.value != 0;
  return {{"core-hours", "core_hours", cards ? 0 : workers},
          {"GPU-hours", "gpu_hours", cards ? workers : 0},
          {"node-hours", "node_hours", static_cast<double>(site.ranks.value)}};
}

std::string hours(double seconds) {
  return seconds >= 100 * 3600 ? fmt::format("{:.0f}", seconds / 3600)
                               : fmt::format("{:.{}f}", seconds / 3600, seconds >= 3600 ? 1 : 3);
}

std::string text_of(const plan::Prediction& prediction, const plan::Site& site) {
  std::string text = "\n" + line(prediction.operation, duration(prediction.seconds()));
  for (const plan::Prediction::Stage& stage : prediction.stages) {
    if (stage.seconds >= std::min(kLeastShare * prediction.seconds(), 1.0))
      text += line(fmt::format("  {}: {}", stage.phase, stage.name), duration(stage.seconds));
  }
  const auto add = [&](std::string_view label, std::uint64_t bytes) {
    if (bytes != 0) text += line(label, rounded_size(bytes));
  };
  add("  memory of each rank", prediction.memory_bytes);
  add("  memory of each GPU", prediction.card_bytes);
  add("  disk space", prediction.disk_bytes);
  add("  disk space for checkpoints, at most", prediction.checkpoint_bytes);
  add("  traffic to and from disk", prediction.disk_traffic_bytes);
  add("  traffic between ranks", prediction.network_traffic_bytes);
  for (const auto& [name, key, count] : allocations_of(site)) {
    if (count == 0) continue;
    text += line(fmt::format("  {}", name), hours(count * prediction.seconds()),
                 fmt::format("{} to {}", hours(count * prediction.least_seconds),
                             hours(count * prediction.most_seconds)));
  }
  return text;
}

std::string text_of(std::string_view name, const plan::Attack& attack) {
  return fmt::format("  {}: 2^{:.0f} qubit operations, in 2^{:.0f} multiplications modulo the key\n{}", name,
                     attack.qubit_operations, attack.multiplications, paragraph("    ", attack.caveat));
}

Json json_of(const plan::Prediction& prediction, const plan::Site& site) {
  Json stages = Json::array();
  for (const plan::Prediction::Stage& stage : prediction.stages)
    stages.push_back({{"phase", stage.phase}, {"stage", stage.name}, {"seconds", stage.seconds}});
  Json json{{"seconds", prediction.seconds()},
            {"stages", stages},
            {"memory_bytes", prediction.memory_bytes},
            {"gpu_bytes", prediction.card_bytes},
            {"disk_bytes", prediction.disk_bytes},
            {"checkpoint_bytes", prediction.checkpoint_bytes},
            {"disk_traffic_bytes", prediction.disk_traffic_bytes},
            {"network_traffic_bytes", prediction.network_traffic_bytes}};
  for (const auto& [name, key, count] : allocations_of(site)) {
    json[key] = {{"expected", count * prediction.seconds() / 3600},
                 {"low", count * prediction.least_seconds / 3600},
                 {"high", count * prediction.most_seconds / 3600}};
  }
  return json;
}

Json json_of(const plan::Attack& attack) {
  return {{"log2_qubit_operations", attack.qubit_operations},
          {"log2_multiplications", attack.multiplications},
          {"caveat", attack.caveat}};
}

}  // namespace

std::string as_text(const PlanFigures& report) {
  const std::string subject = report.is_audit ? fmt::format("An audit of {} keys of {} bits",
                                                            report.shape.prime_count, report.shape.prime_bits)
                                              : "A key of " + describe(report.shape);
  std::string text = fmt::format("{}, on {}\n\ninputs (times are those of one {})\n", subject,
                                 report.figures.device, report.figures.card_bytes == 0 ? "core" : "GPU");
  for (const Premise& input : inputs_of(report))
    text += line(fmt::format("  {}", input.label), input.text, kSourceTexts.at(input.source));
  for (const plan::Prediction& prediction : report.predictions) text += text_of(prediction, report.site);
  if (report.is_audit) return text;
  return text + "\nquantum attacks, by the methods of the pqRSA paper\n" +
         text_of("Shor's algorithm", plan::shor(report.shape)) + text_of("GEECM", plan::geecm(report.shape)) +
         paragraph("  ", fmt::format("Note that {}.", security_note(report.shape)));
}

std::string as_json(const PlanFigures& report) {
  Json json{{"modulus_bytes", report.shape.modulus_bytes()},
            {"prime_bits", report.shape.prime_bits},
            {"prime_count", report.shape.prime_count},
            {"device", report.figures.device}};
  if (report.is_audit)
    json = {{"keys", report.shape.prime_count},
            {"modulus_bits", report.shape.prime_bits},
            {"device", report.figures.device}};
  for (const Premise& input : inputs_of(report))
    json["inputs"][input.key] = {{"value", input.value}, {"source", kSourceNames.at(input.source)}};
  for (const plan::Prediction& prediction : report.predictions)
    json[prediction.operation] = json_of(prediction, report.site);
  if (!report.is_audit) {
    json["shor"] = json_of(plan::shor(report.shape));
    json["geecm"] = json_of(plan::geecm(report.shape));
    json["security"] = security_note(report.shape);
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pqrsa::api
