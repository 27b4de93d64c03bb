// The device kernels that are built into the program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernel_list.hpp"  // ETSIM_KERNELS, which CMake makes of the files in et/, et/tuned/ and below et/rare/

namespace etsim::kernels {

enum class Kernel : uint8_t {
#define ETSIM_ENUMERATOR(name) name,
  ETSIM_KERNELS(ETSIM_ENUMERATOR)
#undef ETSIM_ENUMERATOR
};

std::string_view kernel_name(Kernel kernel);
std::span<const std::byte> kernel_elf(Kernel kernel);

// It holds at least those up to `last`, and runs a list of them in one launch.
std::span<const std::byte> resident_kernel_elf(Kernel last);

}  // namespace etsim::kernels
