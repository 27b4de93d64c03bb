// The sigmoid or the softplus of each element.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<2> kX;
constexpr Vector<3> kResult;
constexpr Vector<4> kRatio;
constexpr Vector<5> kOther;

// Horner's rule for 2 atanh(s) / s, with s^2 in kOther.
template <int kPower>
ETSIM_INLINE void add_terms() {
  constexpr float kCoefficient = 2.0F / kPower;
  broadcast(kScratch0, kCoefficient);
  multiply_add(kResult, kResult, kOther, kScratch0);
  if constexpr (kPower > 1) add_terms<kPower - 2>();
}

// max(x, 0) + ln(1 + t) for t = e^-|x|. The logarithm is 2 atanh(t / (2 + t)), which keeps a small t.
ETSIM_INLINE void find_softplus() {
  multiply_signs(kRatio, kX, kX);
  Silu::find_exponent(kRatio, kRatio);
  exp2(kRatio, kRatio);
  broadcast(kOther, 2);
  add(kOther, kOther, kRatio);
  reciprocal(kOther, kOther);
  multiply(kRatio, kRatio, kOther);
  multiply(kOther, kRatio, kRatio);
  broadcast(kResult, 0);
  maximum(kX, kX, kResult);
  add_terms<15>();
  multiply_add(kResult, kResult, kRatio, kX);
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const UnaryArguments*>(params);
  return share_chunks(env, arguments.result, [&arguments](const Chunk& chunk) {
    const Row x = row_of(arguments.x, chunk);
    const Output result(row_of(arguments.result, chunk), chunk.count);
    Silu::prepare();
    for_each_vector(chunk.count, [&](int64_t i) {
      load(kX, x, i);
      arguments.function == kUnarySigmoid ? Silu::find_factor(kResult, kX) : find_softplus();
      result.store(kResult, i);
    });
  });
}

}  // namespace etsim::kernels::et
