// A whole graph as one launch of the resident kernel.
#pragma once

#include <vector>

#include "runtime/plan/kernel_launch.hpp"

namespace etsim::runtime {

// There must be a step, and the graph must outlive the launch.
KernelLaunch resident_launch(const Graph& graph, const std::vector<PlannedLaunch>& steps,
                             bool prefetches_weights);

}  // namespace etsim::runtime
