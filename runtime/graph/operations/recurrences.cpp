// The operations of layers that carry a state from token to token.
#include <cmath>

#include "runtime/graph/operations/parts.hpp"

namespace etsim::runtime {
namespace {

Shape convolved_shape(const Operands& operands) {
  const Shape& x = operands[0].ne;
  return {x[1], std::max<int64_t>(x[0] - operands[operands.node.sources.size() - 1].ne[0] + 1, 0), x[2], 1};
}

void check_ssm_conv(const Operands& operands) {
  const Tensor& x = operands[0];
  require_floats(x, {x.ne[0], x.ne[1], x.ne[2], 1});
  require_floats(operands[1], {operands[1].ne[0], x.ne[1], 1, 1});
  require(operands[1].ne[0] <= x.ne[0], "{} taps do not fit a row of {}", operands[1].ne[0], x.ne[0]);
  require_floats(operands.result(), convolved_shape(operands));
  // Eight channels are one gather, whose offsets have 32 bits.
  require(std::max(x.nb[1], operands[1].nb[1]) < uint64_t{1} << 28, "its channels are too far apart");
}

NodeArguments ssm_conv_arguments(const PlacedOperands& in) {
  return kernels::SsmConvArguments{in[0], in[1], in.result()};
}

Shape delta_net_shape(const Operands& operands) {
  const Shape& v = operands[operands.has(2) ? 2 : 0].ne;
  return {v[0] * v[1], (v[2] + v[0]) * v[3], 1, 1};
}

void check_delta_net(const Operands& operands) {
  const Tensor& v = operands[2];
  const Tensor& state = operands[5];
  require_type(v, {Type::f32});
  require(v.ne[0] <= kernels::kMaxDeltaHead, "a head has {} elements, but may have at most {}", v.ne[0],
          kernels::kMaxDeltaHead);
  for (const size_t i : {0, 1}) {
    require_floats(operands[i], {v.ne[0], operands[i].ne[1], v.ne[2], v.ne[3]});
    require(divides(operands[i].ne[1], v.ne[1]), "{} heads do not repeat to {}", operands[i].ne[1], v.ne[1]);
  }
  for (const size_t i : {3, 4}) require_floats(operands[i], {1, v.ne[1], v.ne[2], v.ne[3]});
  require_type(state, {Type::f32});
  // Its shape differs between ggml's versions.
  const int64_t elements = v.ne[0] * v.ne[0] * v.ne[1] * v.ne[3];
  require(state.elements() == elements, "the state has {} elements, but must have {}", state.elements(),
          elements);
  require_floats(operands.result(), delta_net_shape(operands));
  require(state.is_contiguous() && operands.result().is_contiguous(),
          "the state and the result must be contiguous");
}

NodeArguments delta_net_arguments(const PlacedOperands& in) {
  const kernels::Tensor v = in[2];
  kernels::DeltaNetArguments arguments{
      in[0], in[1], v, in[3], in[4], in[5], in.result(), {}, 1 / std::sqrt(static_cast<float>(v.ne[0]))};
  constexpr int64_t kGatesOfElements = 0;
  constexpr int64_t kStatesKept = 1;
  std::ranges::copy(std::array{v.ne[0], v.ne[1], in[0].ne[1], in[1].ne[1], v.ne[2], v.ne[3], v.ne[3], v.ne[3],
                               kGatesOfElements, kStatesKept},
                    arguments.unused_extents);
  return arguments;
}

double delta_net_work(const Operands& operands) {
  return static_cast<double>(operands[2].elements() * operands[2].ne[0]) * kWorkPerElement;
}

}  // namespace

std::vector<Operation> recurrent_operations() {
  return {{.name = "SSM_CONV",
           .ggml_number = 76,
           .sources = {.fewest = 2, .most = 2},
           .check = check_ssm_conv,
           .generic_kernel = always<Kernel::ssm_conv>,
           .arguments = ssm_conv_arguments,
           .element_limit = kApproximateFunction,
           .implied_shape = convolved_shape},
          {.name = "GATED_DELTA_NET",
           .ggml_number = 86,
           .sources = {.fewest = 6, .most = 6},
           .check = check_delta_net,
           .generic_kernel = always<Kernel::delta_net>,
           .arguments = delta_net_arguments,
           .element_limit = kApproximateFunction,
           .work = delta_net_work,
           .implied_shape = delta_net_shape}};
}

}  // namespace etsim::runtime
