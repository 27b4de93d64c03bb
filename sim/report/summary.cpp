#include "sim/report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sim/result/result_fields.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {
namespace {

using namespace fields;

constexpr double kLargestNumber = 1e18;

double amount(const JsonField& field) { return field.number(0, kLargestNumber); }

soc::Config read_config(const JsonField& field) {
  soc::Config config;
  const std::set<const uint32_t*> needed{&config.clock.minion_mhz, &config.chip.shires,
                                         &config.dram.line_interval_ps};
  for (const soc::ConfigKey& key : soc::config_keys()) {
    uint32_t& value = key.value(config);
    if (needed.contains(&value)) value = field.at(key.name).integer(key.minimum, key.maximum);
  }
  return config;
}

// Counters and causes come and go between versions of the program. One that is not listed counted nothing.
soc::Counters read_counters(const JsonField& field) {
  soc::Counters counters;
  for (size_t i = 0; i < counters.values.size(); ++i) {
    if (const auto value = field.find(soc::kCounterNames[i].name)) counters.values[i] = count(*value);
  }
  return counters;
}

CauseCycles read_causes(const JsonField& field) {
  field.allow_only({soc::kCauseNames.begin(), soc::kCauseNames.end()});
  CauseCycles causes;
  for (size_t i = 0; i < kCauses; ++i) {
    if (const auto value = field.find(soc::kCauseNames[i])) causes.values[i] = count(*value);
  }
  return causes;
}

void add_seconds(std::optional<double>& sum, const std::optional<double>& term) {
  sum = sum && term ? std::optional(*sum + *term) : std::nullopt;
}

void add(Summary::Kernel& sum, const Summary::Kernel& term) {
  sum.launches += term.launches;
  sum.kernel_cycles += term.kernel_cycles;
  sum.launch_cycles += term.launch_cycles;
  add_seconds(sum.simd_seconds, term.simd_seconds);
  add_seconds(sum.vulkan_seconds, term.vulkan_seconds);
}

std::optional<double> optional_amount(const JsonField& parent, std::string_view key) {
  const std::optional<JsonField> field = parent.find(key);
  return field ? std::optional(amount(*field)) : std::nullopt;
}

Summary::Kernel read_launch(const JsonField& launch, bool timed, std::string_view cycles_key) {
  return {.name = name(launch.at("kernel")),
          .launches = 1,
          .kernel_cycles = timed ? count(launch.at(cycles_key)) : 0,
          .launch_cycles = timed ? count(launch.at("launch_cycles")) : 0,
          .simd_seconds = optional_amount(launch, "host_seconds"),
          .vulkan_seconds = optional_amount(launch, "vulkan_seconds")};
}

void read_run(const JsonField& root, Summary& summary) {
  summary.title = name(root.at("trace"));
  summary.scope = fmt::format("{} kernels", name(root.at("kernels")));
  const uint64_t layers = count(root.at("layers"));
  const uint64_t layers_in_trace = count(root.at("layers_in_trace"));
  if (layers != layers_in_trace) summary.scope += fmt::format(", {} of {} layers", layers, layers_in_trace);
  // A part of a model has no rate of tokens that means anything.
  if (layers == layers_in_trace) summary.tokens_per_second = optional_amount(root, "tokens_per_second");

  const JsonField validation = root.at("validation");
  if (validation.at("reference").text() != "none") summary.validated = validation.at("passed").boolean();

  for (const JsonField& field : root.at("launches").elements(0, kMostEntries)) {
    const Summary::Kernel launch = read_launch(field, summary.timed(), "kernel_cycles");
    const auto known = std::ranges::find(summary.kernels, launch.name, &Summary::Kernel::name);
    known != summary.kernels.end() ? add(*known, launch) : summary.kernels.push_back(launch);
  }
  std::ranges::stable_sort(summary.kernels, std::greater(), &Summary::Kernel::cycles);
}

void read_exec(const JsonField& root, Summary& summary) {
  summary.kernels = {read_launch(root, summary.timed(), "cycles")};
  summary.title = summary.kernels.front().name;
  summary.scope = fmt::format("shires {}, minions {}", root.at("shires").text(), root.at("minions").text());
}

MeshPoint read_point(const JsonField& field) {
  const std::vector<JsonField> point = field.elements(2, 2);
  return {static_cast<int>(point[0].integer(0, soc::mesh_map::kColumns - 1)),
          static_cast<int>(point[1].integer(0, soc::mesh_map::kRows - 1))};
}

void read_traffic(const JsonField& field, Summary::Profile& profile) {
  for (const JsonField& shire : field.at("shires").elements(kShiresWithMaster, kShiresWithMaster)) {
    profile.shires.push_back({count(shire.at("busy_cycles")), 0});
    for (const JsonField& bank : shire.at("bank_bytes").elements(kBanksPerShire, kBanksPerShire)) {
      profile.shires.back().bank_bytes += count(bank);
    }
  }
  for (const JsonField& link : field.at("links").elements(0, soc::mesh_map::kLinks)) {
    profile.links.push_back(
        {read_point(link.at("from")), read_point(link.at("to")), count(link.at("bytes"))});
  }
  for (const JsonField& channel : field.at("dram_channels").elements(kDramChannels, kDramChannels)) {
    profile.channel_bytes.push_back(count(channel.at("bytes_read")) + count(channel.at("bytes_written")));
  }
}

Summary::Profile read_profile(const JsonField& field) {
  constexpr unsigned kHarts = soc::kShires * soc::kHartsPerShire;
  Summary::Profile profile;
  profile.cycles = count(field.at("cycles"));
  if (const auto chosen = field.find("chosen_harts")) {
    for (const JsonField& hart : chosen->elements(1, kHarts))
      profile.chosen_harts.push_back(hart.integer(0, kHarts - 1));
  }
  for (const JsonField& kernel : field.at("kernels").elements(0, kMostEntries)) {
    profile.kernels.push_back({name(kernel.at("kernel")), count(kernel.at("cycles")),
                               amount(kernel.at("idle_shires")), read_causes(kernel.at("causes")),
                               read_counters(kernel.at("counters"))});
  }
  std::ranges::stable_sort(profile.kernels, std::greater(), &Summary::ProfiledKernel::cycles);
  read_traffic(field, profile);
  return profile;
}

Summary::Finding read_finding(const JsonField& field) {
  std::vector<std::string> place;
  if (const auto launch = field.find("launch")) place.push_back("launch " + name(*launch));
  if (const auto hart = field.find("hart")) place.push_back(fmt::format("hart {}", count(*hart)));
  if (const auto harts = field.find("harts"); harts && count(*harts) > 1) {
    place.push_back(fmt::format("{} harts in all", count(*harts)));
  }
  for (const std::string_view key : {"source", "pc"}) {
    if (const auto value = field.find(key)) place.push_back(name(*value));
  }
  return {field.at("kind").text(), fmt::format("{}", fmt::join(place, ", ")), name(field.at("message"))};
}

void read_origins(const JsonField& root, Summary& summary) {
  for (const JsonField& file : list_or_nothing(root, "kernel_files")) {
    summary.kernel_files.push_back({name(file.at("name")), name_or_nothing(file, "origin"),
                                    name_or_nothing(file, "compiler"), name(file.at("sha256"))});
  }
  for (const ProvenanceEntry& entry : read_provenance(root))
    summary.provenance.push_back({entry.what, entry.text});
  for (const auto& [what, key] : {std::pair{"trace", "trace_sha256"}, {"model file", "model_sha256"}}) {
    if (const auto field = unless_null(root, key)) summary.provenance.push_back({what, name(*field)});
  }
}

}  // namespace

Summary::Kernel Summary::total() const {
  Kernel sum;
  sum.name = "total";
  for (const Kernel& kernel : kernels) add(sum, kernel);
  return sum;
}

Summary read_summary(const JsonField& root) {
  const std::string format =
      run_or_exec_format(root, "a report needs what run, exec or compare wrote with --json");

  Summary summary;
  summary.mode = root.at("mode").keyword({"timed", "sampled", "untimed"});
  summary.config = read_config(root.at("config"));
  summary.instructions = count(root.at("instructions"));
  format == kRunFormat ? read_run(root, summary) : read_exec(root, summary);
  if (const auto check = root.find("check")) summary.checked_launches = count(check->at("launches"));
  if (summary.timed()) summary.counters = read_counters(root.at("counters"));
  if (const auto profile = root.find("profile")) summary.profile = read_profile(*profile);
  for (const JsonField& finding : root.at("findings").elements(0, kMostEntries)) {
    summary.findings.push_back(read_finding(finding));
  }
  for (const JsonField& note : list_or_nothing(root, "notes")) summary.notes.push_back(read_finding(note));
  if (const auto vulkan = unless_null(root, "vulkan")) {
    summary.vulkan = {name(vulkan->at("device")), vulkan->at("is_cpu").boolean()};
  }
  read_origins(root, summary);
  return summary;
}

}  // namespace etsim::sim
