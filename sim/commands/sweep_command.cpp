#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <set>
#include <stdexcept>

#include "sim/batch/cached_runs.hpp"
#include "sim/batch/runs.hpp"
#include "sim/batch/slurm.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/options/user_output.hpp"
#include "sim/result/result.hpp"
#include "sim/result/result_file.hpp"
#include "sim/run/run_choices.hpp"
#include "sim/text/csv.hpp"
#include "sim/text/printable.hpp"
#include "workloads/input/spelling.hpp"
#include "workloads/recording/replay.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

constexpr size_t kMostRuns = 100'000;

// They follow the trace, the kernels and a column for each --set.
constexpr std::array kResultColumns{"status",
                                    "cycles",
                                    "kernel_cycles",
                                    "launch_cycles",
                                    "launches",
                                    "instructions",
                                    "tokens_per_second",
                                    "estimated_joules",
                                    "worst_error",
                                    "findings",
                                    "message",
                                    "mode",
                                    "commit",
                                    "uncommitted_tree",
                                    "simulator_sha256",
                                    "trace_sha256",
                                    "model_sha256",
                                    "config_sha256",
                                    "result"};

struct Axis {
  std::string key;
  std::vector<std::string> values;
};

struct Grid {
  std::vector<json::object> labels;
  std::vector<Run> runs;  // one for each label
};

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(","));
  return parts;
}

std::vector<Axis> read_axes(const std::vector<std::string>& settings) {
  std::vector<Axis> axes;
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw std::invalid_argument(fmt::format("--set takes KEY=VALUE,..., not '{}'", printable(setting)));
    }
    const std::string key = workloads::lower_case(setting.substr(0, equals));
    auto axis = std::ranges::find(axes, key, &Axis::key);
    if (axis == axes.end()) axis = axes.insert(axis, {key, {}});
    for (const std::string& value : split_at_commas(setting.substr(equals + 1)))
      axis->values.push_back(value);
  }
  return axes;
}

std::vector<std::string> read_kernel_sets(const Options& options) {
  std::vector<std::string> sets;
  for (const std::string& text :
       options.kernel_sets.empty() ? std::vector<std::string>{kDefaultKernels} : options.kernel_sets) {
    // A folder's name may hold a comma.
    for (const std::string& set : names_folder(text) ? std::vector{text} : split_at_commas(text)) {
      sets.push_back(set);
      if (!is_built_in_set(set)) continue;
      for (const std::string& name : options.stack)
        sets.push_back(sets.back() + "+" + workloads::lower_case(name));
    }
  }
  if (!options.stack.empty() && std::ranges::none_of(sets, is_built_in_set)) {
    throw std::invalid_argument("--stack is for a built-in kernel set");
  }
  return sets;
}

// Each combination as its list of KEY=VALUE. The last axis changes fastest.
std::vector<std::vector<std::string>> combinations(const std::vector<Axis>& axes, size_t runs_of_each) {
  std::vector<std::vector<std::string>> all{{}};
  for (const Axis& axis : axes) {
    if (all.size() * axis.values.size() * runs_of_each > kMostRuns) {
      throw std::invalid_argument(
          fmt::format("a sweep may have up to {} runs, and this one has more", kMostRuns));
    }
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& settings : all) {
      for (const std::string& value : axis.values)
        longer.emplace_back(settings).push_back(axis.key + "=" + value);
    }
    all = std::move(longer);
  }
  return all;
}

Grid plan_grid(const Options& options, const std::vector<Axis>& axes) {
  RunPlanner planner(options);
  const std::vector<std::string> kernel_sets = read_kernel_sets(options);
  check_options_apply(options, kernel_sets);
  const auto all_settings = combinations(axes, planner.traces() * kernel_sets.size());
  std::vector<json::object> values;  // as the configuration spells them
  for (const std::vector<std::string>& settings : all_settings) {
    const json::object config = to_json(configure({.config = options.config, .settings = settings}));
    values.emplace_back();
    for (size_t i = 0; i < axes.size(); ++i) {
      // A seed of `perturb` changes keys, but is none itself.
      const std::string& key = axes[i].key;
      values.back()[key] =
          config.contains(key) ? config.at(key) : parse_unsigned(settings[i].substr(key.size() + 1)).value();
    }
  }

  Grid grid;
  const fs::path program = this_program();
  Options one = options;
  for (size_t trace = 0; trace < planner.traces(); ++trace) {
    const bool runs_as_recorded =
        planner.is_recording(trace) && options.kernel_sets.empty() && options.stack.empty();
    for (const std::string& kernels :
         runs_as_recorded ? std::vector<std::string>{workloads::kRecorded} : kernel_sets) {
      for (size_t i = 0; i < all_settings.size(); ++i) {
        grid.labels.push_back({{"trace", planner.trace_name(trace)}, {"kernels", kernels}});
        grid.labels.back().insert(values[i].begin(), values[i].end());
        one.settings = all_settings[i];
        grid.runs.push_back(planner.plan(program, trace, kernels, one));
      }
    }
  }
  return grid;
}

std::vector<std::string> choose_columns(const Options& options, const std::vector<Axis>& axes) {
  std::vector<std::string> all{"trace", "kernels"};
  for (const Axis& axis : axes) all.push_back(axis.key);
  all.insert(all.end(), kResultColumns.begin(), kResultColumns.end());
  std::vector<std::string> chosen;
  for (const std::string& column : options.columns) {
    if (std::ranges::count(all, chosen.emplace_back(workloads::lower_case(column))) == 0) {
      throw std::invalid_argument(
          fmt::format("there is no column '{}'; there are {}", printable(column), fmt::join(all, ", ")));
    }
  }
  return chosen.empty() ? all : chosen;
}

ExitStatus add_result(json::object& row, const fs::path& path) {
  const Result result = read_result(path);
  const Cost& total = result.total;
  row["status"] = result.wrong ? "wrong" : result.findings.empty() ? "passed" : "finding";
  // The figures of a run that stopped early would look like a record.
  if (!result.wrong) row.insert({{"launches", total.launches}, {"instructions", total.instructions}});
  if (!result.wrong && result.timed()) {
    row.insert({{"cycles", total.cycles},
                {"kernel_cycles", total.kernel_cycles},
                {"launch_cycles", total.launch_cycles},
                {"estimated_joules", total.joules}});
  }
  if (result.tokens_per_second) row["tokens_per_second"] = *result.tokens_per_second;
  if (total.error) row["worst_error"] = *total.error;
  row.insert({{"findings", result.findings.size()}, {"mode", result.mode}, {"result", path.string()}});
  if (!result.findings.empty()) row["message"] = result.findings[0].kind + ": " + result.findings[0].message;
  if (result.findings.empty() && !result.checked) row["message"] = "coherence was not checked";
  const json::object& provenance = result.origin.at("provenance").as_object();
  row.insert(provenance.begin(), provenance.end());
  row.insert(result.origin.begin(), result.origin.end());
  return result.wrong || !result.findings.empty() ? kFinding : kFine;
}

std::string table_text(const std::vector<json::object>& rows, const std::vector<std::string>& columns,
                       bool as_json) {
  std::string csv = csv_line(json::array(columns.begin(), columns.end()));
  json::array objects;
  for (const json::object& row : rows) {
    json::array cells;
    json::object chosen;
    for (const std::string& column : columns)
      cells.push_back(chosen[column] = row.contains(column) ? row.at(column) : json::value());
    if (as_json) {
      objects.push_back(std::move(chosen));
    } else {
      csv += csv_line(cells);
    }
  }
  if (!as_json) return csv;
  return json_text(json::object{{"format", kSweepFormat},
                                {"version", kResultVersion},
                                {"etsim", ETSIM_VERSION},
                                {"runs", std::move(objects)}});
}

}  // namespace

ExitStatus sweep_command(const Options& options) {
  if (options.task_folder) return run_slurm_task(*options.task_folder);
  if (!options.sbatch_options.empty() && !options.slurm)
    throw std::invalid_argument("--sbatch requires --slurm");
  if (options.allow_lower_precision && !options.weights)
    throw std::invalid_argument("--allow-lower-precision requires --weights");
  const std::vector<Axis> axes = read_axes(options.settings);
  const std::vector<std::string> columns = choose_columns(options, axes);
  std::optional<runtime::OutputFile> file;
  if (options.output) file = user_output(*options.output, files_read(options));
  const bool as_json = options.format ? *options.format == "json"
                                      : workloads::lower_case(options.output.value_or("")).ends_with(".json");
  Grid grid = plan_grid(options, axes);
  const Cache cache(options.cache);
  std::optional<SlurmArray> array;
  if (options.slurm) array.emplace(cache, grid.runs, options).await_earlier();
  CachedRuns runs(cache, options.no_cache, true, [&](const std::vector<Run>& missing) {
    return array ? array->simulate(missing) : simulate_all(cache, missing, options);
  });
  runs.complete(grid.runs);
  runs.print_counts();

  ExitStatus status = kFine;
  std::set<std::string> causes;
  for (size_t i = 0; i < grid.runs.size(); ++i) {
    if (const std::optional<std::string> failure = runs.failure(grid.runs[i])) {
      status = kBadInput;
      grid.labels[i].insert({{"status", "failed"}, {"message", *failure}});
      if (causes.insert(*failure).second) fmt::print(stderr, "etsim: {}\n", *failure);
    } else {
      status = std::max(status, add_result(grid.labels[i], cache.result(grid.runs[i].key)));
    }
  }
  const std::string text = table_text(grid.labels, columns, as_json);
  file ? file->write(text) : runtime::print_whole(text);
  return status;
}

}  // namespace etsim::sim
