// The device kernels that are built into the program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

// Each is built from kernels/et/<name>.cpp.
// clang-format off
#define ETSIM_KERNELS(X) \
  X(element_map) \
  X(rms_norm) \
  X(rms_norm_mul) \
  X(mul_mat_q8_0) \
  X(mul_mat_f16) \
  X(mul_mat_f32) \
  X(rope) \
  X(soft_max) \
  X(glu) \
  X(get_rows) \
  X(set_rows) \
  X(copy) \
  X(rms_norm_mul_two_harts) \
  X(add_rms_norm_mul) \
  X(add_rms_norm_mul_two_harts) \
  X(rope_set_rows) \
  X(layer_norm) \
  X(unary) \
  X(geglu) \
  X(concat) \
  X(flash_attention) \
  X(rms_norm_mul_rope) \
  X(rms_norm_mul_rope_set_rows) \
  X(get_rows_blocks) \
  X(get_rows_unsplit) \
  X(concat_unsplit)
// clang-format on

namespace etsim::kernels {

enum class Kernel : uint8_t {
#define ETSIM_ENUMERATOR(name) name,
  ETSIM_KERNELS(ETSIM_ENUMERATOR)
#undef ETSIM_ENUMERATOR
};

std::string_view kernel_name(Kernel kernel);
std::span<const std::byte> kernel_elf(Kernel kernel);

}  // namespace etsim::kernels
