// Softmax of scale * x + mask, one hart to a row.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kScale;
constexpr Vector<1> kToBase2;
constexpr Vector<2> kLargest;
constexpr Vector<3> kTotal;
constexpr Vector<4> kX;
constexpr Vector<5> kMask;

// Every pass starts again from x, since the edges of the output cannot be read back.
template <Type kMaskType>
void soft_max_row(const SoftMaxArguments& arguments, RowIndex index) {
  const int64_t length = arguments.x.ne[0];
  const Row x = row_of(arguments.x, index);
  const bool masked = arguments.mask.present();
  const Row mask = masked ? row_of(arguments.mask, repeated(arguments.mask, index)) : Row{};
  const Output result(row_of(arguments.result, index), length);
  const auto load_logits = [&](int64_t i) {
    load(kX, x, i);
    if (masked) load<kMaskType>(kMask, mask, i);
    multiply(kX, kX, kScale);
    add(kX, kX, kMask);
  };
  const auto load_exponentials = [&](int64_t i) {
    load_logits(i);
    subtract(kX, kX, kLargest);
    multiply(kX, kX, kToBase2);
    exp2(kX, kX);
  };

  broadcast(kScale, arguments.scale);
  broadcast(kToBase2, kLog2E);
  broadcast(kMask, 0);
  broadcast(kLargest, -__builtin_inff());
  for_each_vector(length, [&](int64_t i) {
    load_logits(i);
    maximum(kLargest, kLargest, kX);
  });
  broadcast(kLargest, maximum_of_lanes(kLargest));

  broadcast(kTotal, 0);
  for_each_vector(length, [&](int64_t i) {
    load_exponentials(i);
    add(kTotal, kTotal, kX);
  });

  constexpr auto kShare = kTotal;
  broadcast(kShare, reciprocal(sum_of_lanes(kTotal)));
  for_each_vector(length, [&](int64_t i) {
    load_exponentials(i);
    multiply(kX, kX, kShare);
    result.store(kX, i);
  });
}

template <Type kMaskType>
int soft_max(const SoftMaxArguments& arguments, const void* environment) {
  return share_rows(environment, arguments.x,
                    [&arguments](RowIndex index) { soft_max_row<kMaskType>(arguments, index); });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const SoftMaxArguments*>(params);
  if (arguments.sinks.present() || arguments.max_bias != 0) return kUnsupported;
  return arguments.mask.type == Type::f16 ? soft_max<Type::f16>(arguments, env)
                                          : soft_max<Type::f32>(arguments, env);
}

}  // namespace etsim::kernels::et
