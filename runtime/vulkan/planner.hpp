// Covers nodes with dispatches, taking the longest group that is legal and switched on each time.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/graph/readers.hpp"
#include "runtime/vulkan/options.hpp"

namespace etsim::runtime::vulkan {

std::vector<VulkanDispatch> plan(const Readers& readers, std::span<const size_t> nodes,
                                 const VulkanOptions& options);

}  // namespace etsim::runtime::vulkan
