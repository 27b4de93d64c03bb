// Rows of an F32, F16 or Q8_0 table, chosen by index, as F32.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {
namespace {

void dequantise(Row blocks, const Chunk& chunk, const Output<>& result) {
  constexpr Vector<0> kScale;
  constexpr Vector<1> kWeights;
  for_each_vector(chunk.count, [&](int64_t i) {
    const uint64_t element = chunk.first + i;
    const uint64_t block = blocks.address + element / kQ8Weights * kQ8BlockBytes;
    gather_window_halves(kScale, 0, block);
    gather_bytes(kWeights, kLaneNumbers, block + kQ8ScaleBytes + element % kQ8Weights);
    half_to_float(kScale, kScale);
    integer_to_float(kWeights, kWeights);
    multiply(kWeights, kWeights, kScale);
    result.store(kWeights, i);
  });
}

void get_chunk(const GetRowsArguments& arguments, const Chunk& chunk) {
  const RowIndex at = chunk.row;
  const Row indices = row_of(arguments.indices, RowIndex{at.i2, at.i3, 0});
  const Row source =
      row_of(arguments.table, RowIndex{read<uint32_t>(indices.from(at.i1).address), at.i2, at.i3});
  const Output result(row_of(arguments.result, chunk), chunk.count);
  switch (arguments.table.type) {
    case Type::q8_0: dequantise(source, chunk, result); break;
    case Type::f16: copy_elements<Type::f16>(source.from(chunk.first), result, 0, chunk.count); break;
    default: copy_elements<Type::f32>(source.from(chunk.first), result, 0, chunk.count); break;
  }
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GetRowsArguments*>(params);
  return share_chunks(env, arguments.result,
                      [&arguments](const Chunk& chunk) { get_chunk(arguments, chunk); });
}

}  // namespace etsim::kernels::et
