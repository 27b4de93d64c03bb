// The rows of a tensor in host memory, as dense floats whatever its type and strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/tensor.hpp"

namespace etsim::kernels::host {

struct RowIndex {
  int64_t i1 = 0;
  int64_t i2 = 0;
  int64_t i3 = 0;
};

template <class Visit>
void for_each_row(const Tensor& tensor, Visit visit) {
  for (int64_t i3 = 0; i3 < tensor.ne[3]; ++i3) {
    for (int64_t i2 = 0; i2 < tensor.ne[2]; ++i2) {
      for (int64_t i1 = 0; i1 < tensor.ne[1]; ++i1) visit(RowIndex{i1, i2, i3});
    }
  }
}

// The row that stands at `index` when the tensor is repeated.
inline RowIndex repeated(const Tensor& tensor, RowIndex index) {
  return {index.i1 % tensor.ne[1], index.i2 % tensor.ne[2], index.i3 % tensor.ne[3]};
}

inline std::byte* row_bytes(const Tensor& tensor, RowIndex index) {
  return reinterpret_cast<std::byte*>(tensor.row_address(index.i1, index.i2, index.i3));
}

// Between a row and the same elements side by side, unconverted.
void pack_row(const Tensor& tensor, RowIndex index, void* dense);
void unpack_row(const void* dense, const Tensor& tensor, RowIndex index);

// The entry of an I32 or I64 list of indices that belongs to a row of GET_ROWS's result or SET_ROWS's source.
int64_t listed_index(const Tensor& indices, RowIndex row);

class RowReader {
 public:
  explicit RowReader(const Tensor& tensor) : tensor_(tensor) {}

  // Valid until the next call.
  const float* operator()(RowIndex index);

 private:
  const Tensor& tensor_;
  std::vector<float> floats_;
  std::vector<uint16_t> halves_;
};

// Writes floats to an F32 or F16 tensor.
class RowWriter {
 public:
  explicit RowWriter(const Tensor& tensor) : tensor_(tensor) {}

  void operator()(RowIndex index, const float* values);

 private:
  const Tensor& tensor_;
  std::vector<uint16_t> halves_;
};

}  // namespace etsim::kernels::host
