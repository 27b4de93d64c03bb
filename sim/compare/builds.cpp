#include "sim/compare/builds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <cstdlib>
#include <set>
#include <stdexcept>

#include "runtime/files.hpp"
#include "sim/compare/command_inputs.hpp"
#include "sim/compare/measurement.hpp"
#include "sim/compare/programs.hpp"
#include "sim/compare/runs.hpp"
#include "sim/configuration.hpp"
#include "sim/data_folder.hpp"
#include "sim/printable.hpp"
#include "sim/result_file.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

std::string described(const Revision& revision) {
  return revision.uncommitted ? "the working tree"
                              : fmt::format("{:.12} ({})", revision.commit, revision.subject);
}

void append(std::vector<std::string>& facts, const std::vector<std::string>& more) {
  facts.insert(facts.end(), more.begin(), more.end());
}

void run_build(const Revision& revision, const std::string& command, const fs::path& folder,
               const runtime::Environment& environment, const Cache& cache) {
  fmt::print(stderr, "Building {}\n", described(revision));
  const runtime::ProcessResult process = runtime::run_process(
      {"sh", "-c", "--", command},
      {.folder = folder, .environment = environment, .input = "", .errors_in_output = true});
  if (process.status == 0) return;
  throw std::runtime_error(
      fmt::format("{} does not build; the command ended with status {}:\n{}", described(revision),
                  process.status, cache.excerpt_of_log(key_of({revision.tree, command}), process.output)));
}

fs::path entry_for(const Cache& cache, const std::string& key) { return cache.section("builds") / key; }

// Another process may have published the same build meanwhile, and may be using it.
fs::path publish(const fs::path& staged, const fs::path& entry, bool replace) {
  if (replace && fs::exists(entry)) fs::rename(entry, staged.string() + ".replaced");
  std::error_code error;
  fs::rename(staged, entry, error);
  if (error && !fs::exists(entry)) throw fs::filesystem_error("cannot keep a build", entry, error);
  return entry;
}

}  // namespace

bool is_etsim(const Repository& repository, const Revision& revision) {
  return std::ranges::all_of(
      std::array{"CMakeLists.txt", "soc", "runtime", "kernels"},
      [&](const char* name) { return repository.entry(revision.tree, name).has_value(); });
}

fs::path build_etsim(const Repository& repository, const Revision& revision, const Revision& chip_from,
                     const CompareOptions& options, const Cache& cache) {
  Revision mixed = revision;
  mixed.tree = repository.grafted(revision.tree, {"soc", "probes"}, chip_from.tree);
  std::vector<std::string> facts = toolchain_facts();
  facts.push_back(repository.grafted(mixed.tree, {"README.md", "docs", "tests", "traces"}, std::nullopt));
  const fs::path entry = entry_for(cache, key_of(facts));
  if (fs::exists(entry) && !options.no_cache) return entry / "bin" / "etsim";

  // One build tree serves every revision in turn, so that what they share is compiled once.
  const Workspace tree(cache, Workspace::Contents::kept);
  repository.check_out(mixed, tree.path());
  repository.remove_untracked_files(tree.path(), "build");
  // Other commits with the same code will share the program, so it is kept from naming this one.
  run_build(
      revision,
      fmt::format(
          "cmake --fresh -S . -B build -G Ninja -DETSIM_BUILD_TESTS=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Git=ON"
          " && cmake --build build --target etsim --parallel {}",
          options.threads),
      tree.path(), outside_any_repository(), cache);

  const Workspace staging(cache);
  const fs::path staged = staging.path() / "prefix";
  fs::create_directories(staged / "bin");
  fs::create_directories(staged / "share/etsim/probes");
  fs::copy_file(tree.path() / "build/bin/etsim", staged / "bin/etsim");
  fs::copy(tree.path() / "probes/hardware", staged / "share/etsim/probes/hardware");
  return publish(staged, entry, options.no_cache) / "bin" / "etsim";
}

UserBuilds::UserBuilds(const Repository& repository, const CompareOptions& options, const Cache& cache,
                       fs::path worktree)
    : repository_(repository),
      options_(options),
      cache_(cache),
      worktree_(std::move(worktree)),
      tool_facts_(toolchain_facts()) {
  const char* const path = std::getenv("PATH");
  environment_["PATH"] =
      fmt::format("{}:{}", this_program().parent_path().string(), path != nullptr ? path : "/usr/bin:/bin");
  // One inherited from the user's shell would give both sides the same kernels.
  environment_["GGML_ET_KERNELS_PATH"] = std::nullopt;
  append(tool_facts_, {hash_of(this_program()), hash_of(data_folder() / "cc"),
                       options.kernel_folder.value_or(""), options.incremental ? "incremental" : "clean"});
  if (!options.programs.empty()) {
    environment_["ET_PLATFORM"] = stand_in_folder();
    tool_facts_.push_back(hash_of(stand_in_folder()));
  }
}

std::string UserBuilds::key(const Revision& revision, const std::optional<std::string>& command) const {
  std::vector<std::string> facts = tool_facts_;
  facts.push_back(revision.tree);
  append(facts, command_facts(options_.build.value_or("")));
  for (const std::string& input : options_.inputs) facts.push_back(hash_of(input));
  if (command) {
    append(facts, command_facts(*command));
    facts.push_back(boost::json::serialize(to_json(configure(options_.config))));
    facts.push_back(fmt::format("{} {} {} {}", options_.untimed, options_.check, options_.profile,
                                options_.max_cycles.value_or(0)));
  }
  return key_of(facts);
}

// If a file changed under the command, what it yielded goes under a key that no later run asks for.
std::string UserBuilds::key_to_store(const std::string& before, const Revision& revision,
                                     const std::optional<std::string>& command) const {
  const std::string after = key(revision, command);
  return after == before ? before : key_of({before, after});
}

void UserBuilds::build(const Revision& revision) {
  if (built_tree_ == revision.tree) return;
  built_tree_.clear();
  if (!options_.incremental) fs::remove_all(worktree_);
  repository_.check_out(revision, worktree_);
  if (options_.build) run_build(revision, *options_.build, worktree_, environment_, cache_);
  built_tree_ = revision.tree;
}

fs::path UserBuilds::find_kernels(const Revision& revision) const {
  if (options_.kernel_folder) {
    fs::path folder = worktree_ / *options_.kernel_folder;
    if (fs::is_directory(folder) && !elf_files(folder).empty()) return folder;
    throw std::runtime_error(fmt::format("the build of {} left no ELF in {}", described(revision),
                                         printable(*options_.kernel_folder)));
  }
  std::set<fs::path> folders;
  if (!elf_files(worktree_).empty()) folders.insert(".");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(worktree_)) {
    if (entry.is_directory() && !entry.is_symlink() && !elf_files(entry).empty()) {
      folders.insert(entry.path().lexically_relative(worktree_));
    }
  }
  if (folders.size() == 1) return worktree_ / *folders.begin();
  if (folders.empty())
    throw std::runtime_error(fmt::format("the build of {} left no ELF", described(revision)));
  throw std::runtime_error(
      fmt::format("the build of {} left ELFs in {} folders, such as {} and {}; choose with --kernel-dir",
                  described(revision), folders.size(), printable(folders.begin()->string()),
                  printable(folders.rbegin()->string())));
}

fs::path UserBuilds::kernels(const Revision& revision) {
  const std::string before = key(revision, std::nullopt);
  if (fs::path entry = entry_for(cache_, before); fs::exists(entry) && !options_.no_cache) return entry;
  build(revision);
  const Workspace staging(cache_);
  const fs::path staged = staging.path() / "kernels";
  fs::create_directory(staged);
  for (const fs::path& elf : elf_files(find_kernels(revision))) fs::copy_file(elf, staged / elf.filename());
  return publish(staged, entry_for(cache_, key_to_store(before, revision, std::nullopt)), options_.no_cache);
}

UserBuilds::ProgramResult UserBuilds::run(const Revision& revision, const std::string& command) {
  const std::string before = key(revision, command);
  if (!options_.no_cache && is_cached(cache_, before)) return {read_result(cache_.result(before)), true};
  build(revision);
  runtime::ProcessOptions where{worktree_, environment_};
  if (options_.kernel_folder) where.environment["GGML_ET_KERNELS_PATH"] = find_kernels(revision);
  fmt::print(stderr, "Running {} of {}\n", printable(command), described(revision));
  const ProgramRun run = run_program(command, where, options_, cache_);
  // A command may fail for a reason that is gone tomorrow.
  if (!run.succeeded) return {run.result, false};
  // Read back, so that this run and a cached one round the same way.
  const fs::path stored = cache_.result(key_to_store(before, revision, command));
  OutputFile(stored, {}).write(json_text(run.result));
  return {read_result(stored), false};
}

}  // namespace etsim::sim
