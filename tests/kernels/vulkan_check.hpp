// Runs a graph in Vulkan and, unfused and in memory of its own, on the host, and compares each dispatch.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "runtime/vulkan/backend.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::test {

using Contents = std::map<runtime::TensorId, std::vector<std::byte>>;  // of each tensor that is not a view

Contents contents_of(const workloads::Trace& trace);
runtime::AddressOf addresses_in(const runtime::Graph& graph, Contents& contents);
std::vector<runtime::VulkanDispatch> plan_all(const runtime::VulkanBackend& backend,
                                              const runtime::Graph& graph);

struct VulkanRun {
  std::vector<std::string> shaders;
  std::string
      failure;  // of the first dispatch that is wrong or writes a byte that is not its own; else empty
  double seconds = 0;
};

// The host goes on from Vulkan's results, so errors never add up. It keeps the intermediates that Vulkan
// skips, so one that is wrongly skipped shows where it is read.
VulkanRun check_on_vulkan(runtime::VulkanBackend& backend, const runtime::Graph& graph, Contents contents);

}  // namespace etsim::test
