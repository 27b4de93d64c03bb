#include "sim/compare/sides.hpp"

#include <fmt/format.h>

#include <map>
#include <sstream>
#include <stdexcept>

#include "sim/compare/builds.hpp"
#include "sim/compare/programs.hpp"
#include "sim/compare/runs.hpp"
#include "sim/configuration.hpp"
#include "sim/data_folder.hpp"
#include "sim/printable.hpp"
#include "sim/provenance.hpp"
#include "sim/run_choices.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

void refuse_if(bool wrong, const std::string& cause) {
  if (wrong) throw std::invalid_argument(cause);
}

// Gathers every side's runs, so that they can be simulated side by side.
class Batch {
 public:
  struct Work {
    std::vector<Run> runs = {};
    std::vector<json::value> program_results = {};
    std::optional<std::string> failure = {};
  };

  Batch(const CompareOptions& options, const Cache& cache, const std::vector<std::string>& kernel_sets)
      : options_(options), cache_(cache) {
    configure(options.config);
    if (options.programs.empty() || !options.traces.empty()) planner_.emplace(options);
    check_options_apply(options, planner_ ? kernel_sets : std::vector<std::string>());
    refuse_if(!planner_ && (options.layers || options.weights),
              "--layers and --weights are for traces, not for --run");
  }

  bool has_traces() const { return planner_.has_value(); }

  void plan_traces(Work& work, const fs::path& program, const std::string& kernels) {
    for (size_t trace = 0; planner_ && trace < planner_->traces(); ++trace) {
      runs_.push_back(
          work.runs.emplace_back(planner_->plan(program, trace, kernels, options_.config.settings)));
    }
  }

  void add_program_result(Work& work, json::value result, bool cached) {
    work.program_results.push_back(std::move(result));
    ++programs_;
    if (!cached) ++programs_run_;
  }

  void simulate() {
    const std::vector<Run> missing = missing_runs(cache_, runs_, options_.no_cache);
    failures_ = simulate_all(cache_, missing, options_);
    print_run_counts(count_distinct(runs_) + programs_, missing.size() + programs_run_, failures_.size());
  }

  // A cached result may first have been made from another folder or commit with the same kernels.
  Side side(const Work& work, const json::object& identity) const {
    Side side{identity, {}, {}, work.failure};
    for (const Run& run : work.runs) {
      if (!failures_.contains(run.key)) continue;
      side.failure =
          fmt::format("{}: {}", std::string_view(identity.at("name").as_string()), failures_.at(run.key));
    }
    if (side.failure) return side;
    for (const Run& run : work.runs) {
      json::object& fields = side.documents.emplace_back(read_result(cache_.result(run.key))).as_object();
      if (!is_built_in_set(std::string(fields.at("kernels").as_string())))
        fields["kernels"] = identity.at("name");
    }
    side.documents.insert(side.documents.end(), work.program_results.begin(), work.program_results.end());
    for (json::value& document : side.documents) {
      if (identity.contains("commit")) {
        json::value& provenance = document.as_object()["provenance"];
        (provenance.is_object() ? provenance.get_object() : provenance.emplace_object())["revision"] =
            identity;
      }
      side.results.push_back(
          measurement_of(document, "a result of " + std::string(identity.at("name").as_string())));
    }
    return side;
  }

  Side required_side(const Work& work, const json::object& identity) const {
    Side required = side(work, identity);
    if (required.failure) throw std::runtime_error(*required.failure);
    return required;
  }

 private:
  const CompareOptions& options_;
  const Cache& cache_;
  std::optional<RunPlanner> planner_;
  std::vector<Run> runs_;
  Failures failures_;
  size_t programs_ = 0;
  size_t programs_run_ = 0;
};

Side result_file(const std::string& path) {
  Side side{{{"name", printable(path)}}, {}, {}, {}};
  side.results.push_back(measurement_of(side.documents.emplace_back(read_result(path)), path));
  return side;
}

Sides result_files(const CompareOptions& options) {
  refuse_if(!options.simulation_options.empty(),
            fmt::format("result files are compared as they are, so {} cannot apply",
                        fmt::join(options.simulation_options, " and ")));
  return {result_file(options.base), result_file(options.head), {}, {}};
}

Sides kernel_sets(const CompareOptions& options) {
  refuse_if(options.each || options.incremental || options.kernel_folder || options.kernel_set ||
                !options.inputs.empty(),
            "--each, --incremental, --input, --kernel-dir and --kernels are for revisions, and these are "
            "kernel sets");
  const Cache cache(options.cache);
  Batch batch(options, cache, {options.base, options.head});
  const auto prepare = [&](const std::string& kernels) {
    Batch::Work work;
    batch.plan_traces(work, this_program(), kernels);
    // Nothing says which libraries such a program loads, so its results are never cached.
    for (const std::string& command : options.programs) {
      refuse_if(is_built_in_set(kernels), "--run needs folders of kernels or revisions, not " + kernels);
      const runtime::ProcessOptions where{.environment = {{"GGML_ET_KERNELS_PATH", fs::absolute(kernels)}}};
      batch.add_program_result(work, run_program(command, where, options, cache).result, false);
    }
    return work;
  };
  const Batch::Work base = prepare(options.base);
  const Batch::Work head = prepare(options.head);
  batch.simulate();
  return {batch.required_side(base, {{"name", printable(options.base)}}),
          batch.required_side(head, {{"name", printable(options.head)}}),
          {},
          {}};
}

Revision find_revision(const Repository& repository, const std::string& name) {
  return name == "." ? repository.working_tree() : repository.resolve(name);
}

std::vector<Revision> steps_between(const Repository& repository, const Revision& base,
                                    const Revision& head) {
  constexpr size_t kMostSteps = 200;
  refuse_if(!repository.have_common_ancestor(base, head),
            "--each needs a merge base, and these revisions have none; is the clone shallow?");
  std::vector<std::string> commits;
  std::istringstream stack(repository.stack(base, head));
  for (std::string line; std::getline(stack, line);) commits.push_back(line.substr(0, line.find(' ')));
  refuse_if(commits.size() > kMostSteps,
            fmt::format("--each takes up to {} commits, and the head has {} that the base lacks", kMostSteps,
                        commits.size()));

  std::vector<Revision> steps{repository.resolve(commits.empty() ? head.commit : commits.front() + "^")};
  for (const std::string& commit : commits) steps.push_back(repository.resolve(commit));
  for (Revision& step : steps) step.name = step.commit.substr(0, 12);
  if (head.uncommitted) steps.push_back(head);
  return steps;
}

std::vector<std::string> notes_on(const Repository& repository, const Revision& base, const Revision& head,
                                  bool own_repository) {
  std::vector<std::string> notes;
  if (!repository.stack(head, base).empty()) {
    notes.emplace_back(
        "The base has commits that the head lacks, and the totals include their effect in reverse.");
  }
  if (!head.uncommitted && repository.has_uncommitted_changes() &&
      repository.resolve("HEAD").commit == head.commit) {
    notes.emplace_back("The working tree has uncommitted changes, which are no part of this head.");
  }
  const auto differs = [&](const char* name) {
    return repository.entry(base.tree, name) != repository.entry(head.tree, name);
  };
  if (own_repository && differs("soc"))
    notes.emplace_back("The revisions differ in soc/. Both ran on the head's.");
  if (own_repository && (differs("workloads") || differs("sim"))) {
    notes.emplace_back(
        "The revisions differ in workloads/ or sim/, and each side used its own to fill and check tensors.");
  }
  return notes;
}

Sides revisions(const CompareOptions& options) {
  const Cache cache(options.cache);
  const Workspace workspace(cache);
  const Repository repository(options.repository.value_or("."), workspace.path() / "git");
  const Revision base = find_revision(repository, options.base);
  const Revision head = find_revision(repository, options.head);
  const std::vector<Revision> steps =
      options.each ? steps_between(repository, base, head) : std::vector<Revision>();
  const bool own_repository = !options.build && !options.kernel_folder && options.programs.empty();
  refuse_if(own_repository && !is_etsim(repository, head),
            "this is not etsim's own repository, so it needs --build COMMAND");
  refuse_if(!own_repository && options.kernel_set,
            "--kernels is for revisions of etsim itself; see --kernel-dir");
  const std::string kernel_set = options.kernel_set.value_or(RunOptions().kernels);
  refuse_if(!is_built_in_set(kernel_set),
            fmt::format("'{}' is not a built-in kernel set", printable(kernel_set)));

  Batch batch(options, cache, {own_repository ? kernel_set : "."});
  std::optional<UserBuilds> builds;
  if (!own_repository) builds.emplace(repository, options, cache, workspace.path() / "tree");
  std::map<std::string, Batch::Work> work_by_tree;
  const auto prepare = [&](const Revision& revision) {
    if (work_by_tree.contains(revision.tree)) return;
    Batch::Work& work = work_by_tree[revision.tree];
    if (!builds)
      return batch.plan_traces(work, build_etsim(repository, revision, head, options, cache), kernel_set);
    if (batch.has_traces()) batch.plan_traces(work, this_program(), builds->kernels(revision));
    for (const std::string& command : options.programs) {
      auto [result, cached] = builds->run(revision, command);
      batch.add_program_result(work, std::move(result), cached);
    }
  };
  prepare(head);  // the likelier to fail
  prepare(base);
  for (const Revision& step : steps) {
    try {
      prepare(step);
    } catch (const std::runtime_error& error) {
      work_by_tree[step.tree].failure = error.what();
    }
  }
  batch.simulate();

  const auto identity = [&](const Revision& revision) {
    json::object fields{{"name", revision.name}, {"subject", revision.subject}};
    const json::object ids = revision_json(revision.commit, revision.uncommitted ? revision.tree : "",
                                           repository.stack(base, revision));
    fields.insert(ids.begin(), ids.end());
    return fields;
  };
  Sides sides{batch.required_side(work_by_tree.at(base.tree), identity(base)),
              batch.required_side(work_by_tree.at(head.tree), identity(head)),
              {},
              notes_on(repository, base, head, own_repository)};
  for (const Revision& step : steps) {
    sides.steps.push_back(batch.side(work_by_tree.at(step.tree), identity(step)));
    sides.steps.back().documents.clear();  // only the two ends are ever saved
  }
  return sides;
}

bool is_file(const std::string& name) {
  std::error_code not_a_path;
  return fs::exists(name, not_a_path) && !fs::is_directory(name);
}

bool is_kernel_set(const std::string& name) { return is_built_in_set(name) || names_folder(name); }

}  // namespace

Sides measure_sides(const CompareOptions& options) {
  const std::string& head = options.head;
  if (options.repository || options.build) return revisions(options);
  if (is_file(options.base) && is_file(head)) return result_files(options);
  if (is_kernel_set(options.base) && is_kernel_set(head) && (head != "." || !elf_files(head).empty())) {
    return kernel_sets(options);
  }
  try {
    return revisions(options);
  } catch (const UnknownRevision& error) {
    throw std::invalid_argument(
        fmt::format("'{}' and '{}' are not two result files, two kernel folders or two revisions: {}",
                    printable(options.base), printable(head), error.what()));
  }
}

}  // namespace etsim::sim
