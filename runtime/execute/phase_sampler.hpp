// Samples the resident kernel by phase. It runs as several stretches, and only those with new kinds of phase
// are timed.
#pragma once

#include "runtime/launch/launch_request.hpp"
#include "runtime/plan/kernel_launch.hpp"
#include "runtime/plan/tensor_memory.hpp"

namespace etsim::runtime {

class PhaseSampler {
 public:
  struct Stretch {
    size_t first = 0;
    size_t end = 0;
    Timing timing = Timing::always;
  };

  PhaseSampler(const Graph& graph, const TensorMemory& memory, const KernelLaunch& launch,
               const soc::Config& config);

  const std::vector<Stretch>& stretches() const { return stretches_; }

  // After each stretch, in order: gives its phases their kinds, and untimed ones their cycles.
  void credit(const Stretch& stretch, std::span<PhaseRecord> phases);

 private:
  std::vector<uint32_t> kinds_;  // by phase
  std::vector<Stretch> stretches_;
  std::map<uint32_t, uint64_t> cycles_;  // by kind, of the latest that was timed
};

}  // namespace etsim::runtime
