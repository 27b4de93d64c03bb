#include "sim/compare/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <stdexcept>

#include "sim/compare/agreement.hpp"
#include "sim/compare/resolution.hpp"
#include "sim/compare/verdict.hpp"
#include "sim/options/configuration.hpp"
#include "sim/revisions/programs.hpp"
#include "sim/run/run_choices.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

Result measured(const Batch::Contender& contender, size_t trace) {
  Result result = result_of(contender.documents[trace], "a result of " + contender.name);
  if (contender.values.contains(trace)) result.values = contender.values.at(trace);
  return result;
}

json::object& whole_result(Batch::Contender& contender, size_t trace) {
  return contender.documents[trace].back().as_object();
}

// Only the cycles are wanted, and no observer changes those.
Options at_placement(Options options, size_t number) {
  for (const std::string& setting : placement_settings(configure(options), number)) {
    options.settings.push_back(setting);
  }
  options.check = options.profile = false;
  return options;
}

// `difference` is from the first placement's results.
void add_placement(json::object& result, const Result& placed, const std::optional<Finding>& difference,
                   const Occurrences* timed = nullptr) {
  if (result.contains("placement_failure")) return;
  if (!placed.wrong && !difference)
    return result.at("placed_cycles")
        .as_array()
        .push_back(timed != nullptr ? timed->total_with(placed) : placed.total.cycles);
  result["placement_failure"] =
      fmt::format("with --set placement.code_bytes={} --set placement.heap_lines={}: {}",
                  placed.config.at("placement.code_bytes").as_int64(),
                  placed.config.at("placement.heap_lines").as_int64(),
                  (difference ? *difference : placed.findings.at(0)).message);
}

}  // namespace

Batch::Batch(const Options& options, const Cache& cache, const std::vector<std::string>& kernel_sets)
    : options_(options),
      cache_(cache),
      runs_(cache, options.no_cache, options.keep.has_value(),
            [&](const std::vector<Run>& missing) { return simulate_all(cache, missing, options); }) {
  configure(options);
  asks_the_host(options);
  if (options.programs.empty() || !options.traces.empty()) planner_.emplace(options);
  check_options_apply(options, planner_ ? kernel_sets : std::vector<std::string>());
  if (!planner_ && (options.layers || options.weights || options.only)) {
    throw std::invalid_argument("--layers, --only and --weights are for traces, not for --run");
  }
}

// Nothing says which files and libraries a program reads, so its results are never cached.
Batch::Contender& Batch::add(Contender contender) {
  contender.documents.resize(traces());
  for (size_t i = 0; !contender.failure && i < options_.programs.size(); ++i) {
    const runtime::ProcessOptions where = contender.where_to_run();
    ProgramResults results = run_programs(options_.programs[i], where, options_, cache_);
    results.documents.back().as_object()["label"] = labels_of(options_.programs)[i];
    contender.values[contender.documents.size()] = results.values;
    contender.documents.push_back(std::move(results.documents));
    if (i == 0 && !where.folder.empty()) contender.built_kernels = loaded_hashes_under(where.folder);
    ++commands_run_;
  }
  if (!contender.failure && contender.built_kernels.empty() && !is_built_in_set(contender.kernels))
    contender.built_kernels = loaded_hashes_under(contender.kernels);
  return contenders_.emplace_back(std::move(contender));
}

void Batch::simulate(const std::vector<std::vector<Contender*>>& chains) {
  std::vector<Run> runs;
  std::vector<std::pair<Contender*, size_t>> owners;
  for (Contender& contender : contenders_) {
    for (size_t trace = 0; !contender.failure && trace < traces(); ++trace) {
      runs.push_back(planner_->plan(contender.program, trace, contender.kernels, options_));
      owners.emplace_back(&contender, trace);
    }
  }
  runs_.complete(runs);
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto [contender, trace] = owners[i];
    if (const auto failure = runs_.failure(runs[i])) {
      contender->failure = fmt::format("{}: {}", contender->name, *failure);
    } else {
      json::value& result = contender->documents[trace].emplace_back(runs_.result(runs[i]));
      if (planner_->is_recording(trace)) result.as_object()["label"] = planner_->trace_name(trace);
    }
  }
  if (!options_.threshold && !options_.untimed()) {
    for (Contender& contender : contenders_) {
      for (size_t trace = 0; !contender.failure && trace < contender.documents.size(); ++trace) {
        whole_result(contender, trace)["placed_cycles"].emplace_array();
      }
    }
    for (std::vector<Wanted> wanted; !(wanted = placements_to_measure(chains)).empty();)
      measure_placements(wanted);
  }
  runs_.print_counts(commands_run_);
}

std::vector<Batch::Wanted> Batch::placements_to_measure(
    const std::vector<std::vector<Contender*>>& chains) const {
  std::vector<Wanted> all;
  const auto want = [&](Contender* contender, size_t trace, size_t placements) {
    if (placements <= 1 + whole_result(*contender, trace).at("placed_cycles").as_array().size()) return;
    const auto same = std::ranges::find_if(
        all, [&](const Wanted& w) { return w.contender == contender && w.trace == trace; });
    Wanted& wanted = same != all.end() ? *same : all.emplace_back(Wanted{contender, trace, 0});
    wanted.placements = std::max(wanted.placements, placements);
  };
  for (const std::vector<Contender*>& chain : chains) {
    for (size_t trace = 0; trace < traces() + options_.programs.size(); ++trace) {
      std::optional<std::pair<Contender*, Result>> last;
      for (Contender* contender : chain) {
        if (contender->failure) continue;
        Result result = measured(*contender, trace);
        const Verdict verdict = last ? judge(last->second, result, options_) : Verdict::fixed;
        if (result.wrong || verdict == Verdict::wrong || verdict == Verdict::unproven) continue;
        if (verdict == Verdict::same || verdict == Verdict::faster || verdict == Verdict::regression) {
          const size_t placements = placements_wanted(last->second, result);
          for (Contender* either : {last->first, contender}) want(either, trace, placements);
        }
        last.emplace(contender, std::move(result));
      }
    }
  }
  // So that each build is put in place once.
  std::ranges::stable_sort(all, {}, [](const Wanted& wanted) { return wanted.contender->name; });
  return all;
}

void Batch::measure_placements(const std::vector<Wanted>& all) {
  std::vector<Run> runs;
  std::vector<std::pair<json::object*, Occurrences>> owners;
  for (const auto& [contender, trace, placements] : all) {
    std::vector<Result> contenders;
    for (const Contender& each : contenders_) {
      if (each.failure || trace >= traces()) continue;
      if (Result other = measured(each, trace); !other.wrong) contenders.push_back(std::move(other));
    }
    json::object& result = whole_result(*contender, trace);
    for (size_t number = 1 + result.at("placed_cycles").as_array().size(); number < placements; ++number) {
      Options options = at_placement(options_, number);
      if (trace < traces()) {
        // With a model's weights, the logits are checked, and that takes every launch.
        const Occurrences further(measured(*contender, trace),
                                  options.weights ? std::span<Result>() : contenders, number);
        if (further.pattern()) options.only = further.pattern();
        runs.push_back(planner_->plan(contender->program, trace, contender->kernels, options));
        owners.emplace_back(&result, further);
      } else {
        const std::string& command = options_.programs[trace - traces()];
        const ProgramResults results = run_programs(command, contender->where_to_run(), options, cache_);
        Result placed = result_of(results.documents, command);
        placed.values = results.values;
        add_placement(result, placed,
                      agreement_of(measured(*contender, trace), placed, options.allow_lower_precision).wrong);
        ++commands_run_;
      }
    }
  }
  runs_.complete(runs);
  for (size_t i = 0; i < runs.size(); ++i) {
    if (const auto failure = runs_.failure(runs[i])) throw std::runtime_error(*failure);
    add_placement(*owners[i].first, result_of(runs_.result(runs[i]), "a result at another placement"), {},
                  &owners[i].second);
  }
}

namespace {

void erase_everywhere(json::value& value, const std::string& text) {
  if (value.is_object()) {
    for (auto& member : value.get_object()) erase_everywhere(member.value(), text);
  } else if (value.is_array()) {
    for (json::value& element : value.get_array()) erase_everywhere(element, text);
  } else if (value.is_string() && value.get_string().find(text) != json::string::npos) {
    value = boost::erase_all_copy(std::string(value.get_string()), text);
  }
}

}  // namespace

Side Batch::side(const Contender& contender, const json::object& identity,
                 const std::filesystem::path& worktree, const SourceReader& read_source) const {
  if (contender.failure) return {identity, {}, {}, contender.failure};
  Side side{identity, contender.documents, {}, {}, contender.built_kernels};
  for (size_t i = 0; i < side.documents.size(); ++i) {
    for (json::value& document : side.documents[i]) {
      if (!worktree.empty()) erase_everywhere(document, (worktree / "").string());
      if (json::value* profile = document.as_object().if_contains("profile");
          profile != nullptr && read_source)
        quote_source(*profile, read_source);
      // A cached result may first have been made from another folder or commit with the same kernels.
      if (i < traces() && !is_built_in_set(contender.kernels)) document.at("kernels") = identity.at("name");
      if (!identity.contains("commit")) continue;
      json::value& provenance = document.as_object()["provenance"];
      (provenance.is_object() ? provenance.get_object() : provenance.emplace_object())["revision"] = identity;
    }
    side.results.push_back(result_of(side.documents[i], "a result of " + contender.name));
    if (contender.values.contains(i)) side.results.back().values = contender.values.at(i);
  }
  return side;
}

}  // namespace etsim::sim
