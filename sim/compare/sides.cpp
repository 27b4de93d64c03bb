#include "sim/compare/sides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

#include "sim/compare/batch.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/result/provenance.hpp"
#include "sim/revisions/builds.hpp"
#include "sim/revisions/command_inputs.hpp"
#include "sim/run/run_choices.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

void refuse_if(bool wrong, const std::string& cause) {
  if (wrong) throw std::invalid_argument(cause);
}

Side required(Side side) {
  if (side.failure) throw std::runtime_error(*side.failure);
  return side;
}

Side result_file(const std::string& path) {
  Side side{{{"name", printable(path)}}, {}, {}, {}};
  side.results.push_back(result_of(side.documents.emplace_back().emplace_back(read_document(path)), path));
  return side;
}

Sides result_files(const Options& options) {
  refuse_if(!options.simulation_options.empty(),
            fmt::format("result files are compared as they are, so {} cannot apply",
                        fmt::join(options.simulation_options, " and ")));
  return {result_file(options.base), result_file(options.head), {}, {}};
}

Sides kernel_sets(const Options& options) {
  refuse_if(options.each || options.incremental || options.kernel_folder || options.kernel_set ||
                !options.inputs.empty(),
            "--each, --incremental, --input, --kernel-dir and --kernels are for revisions, and these are "
            "kernel sets");
  const Cache cache(options.cache);
  Batch batch(options, cache, {options.base, options.head});
  const auto prepare = [&](const std::string& kernels) {
    refuse_if(!options.programs.empty() && is_built_in_set(kernels),
              "--run needs folders of kernels or revisions, not " + kernels);
    return &batch.add(
        {printable(kernels), this_program(), kernels, [kernels] {
           return runtime::ProcessOptions{.environment = {{"GGML_ET_KERNELS_PATH", fs::absolute(kernels)}}};
         }});
  };
  Batch::Contender* const base = prepare(options.base);
  Batch::Contender* const head = prepare(options.head);
  batch.simulate({{base, head}});
  return {required(batch.side(*base, {{"name", base->name}})),
          required(batch.side(*head, {{"name", head->name}})),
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

// Such a build would compile the same file for every revision, and so hide the change.
void refuse_paths_into_checkout(const Repository& repository, const std::string& build, const Revision& one,
                                const Revision& other) {
  for (const fs::path& path : absolute_paths_in(build)) {
    refuse_if(
        repository.differs_in_checkout(path, one, other),
        fmt::format(
            "--build names {} in your checkout, so each revision would be built from that and not from its "
            "own; give a relative path, or put $PWD in single quotes",
            printable(path.string())));
  }
}

std::vector<std::string> hashes_of(const std::vector<std::string>& paths) {
  std::vector<std::string> hashes;
  std::ranges::transform(paths, std::back_inserter(hashes),
                         [](const std::string& path) { return hash_of(path); });
  return hashes;
}

Sides revisions(const Options& options) {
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
  const std::string kernel_set = options.kernel_set.value_or(kDefaultKernels);
  refuse_if(!is_built_in_set(kernel_set),
            fmt::format("'{}' is not a built-in kernel set", printable(kernel_set)));

  refuse_paths_into_checkout(repository, options.build.value_or(""), base, head);
  for (const Revision& step : steps)
    refuse_paths_into_checkout(repository, options.build.value_or(""), step, head);
  const std::vector<std::string> inputs_before = hashes_of(options.inputs);

  Batch batch(options, cache, {own_repository ? kernel_set : "."});
  Builds builds(repository, options, cache, workspace.path());
  std::map<std::string, Batch::Contender*> by_tree;
  const auto prepare = [&](const Revision& revision) {
    if (by_tree.contains(revision.tree)) return;
    Batch::Contender contender{revision.name, own_repository ? builds.etsim(revision, head) : this_program(),
                               kernel_set, [&builds, revision] { return builds.where_to_run(revision); }};
    if (!own_repository && batch.traces() > 0) contender.kernels = builds.kernels(revision);
    Batch::Contender& added = batch.add(std::move(contender));
    by_tree[revision.tree] = &added;
  };
  prepare(head);  // the likelier to fail
  prepare(base);
  std::vector<Batch::Contender*> stack;
  for (const Revision& step : steps) {
    try {
      prepare(step);
    } catch (const std::runtime_error& error) {
      by_tree[step.tree] = &batch.add({.name = step.name, .failure = error.what()});
    }
    stack.push_back(by_tree.at(step.tree));
  }
  batch.simulate({{by_tree.at(base.tree), by_tree.at(head.tree)}, stack});
  refuse_if(hashes_of(options.inputs) != inputs_before,
            "an --input changed during the comparison, so the sides may not have read the same");

  const auto identity = [&](const Revision& revision) {
    json::object fields{{"name", revision.name}, {"subject", revision.subject}};
    const json::object ids = revision_json(revision.commit, revision.uncommitted ? revision.tree : "",
                                           repository.stack(base, revision));
    fields.insert(ids.begin(), ids.end());
    return fields;
  };
  // By now the worktree may hold another revision.
  const auto side_of = [&](const Revision& revision) {
    return batch.side(*by_tree.at(revision.tree), identity(revision), builds.worktree(),
                      [&](const std::string& path) {
                        return fs::path(path).is_absolute() ? read_source_file(path)
                                                            : repository.contents(revision.tree, path);
                      });
  };
  Sides sides{
      required(side_of(base)), required(side_of(head)), {}, notes_on(repository, base, head, own_repository)};
  if (base.tree != head.tree && std::ranges::equal(sides.base.results, sides.head.results, {},
                                                   &Result::loaded_hashes, &Result::loaded_hashes)) {
    sides.notes.insert(
        sides.notes.begin(),
        "The revisions differ, but every ELF that ran is the same in both. If a kernel was edited, it did "
        "not run, or the build did not read it from the revision's own files.");
  }
  for (const Revision& step : steps) {
    sides.steps.push_back(side_of(step));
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

Sides measure_sides(const Options& options) {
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
