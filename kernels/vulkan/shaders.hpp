// The compute shaders, compiled to SPIR-V at build time.
#pragma once

#include <cstdint>
#include <span>

#include "shader_list.hpp"  // ETSIM_SHADERS, which CMake makes of the files in shaders/

namespace etsim::kernels::vulkan {

enum class Shader : uint8_t {
#define ETSIM_ENUMERATOR(name) name,
  ETSIM_SHADERS(ETSIM_ENUMERATOR)
#undef ETSIM_ENUMERATOR
};

std::span<const uint32_t> spirv(Shader shader);

}  // namespace etsim::kernels::vulkan
