// Copying part of a row of a CONCAT's result from its two sources.
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

ETSIM_INLINE void concatenate(const ConcatArguments& arguments, const Chunk& chunk, const Output<>& output,
                              int64_t at) {
  const Tensor& a = arguments.a;
  const Tensor& b = arguments.b;
  const RowIndex row = chunk.row;
  int64_t from_a = 0;
  if (row.i1 < a.ne[1] && row.i2 < a.ne[2] && row.i3 < a.ne[3] && chunk.first < a.ne[0]) {
    from_a = smaller(a.ne[0] - chunk.first, chunk.count);
    copy_elements<Type::f32>(row_of(a, chunk), output, at, from_a);
  }
  if (from_a == chunk.count) return;
  // The result's indices serve for b if it starts as far back as a is long.
  Row rest = row_of(b, chunk).from(from_a);
  rest.address -= a.ne[arguments.dimension] * b.nb[arguments.dimension];
  copy_elements<Type::f32>(rest, output, at + from_a, chunk.count - from_a);
}

}  // namespace etsim::kernels::et
