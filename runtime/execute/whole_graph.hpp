// A whole graph on a reference, without the chip. The device's memory stays as it is.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/reference/workspace.hpp"
#include "runtime/vulkan/vulkan_path.hpp"

namespace etsim::runtime {

std::vector<size_t> nodes_with_work(const Graph& graph);

Workspace run_on_host(const Graph& graph, const TensorMemory& memory);

struct FusedVulkanRun {
  size_t dispatches = 0;
  double seconds = 0;
  double worst_error = 0;
  std::string failure;  // empty if every dispatch agrees with the host
};

// Vulkan's own fusions span several of the chip's launches, so only this runs and checks them.
FusedVulkanRun run_on_vulkan(const Graph& graph, const TensorMemory& memory, VulkanPath& vulkan);

}  // namespace etsim::runtime
