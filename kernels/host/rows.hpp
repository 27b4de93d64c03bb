// The rows of a tensor in host memory, as dense floats whatever its type and strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/host/threads.hpp"
#include "kernels/tensor.hpp"

namespace etsim::kernels::host {

struct RowIndex {
  int64_t i1 = 0;
  int64_t i2 = 0;
  int64_t i3 = 0;
};

// Rows are numbered through dimensions 1 to 3.
inline RowIndex numbered_row(const Tensor& tensor, int64_t number) {
  const int64_t matrix = number / tensor.ne[1];
  return {number % tensor.ne[1], matrix % tensor.ne[2], matrix / tensor.ne[2]};
}

inline void advance(const Tensor& tensor, RowIndex& index) {
  if (++index.i1 < tensor.ne[1]) return;
  index.i1 = 0;
  if (++index.i2 < tensor.ne[2]) return;
  index.i2 = 0;
  ++index.i3;
}

struct RowRange {
  const Tensor& tensor;
  int64_t first;
  int64_t end;

  template <class Visit>
  void for_each(Visit visit) const {
    RowIndex index = numbered_row(tensor, first);
    for (int64_t row = first; row < end; ++row, advance(tensor, index)) visit(index);
  }
};

// Calls `work(range)` on the threads. A row costs about as much as copying `row_cost` floats.
template <class Work>
void share_rows(const Tensor& tensor, int64_t row_cost, Work work) {
  constexpr int64_t kCostOfStartingARow = 32;
  if (tensor.elements() == 0) return;
  share(tensor.rows(), grain_for(row_cost + kCostOfStartingARow), [&](int64_t first, int64_t end) {
    work(RowRange{tensor, first, end});
  });
}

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

// A row from some column on.
struct Elements {
  Type type;
  std::byte* first;
  uint64_t stride;

  bool dense() const { return stride == block_bytes(type); }
  Elements from(int64_t column) const {
    return {type, first + column / block_elements(type) * stride, stride};
  }
};

inline Elements elements_of(const Tensor& tensor, RowIndex index) {
  return {tensor.type, row_bytes(tensor, index), tensor.nb[0]};
}

inline Elements elements_of(float* floats) {
  return {Type::f32, reinterpret_cast<std::byte*>(floats), sizeof(float)};
}

// Bit for bit within a type; otherwise from F16 or a quantised type to F32, or from F32 to F16.
void copy_elements(const Elements& from, const Elements& to, int64_t count);

// Between a row and the same elements side by side, unconverted.
void pack_row(const Tensor& tensor, RowIndex index, void* dense);
void unpack_row(const void* dense, const Tensor& tensor, RowIndex index);

// The entry of an I32 or I64 list of indices that belongs to a row of GET_ROWS's result or SET_ROWS's source.
int64_t listed_index(const Tensor& indices, RowIndex row);

inline bool has_dense_floats(const Tensor& tensor) {
  return tensor.type == Type::f32 && tensor.nb[0] == sizeof(float);
}

class RowReader {
 public:
  explicit RowReader(const Tensor& tensor) : tensor_(tensor) {}

  // Valid until the next call.
  const float* operator()(RowIndex index) {
    if (has_dense_floats(tensor_)) return reinterpret_cast<const float*>(row_bytes(tensor_, index));
    floats_.resize(tensor_.ne[0]);
    copy_elements(elements_of(tensor_, index), elements_of(floats_.data()), tensor_.ne[0]);
    return floats_.data();
  }

 private:
  const Tensor& tensor_;
  std::vector<float> floats_;
};

// Calls `compute(index, out)` to fill each row of the range. `out` may be the row itself, and so a source's
// too.
template <class Compute>
void compute_rows(const RowRange& rows, Compute compute) {
  const Tensor& result = rows.tensor;
  const bool direct = has_dense_floats(result);
  std::vector<float> floats(direct ? 0 : result.ne[0]);
  rows.for_each([&](RowIndex index) {
    compute(index, direct ? reinterpret_cast<float*>(row_bytes(result, index)) : floats.data());
    if (!direct) copy_elements(elements_of(floats.data()), elements_of(result, index), result.ne[0]);
  });
}

}  // namespace etsim::kernels::host
