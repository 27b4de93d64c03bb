// The compute shaders, compiled to SPIR-V at build time.
#pragma once

#include <cstdint>
#include <span>

// Each is built from shaders/<name>.comp.
// clang-format off
#define ETSIM_SHADERS(X) \
  X(element_map) \
  X(copy) \
  X(concat) \
  X(get_rows) \
  X(set_rows) \
  X(norm) \
  X(rope) \
  X(soft_max) \
  X(mul_mat) \
  X(flash_attention)
// clang-format on

namespace etsim::kernels::vulkan {

enum class Shader : uint8_t {
#define ETSIM_ENUMERATOR(name) name,
  ETSIM_SHADERS(ETSIM_ENUMERATOR)
#undef ETSIM_ENUMERATOR
};

std::span<const uint32_t> spirv(Shader shader);

}  // namespace etsim::kernels::vulkan
