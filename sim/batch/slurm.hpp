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
  SlurmArray(const Cache& cache, const std::vector<Run>& all_runs, const Options& options);

  // For an array that an interrupted sweep left in the queue.
  void await_earlier() const;

  Failures simulate(const std::vector<Run>& runs) const;

 private:
  size_t queued_tasks() const;
  void await() const;
  size_t largest_array() const;
  std::string submit(const std::vector<Run>& runs, size_t tasks) const;

  const Cache& cache_;
  const Options& options_;
  std::string clusters_;  // that sbatch is told to use; empty for the local one
  std::string name_;
  std::filesystem::path folder_;  // of the tasks' plans, log and failures
};

// Fills the launch cache for `etsim run`. Each task executes every launch, and times a share of the kinds.
void time_launches_on_slurm(const Options& options);

// What each task of an array does.
ExitStatus run_slurm_task(const std::filesystem::path& folder);

}  // namespace etsim::sim
