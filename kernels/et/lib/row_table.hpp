// Looking up the row of a table that SET_ROWS writes.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

// The host has checked the index against the table, so its low word is all of it, in I32 and I64 alike.
ETSIM_INLINE Row indexed_row(const Tensor& table, const Tensor& indices, RowIndex source) {
  const RowIndex list{wrap(source.i2, indices.ne[1]), wrap(source.i3, indices.ne[2]), 0};
  const auto row = read<uint32_t>(row_of(indices, list).from(source.i1).address);
  return row_of(table, RowIndex{row, source.i2, source.i3});
}

}  // namespace etsim::kernels::et
