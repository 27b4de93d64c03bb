#include "sim/batch/calibration.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "runtime/assembler.hpp"
#include "runtime/launch/launcher.hpp"
#include "runtime/os/child_jobs.hpp"
#include "sim/result/finding.hpp"
#include "sim/text/tsv.hpp"

namespace etsim::sim {
namespace {

Probe probe_of(const TsvRow& row, std::string_view name_column, char group_separator) {
  Probe probe;
  probe.name = row.text(name_column);
  probe.group = probe.name.substr(0, probe.name.find(group_separator));
  probe.iterations_low = static_cast<uint32_t>(row.number("iter_low"));
  probe.iterations_high = static_cast<uint32_t>(row.number("iter_high"));
  if (probe.iterations_high <= probe.iterations_low) {
    throw std::invalid_argument(fmt::format("{}: iter_high must be above iter_low", row.place));
  }
  return probe;
}

std::vector<Probe> read_rtl_probes(const std::filesystem::path& folder) {
  const std::map<std::string, TsvRow> ranges = read_keyed_tsv(folder / "sensitivity.tsv", "probe");
  std::vector<Probe> probes;
  for (const TsvRow& row : read_tsv(folder / "cycles.tsv")) {
    Probe& probe = probes.emplace_back(probe_of(row, "probe", '_'));
    probe.source = folder / (probe.name + ".S");
    probe.flat_memory = true;
    probe.expected = probe.lowest = probe.highest = row.number("cycles_per_iteration");
    if (row.number("harts") < 2) continue;
    const auto range = ranges.find(probe.name);
    if (range == ranges.end()) {
      throw std::invalid_argument(
          fmt::format("{}: sensitivity.tsv has no range for {}", row.place, probe.name));
    }
    probe.lowest = range->second.number("cycles_min");
    probe.highest = range->second.number("cycles_max");
  }
  return probes;
}

std::vector<Probe> read_hardware_probes(const std::filesystem::path& folder, std::string_view file) {
  std::vector<Probe> probes;
  for (const TsvRow& row : read_tsv(folder / file)) {
    Probe& probe = probes.emplace_back(probe_of(row, "id", '.'));
    probe.source = folder / row.text("source");
    probe.defines = row.words("defines");
    probe.relaunched = row.number("launches") > 1;
    const soc::KnownCard* const card = soc::card_named(row.text("card"));
    if (card == nullptr) throw std::invalid_argument(fmt::format("{}: unknown card", row.place));
    probe.card = *card;
    probe.shire_mask = static_cast<uint32_t>(row.number("shires"));
    probe.minion_mask = static_cast<uint32_t>(row.number("minions"));
    probe.expected = probe.lowest = probe.highest = row.number("expected_cycles");
  }
  return probes;
}

uint64_t cycles_of(const Probe& probe, uint32_t iterations, soc::Config config, unsigned threads) {
  std::vector<std::string> options = probe.defines;
  options.push_back(fmt::format("-DITER={}", iterations));
  const auto file = std::make_shared<runtime::KernelFile>(
      runtime::KernelFile{probe.name, runtime::assemble(probe.source, options)});

  if (probe.flat_memory) config.memory.model = soc::kFlatMemory;
  // A rate that is no card's was given to be tried, and holds for all.
  if (soc::card_of(config) != nullptr) config.dram.line_interval_ps = probe.card.line_interval_ps;
  runtime::Device device(config, threads);
  const runtime::LaunchRequest request{
      file, device.load_at_link_address(file->elf), probe.name, {}, probe.shire_mask, probe.minion_mask};
  // The first launch only has to leave the L3 as it would.
  if (probe.relaunched)
    device.launch(request.kernel, {},
                  {.shire_mask = request.shire_mask, .minion_mask = request.minion_mask, .timed = false});
  const runtime::LaunchRecord record = runtime::Launcher(device).launch(request);
  if (!record.passed()) throw std::runtime_error(describe(findings_of(record).front()));
  return record.device.cycles;
}

}  // namespace

double Probe::error(double simulated) const {
  const double nearest = std::clamp(simulated, lowest, highest);
  return (simulated - nearest) / nearest;
}

std::vector<Probe> read_probes(const std::filesystem::path& folder, std::string_view table,
                               std::span<const std::string> patterns) {
  std::vector<Probe> probes =
      table == "rtl"
          ? read_rtl_probes(folder / table)
          : read_hardware_probes(folder / "hardware",
                                 table == "hardware" ? "probes.tsv" : fmt::format("{}.tsv", table));
  for (Probe& probe : probes) probe.table = table;
  if (patterns.empty()) return probes;
  std::erase_if(probes, [&](const Probe& probe) {
    return std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), probe.name.c_str(), 0) == 0;
    });
  });
  return probes;
}

std::vector<ProbeResult> calibrate(std::span<const Probe> probes, const soc::Config& config,
                                   unsigned processes,
                                   const std::function<void(size_t, size_t)>& on_progress) {
  if (probes.empty()) return {};
  const size_t runs = 2 * probes.size();
  const auto threads = static_cast<unsigned>(std::max<size_t>(1, processes / runs));
  const auto run = [&](size_t index) {
    const Probe& probe = probes[index / 2];
    const uint32_t iterations = index % 2 == 0 ? probe.iterations_high : probe.iterations_low;
    return std::to_string(cycles_of(probe, iterations, config, threads));
  };
  const std::vector<runtime::JobOutcome> outcomes =
      runtime::run_child_jobs(runs, processes, run, [&](size_t done) {
        if (on_progress) on_progress(done, runs);
      });

  std::vector<ProbeResult> results(probes.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    const Probe& probe = probes[i];
    const runtime::JobOutcome& high = outcomes[2 * i];
    const runtime::JobOutcome& low = outcomes[2 * i + 1];
    results[i].probe = probe;
    if (!high.succeeded || !low.succeeded) {
      results[i].failure = high.succeeded ? low.text : high.text;
      continue;
    }
    // The slope leaves out the probe's set-up and its cold misses.
    results[i].simulated =
        (std::stod(high.text) - std::stod(low.text)) / (probe.iterations_high - probe.iterations_low);
    results[i].error = probe.error(results[i].simulated);
  }
  return results;
}

ErrorSummary summarise(std::span<const ProbeResult> results, std::string_view table,
                       std::optional<std::string_view> group) {
  ErrorSummary summary;
  double sum = 0;
  for (const ProbeResult& result : results) {
    if (result.probe.table != table || (group && result.probe.group != *group)) continue;
    ++summary.probes;
    if (!result.failure.empty()) {
      ++summary.failures;
      continue;
    }
    const double magnitude = std::abs(result.error);
    sum += magnitude;
    if (magnitude > summary.worst) {
      summary.worst = magnitude;
      summary.worst_probe = result.probe.name;
    }
  }
  if (summary.probes > summary.failures) summary.mean = sum / (summary.probes - summary.failures);
  return summary;
}

}  // namespace etsim::sim
