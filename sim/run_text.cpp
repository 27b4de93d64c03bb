// A run's report for the terminal.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include "sim/configuration.hpp"
#include "sim/run_result.hpp"
#include "sim/text_table.hpp"

namespace etsim::sim {
namespace {

std::string percent(uint64_t part, uint64_t whole) {
  return fmt::format("{:.1f}%", whole == 0 ? 0 : 100.0 * part / whole);
}

void print_heading(const RunResult& result, const Totals& all) {
  const workloads::Trace& trace = result.trace;
  fmt::print("Trace:         {}{}\n", trace.name,
             trace.layers > 0 ? fmt::format(", {} of {} layers", trace.layers, trace.layers_in_file) : "");
  const std::vector<std::string_view> enabled = result.enabled_optimisations();
  fmt::print("Kernels:       {}{}\n", result.kernel_set,
             enabled.empty() ? "" : fmt::format(" ({})", fmt::join(enabled, ", ")));
  fmt::print("{}", describe_changes(result.config));
  if (result.mode == Mode::untimed) fmt::print("Untimed:       results only, no cycles\n");
  if (result.mode == Mode::sampled) {
    fmt::print(
        "Sampled:       {} of {} launches timed, {} of the instructions; the other cycles are credited\n",
        all.timed_launches, all.launches, percent(all.timed_instructions, all.instructions));
  }
}

std::vector<std::pair<std::string, Totals>> by_kernel(const RunResult& result) {
  std::map<std::string, Totals> sums;
  for (const runtime::LaunchRecord& record : result.launches) sums[record.kernel] += record;
  std::vector<std::pair<std::string, Totals>> rows(sums.begin(), sums.end());
  std::ranges::stable_sort(rows, std::greater{}, [&](const auto& row) {
    return result.mode == Mode::untimed ? row.second.instructions : row.second.cycles();
  });
  return rows;
}

void print_kernels(const RunResult& result, const Totals& all) {
  const bool has_cycles = result.mode != Mode::untimed;
  std::vector<Column> columns{{"kernel", Align::left}, {"launches"}};
  if (has_cycles) {
    columns.insert(columns.end(), {{"kernel cycles"}, {"launch cycles"}, {"share"}});
  } else {
    columns.push_back({"instructions"});
  }
  if (result.reference) columns.insert(columns.end(), {{"host SIMD"}, {"error"}});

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
    if (sum.validated_launches > 0) {
      cells.insert(cells.end(), {with_prefix(sum.host_seconds, "s"), fmt::format("{:.1e}", sum.worst_error)});
    }
    table.add(cells);
  }
  fmt::print("\n{}\n", table.text());
}

void print_fallbacks(const RunResult& result) {
  std::map<std::pair<std::string, std::string>, unsigned> counts;
  for (const runtime::LaunchRecord& record : result.launches) {
    if (!record.fallback.empty()) ++counts[{record.kernel, record.fallback}];
  }
  for (const auto& [what, count] : counts) {
    fmt::print("Fallback:      {} x {}: {}\n", count, what.first, what.second);
  }
}

void print_time(const RunResult& result, const Totals& all) {
  const char* const mark = result.mode == Mode::sampled ? " (sampled)" : "";
  fmt::print("Cycles:        {} simulated{}, {} at {} MHz\n", grouped(all.cycles()), mark,
             with_prefix(seconds_of(all.cycles(), result.config), "s"), result.config.clock.minion_mhz);
  const bool whole = result.trace.layers == result.trace.layers_in_file;
  if (result.trace.tokens) {
    fmt::print("Speed:         {:.2f} simulated tokens/s{}{}\n", result.tokens_per_second(), mark,
               whole ? "" : ", with layers left out");
  }
  const Energy energy = result.energy(all);
  fmt::print("Energy:        {}{}, an estimate; {:.0f}% of it is the idle board's\n",
             with_prefix(energy.joules() / result.tokens(), "J"), result.trace.tokens ? " a token" : "",
             100 * energy.idle_joules / energy.joules());
}

void print_failure(const RunResult& result) {
  const runtime::LaunchRecord& last = result.launches.back();
  std::fflush(stdout);
  fmt::print(stderr, "FAILED at launch {} ({}): {}\n", result.launches.size(), last.kernel, last.failure);
}

}  // namespace

void print(const RunResult& result) {
  const Totals all = result.totals();
  print_heading(result, all);
  print_kernels(result, all);
  print_fallbacks(result);
  if (!result.passed()) {
    print_failure(result);
    return;
  }
  if (result.mode != Mode::untimed) print_time(result, all);
  fmt::print("Instructions:  {}, simulated in {}\n", grouped(all.instructions),
             with_prefix(result.wall_seconds, "s"));
  fmt::print("Validation:    {}\n",
             result.reference ? fmt::format("passed, {} of {} launches against the host's SIMD kernels",
                                            all.validated_launches, all.launches)
                              : "none was asked for");
}

}  // namespace etsim::sim
