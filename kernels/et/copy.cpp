// CONT and CPY: the elements in order, between any two shapes and between F32 and F16.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {
namespace {

template <Type kFrom, Type kTo>
void copy_chunk(const CopyArguments& arguments, const Chunk& chunk) {
  const Tensor& x = arguments.x;
  const Tensor& result = arguments.result;
  const Output<kTo> output(row_of(result, chunk), chunk.count);
  const int64_t result_row = (chunk.row.i3 * result.ne[2] + chunk.row.i2) * result.ne[1] + chunk.row.i1;
  auto row = static_cast<uint32_t>(result_row * result.ne[0] + chunk.first);
  int64_t first = take_index(row, x.ne[0]);
  // The chunk may take its elements from several of x's rows.
  for (int64_t done = 0; done < chunk.count; first = 0, ++row) {
    const int64_t run = smaller(x.ne[0] - first, chunk.count - done);
    copy_elements<kFrom>(row_of(x, row_index(x, row)).from(first), output, done, run);
    done += run;
  }
}

template <Type kFrom, Type kTo>
int copy(const CopyArguments& arguments, const void* environment) {
  return share_chunks(environment, arguments.result,
                      [&arguments](const Chunk& chunk) { copy_chunk<kFrom, kTo>(arguments, chunk); });
}

}  // namespace

// I32 is copied as F32 is, bit for bit.
extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const CopyArguments*>(params);
  const bool to_halves = arguments.result.type == Type::f16;
  if (arguments.x.type == Type::f16) {
    return to_halves ? copy<Type::f16, Type::f16>(arguments, env)
                     : copy<Type::f16, Type::f32>(arguments, env);
  }
  return to_halves ? copy<Type::f32, Type::f16>(arguments, env) : copy<Type::f32, Type::f32>(arguments, env);
}

}  // namespace etsim::kernels::et
