// The launches that run a graph: which nodes each covers, and with which kernel.
#pragma once

#include "runtime/plan/kernel_launch.hpp"
#include "soc/config.hpp"

namespace etsim::runtime {

// One node that has work, unfused, on its generic kernel. The graph must outlive a launch.
PlannedLaunch launch_alone(const Graph& graph, size_t node, const soc::Config& config);

// Throws std::invalid_argument if `one_launch` cannot be had on this chip.
std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations,
                                const soc::Config& config = {});

// Our own kernels.
class BuiltInKernels {
 public:
  KernelLaunch launch(const PlannedLaunch& planned);
  std::vector<KernelLaunch> launches(const Graph& graph, const Optimisations& optimisations,
                                     const soc::Config& config = {});

 private:
  std::map<kernels::Kernel, std::shared_ptr<const KernelFile>> files_;
};

}  // namespace etsim::runtime
