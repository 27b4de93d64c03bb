#include "kernels/host/rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

template <size_t kBytes>
void copy_strided(Elements from, Elements to, int64_t blocks) {
  for (int64_t i = 0; i < blocks; ++i)
    std::memmove(to.first + i * to.stride, from.first + i * from.stride, kBytes);
}

void copy_bits(const Elements& from, const Elements& to, int64_t count) {
  const int64_t blocks = count / block_elements(from.type);
  if (from.dense() && to.dense()) {
    std::memmove(to.first, from.first, blocks * from.stride);
    return;
  }
  // Only single elements may lie apart.
  const uint64_t bytes = block_bytes(from.type);
  (bytes == 2 ? copy_strided<2> : bytes == 4 ? copy_strided<4> : copy_strided<8>)(from, to, blocks);
}

void convert_dense(const Elements& from, const Elements& to, int64_t count) {
  if (to.type == Type::f16) {
    simd::narrow_to_halves(reinterpret_cast<const float*>(from.first), reinterpret_cast<uint16_t*>(to.first),
                           count);
  } else if (from.type == Type::f16) {
    simd::widen_halves(reinterpret_cast<const uint16_t*>(from.first), reinterpret_cast<float*>(to.first),
                       count);
  } else if (from.type == Type::q8_0) {
    simd::dequantise_q8_0(from.first, reinterpret_cast<float*>(to.first), count);
  } else {
    simd::dequantise_nibbles(from.type, from.first, reinterpret_cast<float*>(to.first), count);
  }
}

Elements side_by_side(Type type, const void* first) {
  return {type, static_cast<std::byte*>(const_cast<void*>(first)), block_bytes(type)};
}

}  // namespace

void copy_elements(const Elements& from, const Elements& to, int64_t count) {
  if (from.type == to.type) return copy_bits(from, to, count);
  if (from.dense() && to.dense()) return convert_dense(from, to, count);
  constexpr int64_t kPiece = kLargestBlock;
  alignas(float) std::array<std::byte, kPiece * sizeof(float)> before;
  alignas(float) std::array<std::byte, kPiece * sizeof(float)> after;
  const Elements gathered{from.type, before.data(), block_bytes(from.type)};
  const Elements converted{to.type, after.data(), block_bytes(to.type)};
  for (int64_t first = 0; first < count; first += kPiece) {
    const int64_t piece = std::min(kPiece, count - first);
    copy_bits(from.from(first), gathered, piece);
    convert_dense(gathered, converted, piece);
    copy_bits(converted, to.from(first), piece);
  }
}

void pack_row(const Tensor& tensor, RowIndex index, void* dense) {
  copy_bits(elements_of(tensor, index), side_by_side(tensor.type, dense), tensor.ne[0]);
}

void unpack_row(const void* dense, const Tensor& tensor, RowIndex index) {
  copy_bits(side_by_side(tensor.type, dense), elements_of(tensor, index), tensor.ne[0]);
}

int64_t listed_index(const Tensor& indices, RowIndex row) {
  const std::byte* entry =
      row_bytes(indices, repeated(indices, {row.i2, row.i3, 0})) + row.i1 * indices.nb[0];
  if (indices.type == Type::i32) return *reinterpret_cast<const int32_t*>(entry);
  return *reinterpret_cast<const int64_t*>(entry);
}

}  // namespace etsim::kernels::host
