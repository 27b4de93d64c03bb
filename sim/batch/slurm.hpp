// Runs as a Slurm job array. The nodes must see the program, the inputs and the cache under the same paths.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/batch/runs.hpp"

namespace etsim::sim {

// The same runs always have the same job name, by which a later process finds the array again.
class SlurmArray {
 public:
  SlurmArray(const Cache& cache, const std::vector<Run>& all_runs);

  // For an array that an interrupted sweep left in the queue.
  void await_earlier() const;

  Failures simulate(const std::vector<Run>& runs, const SweepOptions& options) const;

 private:
  size_t queued_tasks() const;
  void await() const;
  std::string submit(const std::vector<Run>& runs, const SweepOptions& options) const;

  const Cache& cache_;
  std::string name_;
  std::filesystem::path folder_;  // of the tasks' plans, log and failures
};

// What each task of an array does.
ExitStatus run_slurm_task(const std::filesystem::path& folder);

}  // namespace etsim::sim
