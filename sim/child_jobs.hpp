// Runs jobs side by side in child processes, because a process can simulate only one chip at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace etsim::sim {

struct JobOutcome {
  bool succeeded = false;
  std::string text;  // what the job returned, or why it failed
};

// Calls `job` with each index below `count`, at most `processes` at a time, and `on_progress` with the
// number that have ended. A job that throws or crashes fails alone. The caller must have no other threads.
std::vector<JobOutcome> run_child_jobs(size_t count, unsigned processes,
                                       const std::function<std::string(size_t)>& job,
                                       const std::function<void(size_t)>& on_progress);

}  // namespace etsim::sim
