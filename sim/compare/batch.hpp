// The runs of all the sides of a comparison, gathered so that they can be simulated side by side.
#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <deque>
#include <functional>

#include "runtime/os/process.hpp"
#include "sim/batch/cached_runs.hpp"
#include "sim/result/result.hpp"
#include "sim/result/source_text.hpp"

namespace etsim::sim {

struct Side {
  boost::json::object identity;  // its `name`, and a revision's `commit` and the like
  // For each trace its result, then for each --run those of its programs.
  std::vector<std::vector<boost::json::value>> documents;
  std::vector<Result> results;         // of the documents
  std::optional<std::string> failure;  // why there are none; never so for the base or the head
  std::multimap<std::string, std::string> built_kernels = {};  // the hashes of all the user's ELFs, by name
};

class Batch {
 public:
  // One state of the kernels. Several sides may be in it.
  struct Contender {
    std::string name;
    std::filesystem::path program = {};                          // the etsim that runs the traces,
    std::string kernels = {};                                    // and on what
    std::function<runtime::ProcessOptions()> where_to_run = {};  // the --run commands
    std::optional<std::string> failure = {};
    std::vector<std::vector<boost::json::value>> documents = {};  // as in `Side`
    std::multimap<std::string, std::string> built_kernels = {};
    std::map<size_t, std::shared_ptr<const workloads::Values>> values = {};  // of its programs
  };

  Batch(const Options& options, const Cache& cache, const std::vector<std::string>& kernel_sets);

  size_t traces() const { return planner_ ? planner_->traces() : 0; }

  // Runs its programs at once, while its build is in place.
  Contender& add(Contender contender);

  // Simulates the traces. Then, along each of the `chains`, it tries other placements until each contender's
  // change from the last right one is either plain or within their spread.
  void simulate(const std::vector<std::vector<Contender*>>& chains);

  // Paths below `worktree` become the repository's own.
  Side side(const Contender& contender, const boost::json::object& identity,
            const std::filesystem::path& worktree = {}, const SourceReader& read_source = {}) const;

 private:
  struct Wanted {
    Contender* contender;
    size_t trace;  // or command, after the traces
    size_t placements;
  };

  std::vector<Wanted> placements_to_measure(const std::vector<std::vector<Contender*>>& chains) const;
  void measure_placements(const std::vector<Wanted>& all);

  const Options& options_;
  const Cache& cache_;
  std::optional<RunPlanner> planner_;
  CachedRuns runs_;
  std::deque<Contender> contenders_;
  size_t commands_run_ = 0;
};

}  // namespace etsim::sim
