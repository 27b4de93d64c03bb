// Builds revisions away from the user's working tree, and keeps what they yield in the cache.
#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/compare/cache.hpp"
#include "sim/compare/options.hpp"
#include "sim/compare/repository.hpp"

namespace etsim::sim {

// Each function that builds throws std::runtime_error, with the log, if the revision does not.

bool is_etsim(const Repository& repository, const Revision& revision);

// Returns the program of a revision of etsim itself, built with the chip of `chip_from`.
std::filesystem::path build_etsim(const Repository& repository, const Revision& revision,
                                  const Revision& chip_from, const CompareOptions& options,
                                  const Cache& cache);

// Revisions of a user's repository, with their --build command.
class UserBuilds {
 public:
  UserBuilds(const Repository& repository, const CompareOptions& options, const Cache& cache,
             std::filesystem::path worktree);

  // A folder with the revision's ELFs.
  std::filesystem::path kernels(const Revision& revision);

  struct ProgramResult {
    boost::json::value result;
    bool cached = false;
  };
  ProgramResult run(const Revision& revision, const std::string& command);

 private:
  std::string key(const Revision& revision, const std::optional<std::string>& command) const;
  std::string key_to_store(const std::string& before, const Revision& revision,
                           const std::optional<std::string>& command) const;
  void build(const Revision& revision);
  std::filesystem::path find_kernels(const Revision& revision) const;

  const Repository& repository_;
  const CompareOptions& options_;
  const Cache& cache_;
  std::filesystem::path worktree_;
  runtime::Environment environment_ = outside_any_repository();
  std::vector<std::string> tool_facts_;
  std::string built_tree_;
};

}  // namespace etsim::sim
