// What can be told of a launch before it runs.
#pragma once

#include "runtime/launch/launch_request.hpp"
#include "runtime/plan/kernel_launch.hpp"
#include "runtime/plan/tensor_memory.hpp"

namespace etsim::runtime {

// In the units of `Progress`.
double estimate_work(const Graph& graph, const KernelLaunch& launch);

// Of their shapes, alignments, masks and indices.
Digest signature_of(const Graph& graph, const TensorMemory& memory, std::span<const size_t> nodes);

Work work_of(const Graph& graph, const TensorMemory& memory, const KernelLaunch& launch);

}  // namespace etsim::runtime
