// The device kernels that are built into the program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace etsim::kernels {

enum class Kernel : uint8_t {
  element_map,
  rms_norm,
  rms_norm_mul,
  mul_mat_q8_0,
  mul_mat_f16,
  mul_mat_f32,
  rope,
  soft_max,
  glu,
  get_rows,
  set_rows,
  copy,
  rms_norm_mul_two_harts,
  add_rms_norm_mul,
  add_rms_norm_mul_two_harts,
  rope_set_rows,
};

std::string_view kernel_name(Kernel kernel);
std::span<const std::byte> kernel_elf(Kernel kernel);

}  // namespace etsim::kernels
