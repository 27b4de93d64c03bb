#include <fmt/format.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <stdexcept>

#include "sim/batch/calibration.hpp"
#include "sim/batch/probe_pairs.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/result/result_file.hpp"
#include "sim/text/progress.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

struct SummaryRow {
  std::string table;
  std::string group;  // "all" for the whole table
  ErrorSummary errors;
};

std::vector<Probe> select_probes(const Options& options, std::span<const std::string> patterns) {
  std::vector<Probe> probes;
  for (const std::string_view table : kProbeTables) {
    if (options.table && *options.table != table) continue;
    std::ranges::move(read_probes(data_folder() / "probes", table, patterns), std::back_inserter(probes));
  }
  return probes;
}

std::vector<ProbeResult> run_probes(const Options& options, const soc::Config& config) {
  for (const std::string& pattern : options.patterns) {
    if (select_probes(options, {&pattern, 1}).empty()) {
      throw std::invalid_argument(
          fmt::format("no probe's name matches '{}'; try 'lat.*' or 'b_mul*'", pattern));
    }
  }
  ProgressLine progress;
  return calibrate(
      select_probes(options, options.patterns), config, options.threads,
      [&](size_t done, size_t runs) { progress.show(fmt::format("{} of {} runs", done, runs)); });
}

std::vector<SummaryRow> summary_rows(std::span<const ProbeResult> results) {
  std::vector<SummaryRow> rows;
  for (const std::string_view table : kProbeTables) {
    std::vector<std::string> groups;
    for (const ProbeResult& result : results) {
      const std::string& group = result.probe.group;
      if (result.probe.table != table || std::ranges::count(groups, group) != 0) continue;
      groups.push_back(group);
      rows.push_back({std::string(table), group, summarise(results, table, group)});
    }
    if (!groups.empty()) rows.push_back({std::string(table), "all", summarise(results, table)});
  }
  return rows;
}

void print_probes(std::span<const ProbeResult> results) {
  TextTable table({{"probe", Align::left}, {"expected"}, {"simulated"}, {"error"}});
  for (const auto& [probe, simulated, error, failure] : results) {
    const std::string expected = probe.lowest == probe.highest
                                     ? fmt::format("{:.1f}", probe.expected)
                                     : fmt::format("{:.1f}-{:.1f}", probe.lowest, probe.highest);
    if (failure.empty()) {
      table.add(
          {probe.name, expected, fmt::format("{:.1f}", simulated), fmt::format("{:+.2f}%", 100 * error)});
    } else {
      table.add({probe.name, expected, "failed"});
      fmt::print(stderr, "{} failed: {}\n", probe.name, failure);
    }
  }
  fmt::print("Cycles for each iteration\n{}\n", table.text());
}

void print_summary(std::span<const SummaryRow> rows) {
  TextTable table({{"table", Align::left},
                   {"group", Align::left},
                   {"probes"},
                   {"failed"},
                   {"mean error"},
                   {"worst error"},
                   {"worst probe", Align::left}});
  for (const auto& [name, group, errors] : rows) {
    const auto percent = [measured = errors.probes > errors.failures](double error) {
      return measured ? fmt::format("{:.2f}%", 100 * error) : "-";
    };
    table.add({name, group, std::to_string(errors.probes), std::to_string(errors.failures),
               percent(errors.mean), percent(errors.worst), errors.worst_probe});
  }
  fmt::print("{}", table.text());
}

void print_pairs(std::span<const PairResult> pairs) {
  if (pairs.empty()) return;
  TextTable table({{"pair", Align::left}, {"expected"}, {"simulated"}, {"error"}, {"ranked", Align::left}});
  for (const PairResult& pair : pairs) {
    table.add({pair.name, fmt::format("{:.2f}", pair.expected), fmt::format("{:.2f}", pair.simulated),
               fmt::format("{:+.2f}%", 100 * pair.error()), pair.ranked_rightly() ? "rightly" : "wrongly"});
  }
  const PairSummary all = summarise(pairs);
  fmt::print(
      "\nSpeed-up of each change\n{}\n{} of {} ranked rightly, and {} within 10%; mean error {:.2f}%, worst "
      "{:.2f}%\n",
      table.text(), all.ranked_rightly, all.pairs, all.within_a_tenth, 100 * all.mean, 100 * all.worst);
}

json::object pair_json(const PairResult& pair) {
  return {{"name", pair.name},
          {"expected", pair.expected},
          {"simulated", pair.simulated},
          {"error", pair.error()},
          {"ranked_rightly", pair.ranked_rightly()}};
}

json::object probe_json(const ProbeResult& result) {
  const Probe& probe = result.probe;
  json::object fields{{"name", probe.name},         {"table", probe.table},   {"group", probe.group},
                      {"expected", probe.expected}, {"lowest", probe.lowest}, {"highest", probe.highest}};
  if (result.failure.empty()) {
    fields.insert({{"simulated", result.simulated}, {"error", result.error}});
  } else {
    fields["failure"] = result.failure;
  }
  return fields;
}

json::object row_json(const SummaryRow& row) {
  const ErrorSummary& errors = row.errors;
  json::object fields{
      {"table", row.table}, {"group", row.group}, {"probes", errors.probes}, {"failed", errors.failures}};
  if (errors.probes > errors.failures) {
    fields.insert(
        {{"mean_error", errors.mean}, {"worst_error", errors.worst}, {"worst_probe", errors.worst_probe}});
  }
  return fields;
}

}  // namespace

ExitStatus calibrate_command(const Options& options) {
  const soc::Config config = configure(options);
  const ResultFile file(options);
  const std::vector<ProbeResult> results = run_probes(options, config);
  const std::vector<SummaryRow> rows = summary_rows(results);
  const std::vector<PairResult> pairs = judge_pairs(data_folder() / "probes", results);
  print_probes(results);
  print_summary(rows);
  print_pairs(pairs);

  json::array probes;
  json::array summary;
  for (const ProbeResult& result : results) probes.push_back(probe_json(result));
  for (const SummaryRow& row : rows) summary.push_back(row_json(row));
  json::array ranked;
  for (const PairResult& pair : pairs) ranked.push_back(pair_json(pair));
  file.write(kCalibrationFormat, config, {{"summary", summary}, {"probes", probes}, {"pairs", ranked}});

  const auto failed = [](const ProbeResult& result) { return !result.failure.empty(); };
  return std::ranges::any_of(results, failed) ? kFinding : kFine;
}

}  // namespace etsim::sim
