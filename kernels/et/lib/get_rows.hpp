// Part of a row of an F32, F16 or Q8_0 table, chosen by index, as F32.
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

// A vector's lanes share one scale, so none may straddle two blocks.
ETSIM_INLINE void dequantise(Row blocks, int64_t first, int64_t count, const Output<>& result, int64_t at) {
  constexpr Vector<0> kScale;
  constexpr Vector<1> kWeights;
  for_each_vector(count, [&](int64_t i) {
    const uint64_t element = first + i;
    const uint64_t block = blocks.address + element / kQ8Weights * kQ8BlockBytes;
    gather_window_halves(kScale, 0, block);
    gather_bytes(kWeights, kLaneNumbers, block + kQ8ScaleBytes + element % kQ8Weights);
    half_to_float(kScale, kScale);
    integer_to_float(kWeights, kWeights);
    multiply(kWeights, kWeights, kScale);
    result.store(kWeights, at + i);
  });
}

ETSIM_INLINE Row chosen_row(const GetRowsArguments& arguments, RowIndex at) {
  const Row indices = row_of(arguments.indices, RowIndex{at.i2, at.i3, 0});
  return row_of(arguments.table, RowIndex{read<uint32_t>(indices.from(at.i1).address), at.i2, at.i3});
}

// In a Q8_0 table, the chunk starts at a multiple of eight or ends by the next.
ETSIM_INLINE void get_chunk(Type type, Row source, const Chunk& chunk, const Output<>& result, int64_t at) {
  switch (type) {
    case Type::q8_0: dequantise(source, chunk.first, chunk.count, result, at); break;
    case Type::f16: copy_elements<Type::f16>(source.from(chunk.first), result, at, chunk.count); break;
    default: copy_elements<Type::f32>(source.from(chunk.first), result, at, chunk.count); break;
  }
}

ETSIM_INLINE void get_chunk(const GetRowsArguments& arguments, const Chunk& chunk) {
  const Row source = chosen_row(arguments, chunk.row);
  const Output result(row_of(arguments.result, chunk), chunk.count);
  get_chunk(arguments.table.type, source, chunk, result, 0);
}

}  // namespace etsim::kernels::et
