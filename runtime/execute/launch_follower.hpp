// The host's work around one launch: row indices, validation, and the record of the resident kernel's phases.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "runtime/reference/reference.hpp"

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

  LaunchFollower(const Run& run, const KernelLaunch& launch, bool is_last_launch);

  // While the launch runs, as often as one likes.
  void phases_done(size_t count, uint64_t cycle);
  Validation launch_ended(const LaunchReport& report);

 private:
  void start_part();
  void end_part(uint64_t cycle, bool is_last_of_run);

  const Run& run_;
  const KernelLaunch& launch_;
  bool is_last_launch_;
  Validation record_;
  size_t part_ = 0;
  uint64_t part_started_at_ = 0;
};

}  // namespace etsim::runtime
