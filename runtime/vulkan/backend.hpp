// Runs a graph's nodes in Vulkan compute shaders, on tensors that lie in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/vulkan/variant.hpp"
#include "runtime/graph/dispatch.hpp"
#include "runtime/graph/graph.hpp"
#include "runtime/graph/readers.hpp"

namespace etsim::runtime {

struct VulkanOptions {
  bool norm_mul_fusion = true;      // RMS_NORM, MUL
  bool rope_cache_fusion = true;    // ROPE, SET_ROWS
  bool norm_rope_fusion = true;     // RMS_NORM, MUL, ROPE, and with the above SET_ROWS
  bool residual_fusion = true;      // MUL_MAT, ADD
  bool norm_product_fusion = true;  // RMS_NORM, MUL, MUL_MAT
  bool gate_up_fusion = true;       // MUL_MAT, MUL_MAT, GLU
  bool two_dimensional_grid = true;
  bool import_host_memory = true;  // on a device that is the CPU; a GPU always gets copies in its own memory

  bool tune = false;               // search for each shape's fastest variant when it first runs
  bool validation_layers = false;  // any message of theirs is thrown as a std::runtime_error

  // For tests: a lower limit than the device's on the bytes of one binding, and the variant of every shader
  // that adds rows up. The variant is taken on trust, so {24, tree} makes a wrong kernel.
  uint64_t window_bytes = std::numeric_limits<uint64_t>::max();
  std::optional<kernels::vulkan::Variant> variant = std::nullopt;
};

struct VulkanDispatch {
  std::string shader;           // with what is fused into it, such as "rms_norm+mul+rope"
  std::vector<size_t> nodes;    // indices into Graph::nodes
  std::vector<size_t> written;  // the nodes whose results reach memory; the last node is always one
};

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
