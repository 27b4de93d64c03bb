#include "kernels/host/rows.hpp"

#include <cstring>

#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

void copy_strided(const Tensor& tensor, const void* from, uint64_t from_stride, void* to,
                  uint64_t to_stride) {
  const uint64_t bytes = block_bytes(tensor.type);
  const int64_t blocks = tensor.ne[0] / block_elements(tensor.type);
  if (from_stride == to_stride) {
    std::memmove(to, from, blocks * bytes);
    return;
  }
  for (int64_t i = 0; i < blocks; ++i) {
    std::memcpy(static_cast<std::byte*>(to) + i * to_stride,
                static_cast<const std::byte*>(from) + i * from_stride, bytes);
  }
}

}  // namespace

void pack_row(const Tensor& tensor, RowIndex index, void* dense) {
  copy_strided(tensor, row_bytes(tensor, index), tensor.nb[0], dense, block_bytes(tensor.type));
}

void unpack_row(const void* dense, const Tensor& tensor, RowIndex index) {
  copy_strided(tensor, dense, block_bytes(tensor.type), row_bytes(tensor, index), tensor.nb[0]);
}

int64_t listed_index(const Tensor& indices, RowIndex row) {
  const std::byte* entry =
      row_bytes(indices, repeated(indices, {row.i2, row.i3, 0})) + row.i1 * indices.nb[0];
  if (indices.type == Type::i32) return *reinterpret_cast<const int32_t*>(entry);
  return *reinterpret_cast<const int64_t*>(entry);
}

const float* RowReader::operator()(RowIndex index) {
  if (tensor_.type == Type::f32 && tensor_.nb[0] == sizeof(float)) {
    return reinterpret_cast<const float*>(row_bytes(tensor_, index));
  }
  floats_.resize(tensor_.ne[0]);
  if (tensor_.type == Type::q8_0) {
    simd::dequantise_q8_0(row_bytes(tensor_, index), floats_.data(), floats_.size());
  } else if (tensor_.type == Type::f16) {
    halves_.resize(floats_.size());
    pack_row(tensor_, index, halves_.data());
    simd::widen_halves(halves_.data(), floats_.data(), floats_.size());
  } else {
    pack_row(tensor_, index, floats_.data());
  }
  return floats_.data();
}

void RowWriter::operator()(RowIndex index, const float* values) {
  if (tensor_.type != Type::f16) return unpack_row(values, tensor_, index);
  halves_.resize(tensor_.ne[0]);
  simd::narrow_to_halves(values, halves_.data(), halves_.size());
  unpack_row(halves_.data(), tensor_, index);
}

}  // namespace etsim::kernels::host
