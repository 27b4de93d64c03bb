#include "kernels/vulkan/footprints.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace etsim::kernels::vulkan {
namespace {

template <class Integer>
int64_t read(uint64_t address) {
  Integer value = 0;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// Elements `first` to `end` in the tensor's order, as at most seven boxes.
void visit_flat(const Tensor& tensor, int64_t first, int64_t end, const VisitBox& visit) {
  while (first < end) {
    Box box;
    int64_t rest = first;
    int64_t size = 1;
    bool grows = true;
    for (size_t i = 0; i < kDimensions; ++i) {
      box.begin[i] = rest % tensor.ne[i];
      rest /= tensor.ne[i];
      const int64_t extent = grows ? std::min(tensor.ne[i] - box.begin[i], (end - first) / size) : 1;
      box.end[i] = box.begin[i] + extent;
      size *= extent;
      grows = grows && extent == tensor.ne[i];
    }
    visit(box);
    first += size;
  }
}

}  // namespace

Box repeated(const Tensor& tensor, Box box) {
  for (size_t i = 0; i < kDimensions; ++i) {
    const int64_t begin = box.begin[i] % tensor.ne[i];
    const int64_t end = begin + box.extent(i);
    const bool wraps = end > tensor.ne[i];
    box.begin[i] = wraps ? 0 : begin;
    box.end[i] = wraps ? tensor.ne[i] : end;
  }
  return box;
}

Box repeated_rows(const Tensor& tensor, Box box) {
  box.begin[0] = 0;
  box.end[0] = tensor.ne[0];
  return repeated(tensor, box);
}

Box shared_matrices(const Tensor& tensor, const Tensor& users, Box box) {
  Box matrices = whole(tensor);
  for (size_t i = 2; i < kDimensions; ++i) {
    const int64_t run = users.ne[i] / tensor.ne[i];
    matrices.begin[i] = box.begin[i] / run;
    matrices.end[i] = (box.end[i] - 1) / run + 1;
  }
  return matrices;
}

Box entries_of(const Tensor& indices, const Box& rows) {
  return repeated(indices, {{rows.begin[1], rows.begin[2], rows.begin[3], 0},
                            {rows.end[1], rows.end[2], rows.end[3], 1}});
}

void visit_listed_rows(const Tensor& indices, int64_t table_rows, const Box& rows, const VisitBox& visit) {
  for_each_row(rows, [&](int64_t i1, int64_t i2, int64_t i3) {
    const uint64_t entry =
        indices.row_address(i2 % indices.ne[1], i3 % indices.ne[2], 0) + i1 * indices.nb[0];
    const int64_t row = indices.type == Type::i64 ? read<int64_t>(entry) : read<int32_t>(entry);
    if (row < 0 || row >= table_rows) {
      throw std::out_of_range("index " + std::to_string(i1) + " is " + std::to_string(row) +
                              ", but the table has " + std::to_string(table_rows) + " rows");
    }
    visit({{rows.begin[0], row, i2, i3}, {rows.end[0], row + 1, i2 + 1, i3 + 1}});
  });
}

void visit_reshaped(const Tensor& from, const Box& box, const Tensor& to, const VisitBox& visit) {
  if (whole(from) == whole(to)) return visit(box);
  if (box == whole(from)) return visit(whole(to));
  for_each_row(box, [&](int64_t i1, int64_t i2, int64_t i3) {
    const int64_t row = from.ne[0] * (i1 + from.ne[1] * (i2 + from.ne[2] * i3));
    visit_flat(to, row + box.begin[0], row + box.end[0], visit);
  });
}

}  // namespace etsim::kernels::vulkan
