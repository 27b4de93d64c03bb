#include "sim/revisions/repository.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "runtime/os/output_file.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

std::string without_last_newline(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

void borrow_objects(const fs::path& borrower, const fs::path& lender) {
  fs::create_directories(borrower / "info");
  runtime::OutputFile(borrower / "info" / "alternates").write(lender.string() + "\n");
}

// The options of a command that sees only the repository in `folder`.
runtime::ProcessOptions within(const fs::path& folder) { return {folder, outside_any_repository()}; }

}  // namespace

runtime::Environment outside_any_repository() {
  runtime::Environment environment;
  for (const char* name : {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                           "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}) {
    environment[name] = std::nullopt;
  }
  return environment;
}

Repository::Repository(const fs::path& folder, const fs::path& scratch, runtime::Environment environment)
    : folder_(fs::absolute(folder)), scratch_(scratch), environment_(std::move(environment)) {
  if (!fs::is_directory(folder_))
    throw std::invalid_argument(printable(folder.string()) + ": no such folder");
  const runtime::ProcessResult found = try_git({"rev-parse", "--absolute-git-dir"});
  if (found.status != 0) {
    throw UnknownRevision(fmt::format("{}: {}", printable(fs::canonical(folder_).string()),
                                      without_last_newline(found.errors)));
  }
  git_folder_ = without_last_newline(found.output);
  if (git({"rev-parse", "--is-inside-work-tree"}) == "true") folder_ = git({"rev-parse", "--show-toplevel"});
  borrow_objects(scratch_ / "objects", git({"rev-parse", "--path-format=absolute", "--git-path", "objects"}));
  environment_["GIT_OBJECT_DIRECTORY"] = scratch_ / "objects";
}

runtime::ProcessResult Repository::try_git(const std::vector<std::string>& arguments,
                                           runtime::ProcessOptions options) const {
  std::vector<std::string> command{"git", "--no-optional-locks"};
  for (const char* setting : {"core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null",
                              "core.looseCompression=0", "core.safecrlf=false", "submodule.recurse=false"}) {
    command.insert(command.end(), {"-c", setting});
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (options.folder.empty()) options.folder = folder_;
  options.environment.insert(environment_.begin(), environment_.end());
  return runtime::run_process(command, options);
}

std::string Repository::git(const std::vector<std::string>& arguments,
                            const runtime::ProcessOptions& options) const {
  const runtime::ProcessResult result = try_git(arguments, options);
  if (result.status != 0) {
    throw std::runtime_error(fmt::format("git {} failed for {}: {}", fmt::join(arguments, " "),
                                         printable(folder_.string()), without_last_newline(result.errors)));
  }
  return without_last_newline(result.output);
}

Revision Repository::resolve(const std::string& name) const {
  // In two steps, because a name such as :/text would take the suffix as a part of itself.
  std::string id = name;
  for (const char* suffix : {"", "^{commit}"}) {
    const runtime::ProcessResult found =
        try_git({"rev-parse", "--quiet", "--verify", "--end-of-options", id + suffix});
    if (found.status != 0 || found.output.starts_with('^')) {
      throw UnknownRevision(
          fmt::format("'{}' is not a revision of {}", printable(name), printable(folder_.string())));
    }
    id = without_last_newline(found.output);
  }
  return {
      .name = printable(name),
      .commit = id,
      .subject = printable(git({"rev-list", "--max-count=1", "--no-commit-header", "--format=%s", id, "--"})),
      .tree = git({"rev-parse", id + "^{tree}"})};
}

Revision Repository::working_tree() const {
  Revision revision = resolve("HEAD");
  revision.name = "working tree";
  const fs::path index = scratch_ / "index";
  if (const fs::path original = git_folder_ / "index"; fs::exists(original)) {
    // Git reads again the files that are as new as the index, so the copy must be no newer.
    const fs::file_time_type written = fs::last_write_time(original);
    fs::copy_file(original, index, fs::copy_options::overwrite_existing);
    fs::last_write_time(index, written);
  }
  const runtime::ProcessOptions with_copy{.environment = {{"GIT_INDEX_FILE", index}}};
  git({"add", "--all"}, with_copy);
  const std::string tree = git({"write-tree"}, with_copy);
  for (const Entry& entry : entries(tree, true)) {
    if (const auto inner = submodule(entry, tree);
        inner && fs::exists(folder_ / entry.name / ".git") && inner->working_tree().uncommitted) {
      throw std::invalid_argument(
          fmt::format("the submodule {} has uncommitted changes; commit them there to compare them",
                      printable(entry.name)));
    }
  }
  revision.uncommitted = tree != revision.tree;
  revision.tree = tree;
  if (revision.uncommitted) revision.subject = "(uncommitted changes)";
  return revision;
}

bool Repository::has_uncommitted_changes() const {
  return !try_git({"status", "--porcelain", "--untracked-files=no"}).output.empty();
}

std::string Repository::stack(const Revision& base, const Revision& head) const {
  return git({"rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %s",
              base.commit + ".." + head.commit, "--"});
}

bool Repository::have_common_ancestor(const Revision& one, const Revision& other) const {
  return try_git({"merge-base", one.commit, other.commit}).status == 0;
}

bool Repository::differs_in_checkout(const fs::path& path, const Revision& one, const Revision& other) const {
  const fs::path inside = path.lexically_relative(fs::canonical(folder_));
  if (inside.empty() || *inside.begin() == "..") return false;
  std::istringstream changed(git({"diff-tree", "-r", "-z", "--name-only", one.tree, other.tree}));
  const std::string named = inside == "." ? "" : (inside / "").string();
  for (std::string file; std::getline(changed, file, '\0');) {
    // The second is for a file in a submodule.
    if ((file += '/').starts_with(named) || named.starts_with(file)) return true;
  }
  return false;
}

std::vector<Repository::Entry> Repository::entries(const std::string& tree, bool recursive) const {
  std::vector<std::string> arguments{"ls-tree", "-z", "--full-tree", tree};
  if (recursive) arguments.insert(arguments.begin() + 1, "-r");
  std::istringstream listing(git(arguments));
  std::vector<Entry> found;
  // MODE TYPE ID, a tab, and the name.
  for (std::string line; std::getline(listing, line, '\0');) {
    const size_t tab = line.find('\t');
    const size_t id = line.rfind(' ', tab) + 1;
    found.push_back({line, line.substr(id, tab - id), line.substr(tab + 1), line.starts_with("160000")});
  }
  return found;
}

std::optional<std::string> Repository::entry(const std::string& tree, const std::string& name) const {
  for (const Entry& candidate : entries(tree, false)) {
    if (candidate.name == name) return candidate.id;
  }
  return std::nullopt;
}

std::string Repository::contents(const std::string& tree, const std::string& path) const {
  return try_git({"cat-file", "blob", tree + ':' + path}).output;
}

std::string Repository::grafted(const std::string& tree, const std::vector<std::string>& names,
                                const std::optional<std::string>& donor) const {
  std::string listing;
  const auto take = [&](const std::string& source, bool named) {
    for (const Entry& entry : entries(source, false)) {
      if ((std::ranges::count(names, entry.name) != 0) == named) listing += entry.line + '\0';
    }
  };
  take(tree, false);
  if (donor) take(*donor, true);
  return git({"mktree", "-z", "--missing"}, {.input = listing});
}

std::optional<Repository> Repository::submodule(const Entry& entry, const std::string& tree) const {
  if (!entry.is_submodule) return std::nullopt;
  // Git keeps a submodule under its name, which outlasts a move and a removal.
  const std::string keys = try_git({"config", "--blob", tree + ":.gitmodules", "--name-only", "--fixed-value",
                                    "--get-regexp", "^submodule[.].*[.]path$", entry.name})
                               .output;
  const std::string name =
      keys.substr(0, keys.find(".path\n")).erase(0, std::string_view("submodule.").size());
  const fs::path kept = git_folder_ / "modules" / name;
  const fs::path scratch = scratch_ / "submodules" / entry.name;
  if (!name.empty() && name.find("..") == std::string::npos && fs::exists(kept / "HEAD")) {
    const std::string files =
        without_last_newline(try_git({"config", "--file", kept / "config", "core.worktree"}).output);
    if (!files.empty() && fs::exists(kept / files / ".git")) return Repository(kept / files, scratch);
    return Repository(kept, scratch, {{"GIT_DIR", kept}, {"GIT_WORK_TREE", kept}});  // its files are gone
  }
  if (!fs::exists(folder_ / entry.name / ".git")) return std::nullopt;
  return Repository(folder_ / entry.name, scratch);
}

void Repository::check_out(const Revision& revision, const fs::path& folder) const {
  // All but the index is made anew, so that nothing depends on how an earlier run ended.
  const fs::path own = folder / ".git";
  fs::create_directories(own);
  for (const fs::directory_entry& file : fs::directory_iterator(own)) {
    if (file.path().filename() != "index") fs::remove_all(file);
  }
  git({"init", "--quiet", "--template=", "--object-format=" + git({"rev-parse", "--show-object-format"})},
      within(folder));
  borrow_objects(own / "objects", scratch_ / "objects");
  if (const fs::path shallow = git({"rev-parse", "--path-format=absolute", "--git-path", "shallow"});
      fs::exists(shallow)) {
    fs::copy_file(shallow, own / "shallow");
  }
  git({"update-ref", "--no-deref", "HEAD", revision.commit}, within(folder));

  // The files are written under the user's own repository, whose filters they may need.
  git({"read-tree", "--reset", "-u", "--no-sparse-checkout", revision.tree},
      {folder, {{"GIT_DIR", git_folder_}, {"GIT_WORK_TREE", folder}, {"GIT_INDEX_FILE", own / "index"}}});
  for (const Entry& entry : entries(revision.tree, true)) {
    if (const auto inner = submodule(entry, revision.tree))
      inner->check_out(inner->resolve(entry.id), folder / entry.name);
  }
}

void Repository::remove_untracked_files(const fs::path& folder, const std::string& except) const {
  git({"clean", "--quiet", "--force", "-d", "-x", "--exclude=/" + except}, within(folder));
}

}  // namespace etsim::sim
