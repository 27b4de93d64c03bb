// Turns a planned dispatch into a shader's job.
#pragma once

#include "kernels/vulkan/job.hpp"
#include "runtime/graph/operations.hpp"
#include "runtime/vulkan/options.hpp"

namespace etsim::runtime::vulkan {

kernels::vulkan::Job job_of(const Graph& graph, const VulkanDispatch& dispatch,
                            const AddressOf& host_address);

}  // namespace etsim::runtime::vulkan
