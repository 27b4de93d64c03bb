#include "kernels/vulkan/job.hpp"

#include <algorithm>

namespace etsim::kernels::vulkan {

Range range_of(const Tensor& tensor, const Box& elements) {
  const auto address = [&](const Index& at, int64_t back) {
    return tensor.row_address(at[1] - back, at[2] - back, at[3] - back) +
           (at[0] - back) / block_elements(tensor.type) * tensor.nb[0];
  };
  return {address(elements.begin, 0), address(elements.end, 1) + block_bytes(tensor.type)};
}

void Operand::for_each_box(const Box& tile, const VisitBox& visit) const {
  if (!tensor.present()) return;
  footprint(tile, [&](const Box& box) {
    if (box.size() != 0) visit(box);
  });
}

void Operand::for_each_run(const Box& tile, const std::function<void(const Range&)>& visit) const {
  const bool dense_rows = tensor.nb[0] == block_bytes(tensor.type);
  for_each_box(tile, [&](const Box& box) {
    const int64_t run = dense_rows ? box.extent(0) : 1;
    for_each_row(box, [&](int64_t i1, int64_t i2, int64_t i3) {
      for (int64_t i0 = box.begin[0]; i0 < box.end[0]; i0 += run) {
        visit(range_of(tensor, {{i0, i1, i2, i3}, {i0 + run, i1 + 1, i2 + 1, i3 + 1}}));
      }
    });
  });
}

Range Operand::window(const Box& tile) const {
  std::optional<Range> all;
  for_each_box(tile, [&](const Box& box) {
    const Range range = range_of(tensor, box);
    all = all ? Range{std::min(all->begin, range.begin), std::max(all->end, range.end)} : range;
  });
  return all.value_or(Range{});
}

}  // namespace etsim::kernels::vulkan
