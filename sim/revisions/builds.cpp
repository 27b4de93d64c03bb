#include "sim/revisions/builds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <utility>

#include "sim/batch/runs.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/revisions/programs.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

std::string described(const Revision& revision) {
  return revision.uncommitted ? "the working tree"
                              : fmt::format("{:.12} ({})", revision.commit, revision.subject);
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

}  // namespace

bool is_etsim(const Repository& repository, const Revision& revision) {
  return std::ranges::all_of(
      std::array{"CMakeLists.txt", "soc", "runtime", "kernels"},
      [&](const char* name) { return repository.entry(revision.tree, name).has_value(); });
}

Builds::Builds(const Repository& repository, const Options& options, const Cache& cache,
               const fs::path& folder)
    : repository_(repository), options_(options), cache_(cache), folder_(folder), worktree_(folder / "tree") {
  const char* const path = std::getenv("PATH");
  environment_["PATH"] =
      fmt::format("{}:{}", this_program().parent_path().string(), path != nullptr ? path : "/usr/bin:/bin");
  // One inherited from the user's shell would give both sides the same kernels.
  environment_["GGML_ET_KERNELS_PATH"] = std::nullopt;
  if (!options.programs.empty()) environment_["ET_PLATFORM"] = stand_in_folder();
}

fs::path Builds::etsim(const Revision& revision, const Revision& chip_from) const {
  const auto has_folders = [&](const Revision& one) {
    return repository_.entry(repository_.entry(one.tree, "soc").value_or(one.tree), "timing").has_value();
  };
  if (has_folders(revision) != has_folders(chip_from)) {
    throw std::runtime_error(fmt::format(
        "{} cannot be built with the head's chip, since soc/ was sorted into folders between them; "
        "run each side's own etsim with --json, and compare those with --allow-mismatch",
        described(revision)));
  }
  Revision mixed = revision;
  mixed.tree = repository_.grafted(revision.tree, {"soc", "probes"}, chip_from.tree);
  const fs::path prefix =
      folder_ / repository_.grafted(mixed.tree, {"README.md", "docs", "tests", "traces"}, std::nullopt);
  if (fs::exists(prefix)) return prefix / "bin/etsim";

  // One build tree serves every revision in turn, so that what they share is compiled once. Ninja follows
  // headers and CMake reads the variables anew, but neither notices that the kernels' compiler has been
  // replaced.
  const Workspace tree(cache_, Workspace::Contents::kept);
  repository_.check_out(mixed, tree.path());
  repository_.remove_untracked_files(tree.path(), "build");
  // Other commits with the same code will share the results, so the program is kept from naming this one.
  run_build(
      revision,
      fmt::format(
          "compiler=$(riscv64-unknown-elf-gcc --version); [ \"$compiler\" = \"$(cat build/compiler)\" ] || "
          "rm -rf build;"
          " cmake --fresh -S . -B build -G Ninja -DETSIM_BUILD_TESTS=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Git=ON"
          " && echo \"$compiler\" > build/compiler && cmake --build build --target etsim --parallel {}",
          options_.threads),
      tree.path(), outside_any_repository(), cache_);

  fs::create_directories(prefix / "bin");
  fs::create_directories(prefix / "share/etsim/probes");
  fs::copy_file(tree.path() / "build/bin/etsim", prefix / "bin/etsim");
  fs::copy(tree.path() / "probes/hardware", prefix / "share/etsim/probes/hardware");
  return prefix / "bin/etsim";
}

void Builds::build(const Revision& revision) {
  if (built_tree_ == revision.tree) return;
  if (!options_.incremental) {
    // A build may hold its own absolute path, so each is at the same place when it is in use.
    constexpr size_t kMostParked = 8;  // measuring placements comes back to them
    const auto place_of = [&](const std::string& tree) { return folder_ / ("parked-" + tree); };
    if (!built_tree_.empty())
      fs::rename(worktree_, place_of(parked_trees_.emplace_back(std::exchange(built_tree_, ""))));
    fs::remove_all(worktree_);
    if (std::erase(parked_trees_, revision.tree) != 0) {
      fs::rename(place_of(revision.tree), worktree_);
      built_tree_ = revision.tree;
      return;
    }
    if (parked_trees_.size() > kMostParked) {
      fs::remove_all(place_of(parked_trees_.front()));
      parked_trees_.pop_front();
    }
  }
  built_tree_.clear();
  repository_.check_out(revision, worktree_);
  if (options_.build) run_build(revision, *options_.build, worktree_, environment_, cache_);
  built_tree_ = revision.tree;
}

fs::path Builds::find_kernels(const Revision& revision) const {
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

fs::path Builds::kernels(const Revision& revision) {
  build(revision);
  fs::path copy = folder_ / revision.tree;
  fs::create_directory(copy);
  for (const fs::path& elf : elf_files(find_kernels(revision))) fs::copy_file(elf, copy / elf.filename());
  return copy;
}

runtime::ProcessOptions Builds::where_to_run(const Revision& revision) {
  build(revision);
  fmt::print(stderr, "Running {}\n", described(revision));
  runtime::ProcessOptions where{worktree_, environment_};
  if (options_.kernel_folder) where.environment["GGML_ET_KERNELS_PATH"] = find_kernels(revision);
  return where;
}

}  // namespace etsim::sim
