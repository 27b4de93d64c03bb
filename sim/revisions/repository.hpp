// Reads a git repository, and writes neither its working tree, its index nor its list of worktrees.
#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/os/process.hpp"

namespace etsim::sim {

struct Revision {
  std::string name;  // as the user gave it
  std::string commit;
  std::string subject;
  std::string tree;
  bool uncommitted = false;  // then `tree` holds the working tree's files, and `commit` is under them
};

// Also for a folder that is in no repository.
struct UnknownRevision : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// Without the variables by which a git hook's commands are tied to one repository.
runtime::Environment outside_any_repository();

class Repository {
 public:
  // `folder` may lie anywhere in the repository. The objects made here go to `scratch`.
  Repository(const std::filesystem::path& folder, const std::filesystem::path& scratch,
             runtime::Environment environment = {});

  Revision resolve(const std::string& name) const;
  Revision working_tree() const;  // with the new files that git does not ignore
  bool has_uncommitted_changes() const;

  // A line of "COMMIT SUBJECT" for each commit on the way to `head` that `base` lacks, oldest first.
  std::string stack(const Revision& base, const Revision& head) const;
  bool have_common_ancestor(const Revision& one, const Revision& other) const;

  // Whether `path` is a file or folder of the user's checkout that two revisions have in different states.
  bool differs_in_checkout(const std::filesystem::path& path, const Revision& one,
                           const Revision& other) const;

  std::string contents(const std::string& tree,
                       const std::string& path) const;  // empty if there is no such file

  // The id of a file or folder at the top of a tree.
  std::optional<std::string> entry(const std::string& tree, const std::string& name) const;
  // `tree` with the entries `names` as `donor` has them. Those that it lacks are left out.
  std::string grafted(const std::string& tree, const std::vector<std::string>& names,
                      const std::optional<std::string>& donor) const;

  // Makes `folder` a repository of its own with these files, and those of the submodules that have been
  // cloned here. If it holds another revision already, only the files that differ are written.
  void check_out(const Revision& revision, const std::filesystem::path& folder) const;
  void remove_untracked_files(const std::filesystem::path& folder, const std::string& except) const;

 private:
  struct Entry {
    std::string line;  // as ls-tree prints it
    std::string id;
    std::string name;
    bool is_submodule = false;
  };

  runtime::ProcessResult try_git(const std::vector<std::string>& arguments,
                                 runtime::ProcessOptions options = {}) const;
  std::string git(const std::vector<std::string>& arguments,
                  const runtime::ProcessOptions& options = {}) const;
  std::vector<Entry> entries(const std::string& tree, bool recursive) const;
  std::optional<Repository> submodule(const Entry& entry, const std::string& tree) const;

  std::filesystem::path folder_;  // the top of the working tree, if there is one
  std::filesystem::path scratch_;
  std::filesystem::path git_folder_;
  runtime::Environment environment_ = outside_any_repository();
};

}  // namespace etsim::sim
