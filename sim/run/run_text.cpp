// A run's report for the terminal.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include "runtime/os/hash.hpp"
#include "sim/options/configuration.hpp"
#include "sim/run/run_result.hpp"
#include "sim/text/printable.hpp"
#include "sim/text/terminal.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

std::string percent(uint64_t part, uint64_t whole) {
  return fmt::format("{:.1f}%", whole == 0 ? 0 : 100.0 * part / whole);
}

void print_heading(const RunResult& result, const Totals& all) {
  const workloads::Trace& trace = result.trace;
  fmt::print("{:<15}{}{}\n", result.recording != nullptr ? "Recording:" : "Trace:", trace.name,
             trace.layers > 0 ? fmt::format(", {} of {} layers", trace.layers, trace.layers_in_file) : "");
  if (result.recording != nullptr && !result.recording->finished)
    fmt::print(
        "               its program did not reach its exit, so it holds the launches that had finished\n");
  if (result.only)
    fmt::print("Only:          {} launch{} that '{}' takes\n", grouped(all.launches),
               all.launches == 1 ? "" : "es", printable(*result.only));
  const std::vector<std::string> enabled = result.kernels.changes_from(result.kernels.name);
  fmt::print("Kernels:       {}{}\n", result.kernels.name,
             enabled.empty() ? "" : fmt::format(" ({})", fmt::join(enabled, ", ")));
  if (const auto& vulkan = result.references.vulkan) {
    fmt::print("Vulkan:        {}{}\n", vulkan->backend().device_name(),
               vulkan->backend().is_cpu() ? "; its times are a CPU's, not a GPU's" : "");
  } else if (!result.references.why_no_vulkan.empty()) {
    fmt::print("Vulkan:        left out, since there is no device: {}\n", result.references.why_no_vulkan);
  }
  fmt::print("{}", describe_changes(result.bench.writer.config));
  if (!result.has_cycles()) fmt::print("Untimed:       results only, no cycles\n");
}

std::vector<std::pair<std::string, Totals>> by_kernel(const RunResult& result) {
  std::map<std::string, Totals> sums;
  for (const runtime::LaunchRecord& record : result.bench.launches()) sums[record.kernel] += record;
  std::vector<std::pair<std::string, Totals>> rows(sums.begin(), sums.end());
  std::ranges::stable_sort(rows, std::greater{}, [&](const auto& row) {
    return !result.has_cycles() ? row.second.instructions : row.second.cycles();
  });
  return rows;
}

void print_kernels(const RunResult& result, const Totals& all) {
  const bool has_cycles = result.has_cycles();
  std::vector<Column> columns{{"kernel", Align::left}, {"launches"}};
  if (has_cycles) {
    columns.insert(columns.end(), {{"kernel cycles"}, {"launch cycles"}, {"share"}});
  } else {
    columns.push_back({"instructions"});
  }
  if (result.references.simd) columns.push_back({"host SIMD"});
  if (const auto& vulkan = result.references.vulkan) {
    columns.push_back({vulkan->backend().is_cpu() ? "Vulkan (CPU)" : "Vulkan"});
  }
  if (all.has_evidence()) columns.push_back({"error"});

  TextTable table(columns);
  auto rows = by_kernel(result);
  rows.emplace_back("total", all);
  for (const auto& [kernel, sum] : rows) {
    std::vector<std::string> cells{kernel, grouped(sum.launches)};
    if (has_cycles) {
      cells.insert(cells.end(), {grouped(sum.kernel_cycles), grouped(sum.launch_cycles),
                                 percent(sum.cycles(), all.cycles())});
    } else {
      cells.push_back(grouped(sum.instructions));
    }
    for (size_t path = 0; path < result.references.names().size(); ++path)
      cells.push_back(path < sum.checks.size() ? with_prefix(sum.checks[path].seconds, "s") : "");
    if (sum.has_evidence()) cells.push_back(fmt::format("{:.1e}", sum.worst_error));
    table.add(cells);
  }
  fmt::print("\n{}\n", table.text());
}

void print_phases(const runtime::LaunchRecord& launch) {
  struct Sum {
    uint64_t count = 0;
    uint64_t cycles = 0;
  };
  std::map<std::string, Sum> sums;
  for (const runtime::PhaseRecord& phase : launch.phases) {
    ++sums[phase.kernels].count;
    sums[phase.kernels].cycles += phase.cycles;
  }
  std::vector<std::pair<std::string, Sum>> rows(sums.begin(), sums.end());
  std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return row.second.cycles; });
  TextTable table(
      {{"phases"}, {"kernel cycles"}, {"share"}, {"kernels between two chip barriers", Align::left}});
  for (const auto& [kernels, sum] : rows) {
    table.add({grouped(sum.count), grouped(sum.cycles), percent(sum.cycles, launch.device.cycles), kernels});
  }
  fmt::print("{}\n", table.text());
}

void print_kernel_files(const RunResult& result) {
  TextTable table(
      {{"kernel", Align::left}, {"whose", Align::left}, {"SHA-256", Align::left}, {"compiler", Align::left}});
  for (const runtime::KernelFile* file : kernel_files(result.bench.launches())) {
    table.add({file->name,
               file->built_in()                       ? "etsim's"
               : file->origin == workloads::kRecorded ? "the recording's"
                                                      : "the folder's",
               runtime::sha256(file->elf.image()).substr(0, 16), file->elf.compiler()});
  }
  fmt::print("{}\n", table.text());
}

void print_logits(std::span<const PassLogits> passes, bool of_all_layers) {
  const auto print_against = [&](std::string_view whose, PassLogits::Other PassLogits::*other) {
    size_t same = 0;
    double sum = 0;
    double worst = 0;
    for (const PassLogits& pass : passes) {
      same += pass.token == (pass.*other).token ? 1 : 0;
      sum += (pass.*other).error;
      worst = std::max(worst, (pass.*other).error);
    }
    fmt::print("Logits:        {} of {} next tokens are {}; NMSE {:.1e} on average, {:.1e} at worst\n", same,
               passes.size(), whose, sum / passes.size(), worst);
  };
  print_against("the host's", &PassLogits::host);
  if (of_all_layers) print_against("llama.cpp's", &PassLogits::llama);
}

void print_validation(const RunResult& result, const Totals& all) {
  if (const auto& fused = result.fused_vulkan) {
    fmt::print("Vulkan alone:  {} in {} dispatches with its own fusions, each checked against the host\n",
               with_prefix(fused->seconds, "s"), fused->dispatches);
  }
  if (result.recording != nullptr) {
    fmt::print("Validation:    {}; {}\n",
               all.has_evidence() ? coloured(stdout, Colour::green, "passed") : "none",
               describe_evidence(all));
    return;
  }
  std::vector<std::string> names;
  for (const auto& path : result.references.paths()) names.push_back(path->name());
  fmt::print("Validation:    {}\n",
             names.empty() ? "none was asked for"
                           : fmt::format("{}, {} of {} launches against {} kernels",
                                         coloured(stdout, Colour::green, "passed"), all.validated_launches,
                                         all.launches, fmt::join(names, " and ")));
}

void print_fallbacks(const RunResult& result) {
  std::map<std::pair<std::string, std::string>, unsigned> counts;
  for (const runtime::LaunchRecord& record : result.bench.launches()) {
    if (!record.fallback.empty()) ++counts[{record.kernel, record.fallback}];
  }
  for (const auto& [what, count] : counts) {
    fmt::print("Fallback:      {} x {}: {}\n", count, what.first, what.second);
  }
}

void print_time(const RunResult& result, const Totals& all) {
  const char* const mark = result.bench.writer.mode == Mode::sampled ? " (sampled)" : "";
  fmt::print("Cycles:        {} simulated{}, {} at {} MHz\n", grouped(all.cycles()), mark,
             with_prefix(seconds_of(all.cycles(), result.bench.writer.config), "s"),
             result.bench.writer.config.clock.minion_mhz);
  const bool whole = result.trace.is_whole();
  if (result.program != nullptr) result.program->print();
  if (result.counts_tokens()) {
    fmt::print("Speed:         {:.2f} simulated tokens/s{}{}\n", result.tokens_per_second(all), mark,
               whole ? "" : ", with layers left out");
  }
  const Energy energy = result.bench.writer.energy(all);
  fmt::print("Energy:        {}{}, an estimate; {:.0f}% of it is the idle board's\n",
             with_prefix(energy.joules() / (result.counts_tokens() ? result.tokens() : 1), "J"),
             result.counts_tokens() ? " a token" : "", 100 * energy.idle_joules / energy.joules());
}

void print_failure(const RunResult& result) {
  const runtime::LaunchRecord& last = result.bench.launches().back();
  std::fflush(stdout);
  const std::string failed = coloured(stderr, Colour::red, "FAILED");
  if (!last.passed()) {
    fmt::print(stderr, "{} at launch {} ({}): {}\n", failed, result.bench.launches().size(), last.kernel,
               !last.failure.empty()
                   ? last.failure
                   : fmt::format("node '{}': {}", last.name, describe(findings_of(last).front())));
  }
  for (const Finding& finding : result.bench.findings)
    fmt::print(stderr, "{}: {}\n", failed, finding.message);
}

}  // namespace

void print(const RunResult& result) {
  const Totals all(result.bench.launches());
  print_heading(result, all);
  print_kernels(result, all);
  if (result.has_cycles() && !result.bench.launches()[0].phases.empty())
    print_phases(result.bench.launches()[0]);
  if (result.kernels.folder) print_kernel_files(result);
  print_fallbacks(result);
  if (!result.logits.empty()) print_logits(result.logits, result.trace.is_whole());
  if (!result.logits.empty() && !result.trace.recording->unrounded) {
    fmt::print(
        "               llama.cpp's are not judged, since this capture has their rounding; capture it "
        "again\n");
  }
  if (!result.passed()) {
    print_failure(result);
    return;
  }
  if (result.has_cycles()) print_time(result, all);
  if (!result.has_cycles() && result.program != nullptr) result.program->print();
  fmt::print("Instructions:  {}, simulated in {}\n", grouped(all.instructions),
             with_prefix(result.wall_seconds, "s"));
  print_validation(result, all);
}

}  // namespace etsim::sim
