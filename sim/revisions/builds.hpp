// Builds revisions away from the user's working tree. No build is taken from the cache: nothing can tell all
// that one read, be it a header, a variable or a file of flags.
#pragma once

#include <deque>
#include <filesystem>
#include <string>

#include "sim/batch/cache.hpp"
#include "sim/options/options.hpp"
#include "sim/revisions/repository.hpp"

namespace etsim::sim {

// Each function that builds throws std::runtime_error, with the log, if the revision does not.

bool is_etsim(const Repository& repository, const Revision& revision);

class Builds {
 public:
  // What is built stays in `folder`.
  Builds(const Repository& repository, const Options& options, const Cache& cache,
         const std::filesystem::path& folder);

  // The program of a revision of etsim itself, built with the chip of `chip_from`.
  std::filesystem::path etsim(const Revision& revision, const Revision& chip_from) const;

  // These two are for a user's repository, with its --build command.
  std::filesystem::path kernels(const Revision& revision);         // a folder with its ELFs
  runtime::ProcessOptions where_to_run(const Revision& revision);  // until the next call
  // Where each is built, as a compiler names it.
  std::filesystem::path worktree() const { return weakly_canonical(worktree_); }

 private:
  void build(const Revision& revision);
  std::filesystem::path find_kernels(const Revision& revision) const;

  const Repository& repository_;
  const Options& options_;
  const Cache& cache_;
  std::filesystem::path folder_;
  std::filesystem::path worktree_;
  runtime::Environment environment_ = outside_any_repository();
  std::string built_tree_;
  std::deque<std::string> parked_trees_;  // built earlier and moved aside, the oldest first
};

}  // namespace etsim::sim
