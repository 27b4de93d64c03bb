#include "kernels/vulkan/shaders.hpp"

#include <array>
#include <cstddef>

// The assembler finds <name>.spv on its include path.
// clang-format off
#define ETSIM_EMBED_SPIRV(name)                                  \
  asm(".pushsection .rodata\n"                                   \
      ".balign 4\n"                                              \
      "etsim_spirv_" #name "_begin: .incbin \"" #name ".spv\"\n" \
      "etsim_spirv_" #name "_end:\n"                             \
      ".popsection");                                            \
  extern "C" const uint32_t etsim_spirv_##name##_begin[];        \
  extern "C" const uint32_t etsim_spirv_##name##_end[];
// clang-format on

ETSIM_SHADERS(ETSIM_EMBED_SPIRV)

namespace etsim::kernels::vulkan {

std::span<const uint32_t> spirv(Shader shader) {
  const std::array modules{
#define ETSIM_MODULE(name) std::span<const uint32_t>(etsim_spirv_##name##_begin, etsim_spirv_##name##_end),
      ETSIM_SHADERS(ETSIM_MODULE)
#undef ETSIM_MODULE
  };
  return modules.at(static_cast<size_t>(shader));
}

}  // namespace etsim::kernels::vulkan
