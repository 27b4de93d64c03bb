// What Vulkan may fuse and tune, and the dispatches that come of it.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "kernels/vulkan/variant.hpp"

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

}  // namespace etsim::runtime
