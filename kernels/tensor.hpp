// A tensor as kernels see it. Shared by host and device code, so it needs no standard library.
#pragma once

// The cross compiler has only C's headers.
#include <stddef.h>
#include <stdint.h>

#include "format_list.hpp"  // ETSIM_FORMATS, which CMake makes of the files in formats/

namespace etsim::kernels {

#define ETSIM_TYPE(name) name = name::kFormat.number,
enum class Type : int32_t { f32 = 0, f16 = 1, i32 = 26, i64 = 27, ETSIM_FORMATS(ETSIM_TYPE) };

#define ETSIM_FORMAT(name) name::kFormat,
inline constexpr Format kFormats[]{{0, "F32", 1, 4, 4},
                                   {1, "F16", 1, 2, 2},
                                   ETSIM_FORMATS(ETSIM_FORMAT){26, "I32", 1, 4, 4},
                                   {27, "I64", 1, 8, 8}};

inline constexpr int kDimensions = 4;

constexpr const Format& format_of(Type type) {
  for (const Format& format : kFormats) {
    if (format.number == static_cast<int32_t>(type)) return format;
  }
  __builtin_trap();
}

constexpr int64_t block_elements(Type type) { return format_of(type).elements; }
constexpr uint64_t block_bytes(Type type) { return format_of(type).bytes; }
constexpr bool is_quantised(Type type) { return block_elements(type) > 1; }

// Returns `visit` of a quantised type's struct.
template <class Visit>
[[gnu::always_inline]] inline auto visit_format(Type type, Visit visit) {
#define ETSIM_VISIT(name) \
  if (type == Type::name) return visit(name{});
  ETSIM_FORMATS(ETSIM_VISIT)
  __builtin_trap();
}

// The 336 bytes of a `ggml_tensor`, of which only the named fields mean anything on the device.
// An absent tensor is all zeros.
struct Tensor {
  Type type;
  uint8_t unused_buffer[12];
  int64_t ne[kDimensions];   // elements along each dimension, the fastest first
  uint64_t nb[kDimensions];  // bytes from one element (or block) to the next
  int32_t op;
  int32_t op_params[16];  // only users' kernels get these
  uint8_t unused_graph_links[100];
  uint64_t data;  // an address on the device, or on the host for the host's kernels
  uint8_t unused_name[80];

  constexpr bool present() const { return data != 0; }
  constexpr int64_t rows() const { return ne[1] * ne[2] * ne[3]; }
  constexpr int64_t elements() const { return ne[0] * rows(); }

  constexpr uint64_t row_address(int64_t i1, int64_t i2, int64_t i3) const {
    return data + i1 * nb[1] + i2 * nb[2] + i3 * nb[3];
  }
};

static_assert(sizeof(Tensor) == 336);
static_assert(offsetof(Tensor, ne) == 16 && offsetof(Tensor, op) == 80 && offsetof(Tensor, data) == 248);

}  // namespace etsim::kernels
