#include "sim/result/result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "runtime/os/files.hpp"
#include "sim/options/formats.hpp"
#include "sim/result/result_fields.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

using namespace fields;

void add(int64_t& sum, int64_t term) {
  if (__builtin_add_overflow(sum, term, &sum))
    throw std::invalid_argument("a result's counts are too large to add");
}

Cost read_cost(const JsonField& field, bool timed) {
  Cost cost;
  cost.launches = 1;
  cost.instructions = count(field.at("instructions"));
  cost.error = optional_real(field, "error");
  cost.simd_seconds = optional_real(field, "host_seconds");
  cost.vulkan_seconds = optional_real(field, "vulkan_seconds");
  if (!timed) return cost;
  cost.cycles = count(field.at("cycles"));
  cost.kernel_cycles =
      count(field.find("kernel_cycles").value_or(field.at("cycles")));  // exec has only cycles
  cost.launch_cycles = count(field.at("launch_cycles"));
  cost.joules = optional_real(field, "estimated_joules").value_or(0);
  return cost;
}

std::map<std::string, int64_t> read_causes(const JsonField& usage) {
  std::map<std::string, int64_t> causes;
  for (const auto& [cause, cycles] : usage.at("causes").members()) causes[cause] = count(cycles);
  causes.erase("finished");  // a hart that has returned waits for nothing
  return causes;
}

// "miss_dram 61%, issued 20%"
std::string main_stalls(const JsonField& usage) {
  constexpr double kLeastShare = 0.1;
  std::multimap<int64_t, std::string, std::greater<>> ranked;
  double all = 0;
  for (const auto& [cause, cycles] : read_causes(usage)) {
    ranked.emplace(cycles, printable(cause));
    all += static_cast<double>(cycles);
  }
  std::string text;
  for (const auto& [cycles, cause] : ranked) {
    const double share = static_cast<double>(cycles) / all;
    if (share >= kLeastShare)
      text += fmt::format("{}{} {:.0f}%", text.empty() ? "" : ", ", cause, 100 * share);
  }
  return text;
}

void read_hot_lines(const JsonField& profile, Result& result) {
  std::map<std::string, std::string> names;  // a profile has a folder's kernel by its path
  const std::vector<JsonField> profiled = list_or_nothing(profile, "launches");
  auto next = profiled.begin();
  for (const Result::Launch& launch : result.launches) {
    if (!launch.cost.causes.empty() && next != profiled.end())
      names.emplace(name(next++->at("kernel")), launch.kernel);
  }
  for (const JsonField& kernel : list_or_nothing(profile, "kernels")) {
    const std::string own = name(kernel.at("kernel"));
    for (const JsonField& field : list_or_nothing(kernel, "hot_lines")) {
      Result::HotLine line{names.try_emplace(own, own).first->second,
                           name(field.at("source")),
                           name(field.at("text")),
                           name(field.at("caller")),
                           name(field.at("caller_text")),
                           field.at("critical_cycles").integer(0, INT64_MAX >> 16),
                           main_stalls(field)};
      for (const JsonField& each : list_or_nothing(field, "instructions"))
        line.instructions.push_back({name(each.at("pc")), name(each.at("instruction")), main_stalls(each)});
      result.hot_lines.push_back(std::move(line));
    }
  }
}

void read_path(const JsonField& field, Result::Launch& launch) {
  launch.limiter = name_or_nothing(field, "limiter");
  if (launch.limiter.empty()) return;
  for (const auto& [limiter, cycles] : field.at("critical_path").members())
    launch.cost.path[printable(limiter)] = count(cycles);
}

void read_precisions(const JsonField& field, const Result::Launch& launch, Result& result) {
  constexpr double kUsualRounding = 1e-7;  // for a result that does not say; rounding to F16 stays below it
  std::vector<JsonField> parts = list_or_nothing(field, "results");
  if (parts.empty() && launch.cost.error) parts.push_back(field);
  for (const JsonField& part : parts) {
    Result::Precision precision{launch.name,
                                launch.kernel,
                                {},
                                real(part.at("error")),
                                optional_real(part, "rounding_error").value_or(kUsualRounding)};
    for (const JsonField& node : list_or_nothing(part, "nodes")) precision.nodes.push_back(name(node));
    if (precision.nodes.empty()) precision.nodes.push_back(launch.name);
    result.precisions.push_back(std::move(precision));
  }
}

void read_launches(const JsonField& root, Result& result) {
  const std::optional<JsonField> profile = root.find("profile");
  const std::vector<JsonField> profiled =
      profile ? list_or_nothing(*profile, "launches") : std::vector<JsonField>();
  auto next_profiled = profiled.begin();
  Cost sum;
  for (const JsonField& field : root.at("launches").elements(0, kMostEntries)) {
    Result::Launch launch{name(field.at("name")), name(field.at("kernel")), read_cost(field, result.timed())};
    // A program's launches are numbered, and one launch fewer would rename all that follow.
    if (const std::string number = fmt::format("#{}", result.launches.size());
        launch.name.ends_with(number)) {
      launch.name.resize(launch.name.size() - number.size());
    }
    launch.evidence = field.find("evidence") ? name(field.at("evidence"))
                      : launch.cost.error    ? "reference"
                                             : "none";
    for (const JsonField& node : list_or_nothing(field, "nodes")) launch.nodes.push_back(name(node));
    if (const auto kind = field.find("kind")) launch.kind = count(*kind);
    const std::optional<JsonField> timed = field.find("timed");
    if ((!timed || timed->boolean()) && next_profiled != profiled.end()) {
      launch.cost.causes = read_causes(*next_profiled++);
    }
    read_path(field, launch);
    if (!launch.limiter.empty()) launch.cost.path["launch"] = launch.cost.launch_cycles;
    sum += launch.cost;
    read_precisions(field, launch, result);
    result.launches.push_back(std::move(launch));
  }
  result.total.launches = sum.launches;
  result.total.error = sum.error;
  result.total.path = sum.path;
}

void read_program(const JsonField& root, Result& result) {
  result.label = name_or_nothing(root, "label");
  result.interrupted = root.find("signal").has_value();
  if (const auto passes = list_or_nothing(root, "passes"); !passes.empty() && result.timed()) {
    result.last_pass_cycles = count(passes.back().at("cycles"));
  }
  if (const auto decode = root.find("decode"))
    result.decode_speed = optional_real(*decode, "tokens_per_second");
  if (const auto prompt = root.find("prompt"))
    result.prompt_speed = optional_real(*prompt, "tokens_per_second");
  if (const auto cycles = root.find("host_cycles")) result.host_cycles = cycles->integer(0, INT64_MAX / 4);
  if (const auto copies = root.find("host_copies")) result.bytes_read_back = count(copies->at("bytes_out"));
  for (const JsonField& fallback : list_or_nothing(root, "cpu_fallbacks")) {
    const std::string tensors = name(fallback.at("tensors"));
    result.cpu_fallbacks.push_back(tensors.empty() ? "what comes after " + name(fallback.at("after"))
                                                   : tensors);
  }
}

void read_outcome(const JsonField& root, Result& result) {
  if (const auto validation = root.find("validation")) {
    const std::optional<JsonField> passed = unless_null(*validation, "passed");
    result.wrong = passed && !passed->boolean();
  }
  for (const JsonField& field : root.at("findings").elements(0, kMostEntries)) {
    if (result.findings.emplace_back(read_finding(field)).missing.empty()) result.wrong = true;
  }
  for (const JsonField& note : list_or_nothing(root, "notes")) result.notes.push_back(read_finding(note));
  for (const JsonField& error : list_or_nothing(root, "known_errors"))
    result.known_errors.push_back(name(error.at("message")));
}

}  // namespace

Cost& Cost::operator+=(const Cost& more) {
  for (const auto seconds : {&Cost::simd_seconds, &Cost::vulkan_seconds}) {
    const std::optional<double> sum = launches == 0 ? 0 : this->*seconds;
    const std::optional<double> term = more.*seconds;
    this->*seconds = sum && term ? std::optional(*sum + *term) : std::nullopt;
  }
  add(launches, more.launches);
  add(cycles, more.cycles);
  add(kernel_cycles, more.kernel_cycles);
  add(launch_cycles, more.launch_cycles);
  add(instructions, more.instructions);
  joules += more.joules;
  error = std::max(error, more.error);
  for (const auto& [cause, hart_cycles] : more.causes) add(causes[cause], hart_cycles);
  for (const auto& [limiter, path_cycles] : more.path) add(path[limiter], path_cycles);
  return *this;
}

json::value read_document(const std::filesystem::path& path) {
  return workloads::JsonDocument(path.string(), runtime::read_file(path, kMaxResultBytes)).root().value();
}

Result result_of(const json::value& document, const std::string& file) {
  const JsonField root(document, file, "");
  const std::string format = root.at("format").text();
  if (format != kRunFormat && format != kExecFormat) {
    root.refuse(fmt::format("its format is \"{}\"; this needs what run or exec wrote with --json", format));
  }
  workloads::check_version(root.at("version"), kResultVersion);

  Result result;
  result.name = name(root.at(format == kRunFormat ? "trace" : "kernel"));
  result.mode = root.at("mode").keyword({"timed", "sampled", "untimed"});
  for (const char* key :
       {"format", "etsim", "trace", "trace_sha256", "model_sha256", "seed", "layers", "layers_in_trace",
        "shires", "minions", "only", "kernels", "optimisations", "kernel_files", "provenance"}) {
    if (const auto field = unless_null(root, key)) result.origin[key] = field->value();
  }
  for (const auto& [key, field] : root.at("config").members()) result.config[key] = field.value();
  result.total = read_cost(root, result.timed());
  if (const auto profile = root.find("profile")) {
    result.profiled = true;
    result.total.causes = read_causes(*profile);
  }
  if (format == kRunFormat) {
    read_launches(root, result);
  } else {
    result.launches.push_back({"launch", "kernel", result.total});
    for (const JsonField& launch : list_or_nothing(root, "launches"))
      read_path(launch, result.launches.back());
    result.total.path = result.launches.back().cost.path;
  }
  if (const auto profile = root.find("profile")) read_hot_lines(*profile, result);
  read_program(root, result);
  result.tokens_per_second = optional_real(root, "tokens_per_second");
  for (const JsonField& earlier : list_or_nothing(root, "earlier_perplexities"))
    result.perplexities.push_back(real(earlier));
  if (const auto perplexity = optional_real(root, "perplexity")) result.perplexities.push_back(*perplexity);
  for (const JsonField& elf : list_or_nothing(root, "kernel_files")) {
    result.loaded_hashes[name(elf.at("name"))] = name(elf.find("loaded_sha256").value_or(elf.at("sha256")));
  }
  if (const auto placed = root.find("placed_cycles")) {
    std::ranges::transform(placed->elements(0, kMostEntries),
                           std::back_inserter(result.placed_cycles.emplace()), count);
  }
  if (const auto failure = root.find("placement_failure")) result.placement_failure = name(*failure);
  result.checked = root.find("check").has_value();
  if (result.checked) result.checked_launches = count(root.at("check").at("launches"));
  read_outcome(root, result);
  return result;
}

Result result_of(std::span<const json::value> documents, const std::string& file) {
  // The last holds what is of the whole command.
  Result sum = result_of(documents.back(), file);
  const auto prepend = [](auto& list, const auto& earlier) {
    list.insert(list.begin(), earlier.begin(), earlier.end());
  };
  for (size_t i = documents.size() - 1; i-- > 0;) {
    const Result part = result_of(documents[i], file);
    if (part.mode != sum.mode || part.config != sum.config) {
      throw std::invalid_argument(
          fmt::format("{}: the programs of '{}' differ in mode or configuration, so they cannot be added up; "
                      "give each a --run",
                      file, sum.name));
    }
    sum.total += part.total;
    if (sum.host_cycles) add(*sum.host_cycles, part.host_cycles.value_or(0));
    add(sum.bytes_read_back, part.bytes_read_back);
    if (!sum.decode_speed) sum.decode_speed = part.decode_speed;
    if (!sum.prompt_speed) sum.prompt_speed = part.prompt_speed;
    prepend(sum.cpu_fallbacks, part.cpu_fallbacks);
    prepend(sum.known_errors, part.known_errors);
    prepend(sum.precisions, part.precisions);
    prepend(sum.launches, part.launches);
    prepend(sum.hot_lines, part.hot_lines);
    prepend(sum.findings, part.findings);
    prepend(sum.origin.at("kernel_files").as_array(), part.origin.at("kernel_files").as_array());
    for (const auto& [kernel, hash] : part.loaded_hashes) sum.loaded_hashes[kernel] += hash;
    sum.checked = sum.checked && part.checked;
    sum.profiled = sum.profiled && part.profiled;
    sum.wrong = sum.wrong || part.wrong;
  }
  return sum;
}

Result read_result(const std::filesystem::path& path) {
  return result_of(read_document(path), path.string());
}

}  // namespace etsim::sim
