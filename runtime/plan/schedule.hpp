// Sorts the launches of a plan into phases, between which the resident kernel needs a chip barrier.
#pragma once

#include <vector>

#include "runtime/plan/kernel_launch.hpp"

namespace etsim::runtime {

// The bytes of the cache lines that a tensor touches.
Storage lines_of(const Graph& graph, TensorId id);

// No step of a phase writes a cache line that another of them reads or writes. A step may move ahead of
// those that it shares no such line with.
std::vector<std::vector<PlannedLaunch>> schedule(const Graph& graph, const std::vector<PlannedLaunch>& steps);

}  // namespace etsim::runtime
