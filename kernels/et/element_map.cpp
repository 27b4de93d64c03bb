// ADD, SUB, MUL and DIV, with the second operand repeated.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kA;
constexpr Vector<1> kB;

template <int32_t kOp>
void map_chunk(const ElementMapArguments& arguments, const Chunk& chunk) {
  const Row a = row_of(arguments.a, chunk);
  const Output result(row_of(arguments.result, chunk), chunk.count);
  Row b = row_of(arguments.b, repeated(arguments.b, chunk.row));
  int64_t period = arguments.b.ne[0];
  if (period == 1) {
    b.stride = 0;
    period = arguments.a.ne[0];
  }
  // Each run ends where b's row starts again.
  int64_t phase = wrap(chunk.first, period);
  for (int64_t done = 0; done < chunk.count; phase = 0) {
    const int64_t run = smaller(period - phase, chunk.count - done);
    for_each_vector(run, [&](int64_t i) {
      load(kA, a, done + i);
      load(kB, b, phase + i);
      if constexpr (kOp == kOpAdd) add(kA, kA, kB);
      if constexpr (kOp == kOpSub) subtract(kA, kA, kB);
      if constexpr (kOp == kOpDiv) reciprocal(kB, kB);
      if constexpr (kOp == kOpMul || kOp == kOpDiv) multiply(kA, kA, kB);
      result.store(kA, done + i);
    });
    done += run;
  }
}

template <int32_t kOp>
int map(const ElementMapArguments& arguments, const void* environment) {
  return share_chunks(environment, arguments.result,
                      [&arguments](const Chunk& chunk) { map_chunk<kOp>(arguments, chunk); });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ElementMapArguments*>(params);
  switch (arguments.result.op) {
    case kOpAdd: return map<kOpAdd>(arguments, env);
    case kOpSub: return map<kOpSub>(arguments, env);
    case kOpMul: return map<kOpMul>(arguments, env);
    case kOpDiv: return map<kOpDiv>(arguments, env);
    default: return kUnsupported;
  }
}

}  // namespace etsim::kernels::et
