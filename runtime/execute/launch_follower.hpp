// The host's work around one launch: row indices, validation, and the record of the resident kernel's phases.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "runtime/execute/executor.hpp"

namespace etsim::runtime {

// A launch without phases counts as one.
class LaunchFollower {
 public:
  struct Run {
    const Graph& graph;
    const TensorMemory& memory;
    Reference* reference;  // or null
    std::function<void(const KernelLaunch& part)> part_starts;
  };

  LaunchFollower(const Run& run, const KernelLaunch& launch, LaunchRecord& record);

  // While the launch runs, as often as one likes.
  void phases_done(size_t count, uint64_t cycle);
  void launch_ended(bool is_last_launch);

 private:
  void start_part();
  void end_part(uint64_t cycle, bool is_last_of_run);

  const Run& run_;
  const KernelLaunch& launch_;
  LaunchRecord& record_;
  size_t part_ = 0;
  uint64_t part_started_at_ = 0;
};

}  // namespace etsim::runtime
