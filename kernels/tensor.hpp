// A tensor as kernels see it. Shared by host and device code, so it needs no standard library.
#pragma once

// The cross compiler has only C's headers.
#include <stddef.h>
#include <stdint.h>

namespace etsim::kernels {

// The numbers are ggml's, because they cross the launch ABI.
enum class Type : int32_t { f32 = 0, f16 = 1, q8_0 = 8, i32 = 26, i64 = 27 };

inline constexpr int kDimensions = 4;

// A Q8_0 block is an F16 scale followed by 32 signed bytes.
inline constexpr int kQ8Weights = 32;
inline constexpr int kQ8ScaleBytes = 2;
inline constexpr int kQ8BlockBytes = kQ8ScaleBytes + kQ8Weights;

constexpr int64_t block_elements(Type type) { return type == Type::q8_0 ? kQ8Weights : 1; }

constexpr uint64_t block_bytes(Type type) {
  switch (type) {
    case Type::f16: return 2;
    case Type::q8_0: return kQ8BlockBytes;
    case Type::i64: return 8;
    default: return 4;
  }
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
