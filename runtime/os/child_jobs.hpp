// Runs jobs side by side in child processes, because a process can simulate only one chip at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace etsim::runtime {

struct JobOutcome {
  bool succeeded = false;
  std::string text;  // what the job returned, or why it failed
};

struct MemoryBudget {
  std::vector<uint64_t> needed_bytes = {};  // by job; empty if memory is no concern
  uint64_t available_bytes = 0;
};

// Calls `job` with each index below `count`, at most `processes` at a time, and `on_progress` with the
// number that have ended. A job that throws or crashes fails alone. The caller must have no other threads.
// A job waits while it would not fit into `memory` beside those that run.
std::vector<JobOutcome> run_child_jobs(size_t count, unsigned processes,
                                       const std::function<std::string(size_t)>& job,
                                       const std::function<void(size_t)>& on_progress,
                                       const MemoryBudget& memory = {});

}  // namespace etsim::runtime
