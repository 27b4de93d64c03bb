// Runs a graph's nodes in Vulkan compute shaders, on tensors that lie in host memory.
#pragma once

#include <memory>

#include "runtime/graph/dispatch.hpp"
#include "runtime/graph/readers.hpp"
#include "runtime/vulkan/options.hpp"

namespace etsim::runtime {

using NoVulkanDevice = kernels::vulkan::NoDevice;
using BeyondVulkanLimits = kernels::vulkan::BeyondLimits;

class VulkanBackend {
 public:
  // Prefers a GPU to a CPU. Throws NoVulkanDevice with the cause.
  explicit VulkanBackend(const VulkanOptions& options = {});
  ~VulkanBackend();
  VulkanBackend(const VulkanBackend&) = delete;
  VulkanBackend& operator=(const VulkanBackend&) = delete;

  std::string device_name() const;
  bool is_cpu() const;

  // Covers these nodes, fusing where legal. They follow each other, those without work left out.
  std::vector<VulkanDispatch> plan(const Readers& readers, std::span<const size_t> nodes) const;

  // Reads operands from host memory, and writes only the results' own bytes. Returns the device's seconds by
  // its timestamps, without compilation and copies. Throws BeyondVulkanLimits, naming the node, before it
  // has written anything.
  double run(const Graph& graph, const VulkanDispatch& dispatch, const AddressOf& host_address);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace etsim::runtime
