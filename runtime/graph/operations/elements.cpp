// The operations that compute each element from those in its place.
#include "runtime/graph/operations/parts.hpp"

namespace etsim::runtime {
namespace {

void check_element_map(const Operands& operands) {
  const Tensor& a = operands[0];
  const Tensor& b = operands[1];
  require_type(a, {Type::f32});
  require_type(b, {Type::f32});
  require(std::ranges::equal(b.ne, a.ne, divides), "the shape {} does not repeat to {}", b.ne, a.ne);
  require_floats(operands.result(), a.ne);
}

template <int32_t kNumber>
Operation element_map(std::string_view name) {
  return {.name = name,
          .ggml_number = kNumber,
          .sources = {.fewest = 2, .most = 2, .in_place = 2},
          .check = check_element_map,
          .generic_kernel = always<Kernel::element_map>,
          .arguments = [](const PlacedOperands& in) -> NodeArguments {
            kernels::ElementMapArguments arguments{in[0], in[1], in.result()};
            arguments.result.op = kNumber;
            return arguments;
          }};
}

void check_glu(const Operands& operands) {
  require_type(operands[0], {Type::f32});
  Shape shape = operands[0].ne;
  if (operands.has(1)) {
    require_floats(operands[1], shape);
  } else {
    require(shape[0] % 2 == 0, "a row of {} elements cannot be halved", shape[0]);
    shape[0] /= 2;
  }
  require_floats(operands.result(), shape);
}

Kernel glu_kernel(const Operands& operands, const Optimisations& /*on*/, int64_t /*shires*/) {
  return parameter<int32_t>(operands.node, "activation") == kernels::kGeGlu ? Kernel::geglu : Kernel::glu;
}

NodeArguments glu_arguments(const PlacedOperands& in) {
  return kernels::GluArguments{in[0],
                               in[1],
                               in.result(),
                               parameter<int32_t>(in.node, "activation"),
                               parameter<bool>(in.node, "swapped"),
                               0,
                               0};
}

NodeArguments unary_arguments(const PlacedOperands& in) {
  return kernels::UnaryArguments{in[0], in.result(), parameter<int32_t>(in.node, "function")};
}

Kernel unary_kernel(const Operands& operands, const Optimisations& /*on*/, int64_t /*shires*/) {
  const auto function = parameter<int32_t>(operands.node, "function");
  return function == kernels::kUnaryGelu || function == kernels::kUnarySilu ? Kernel::unary
                                                                            : Kernel::gate_function;
}

NodeArguments clamp_arguments(const PlacedOperands& in) {
  return kernels::ClampArguments{in[0], in.result(), parameter(in.node, "min"), parameter(in.node, "max")};
}

NodeArguments scale_arguments(const PlacedOperands& in) {
  return kernels::ScaleArguments{in[0], in.result(), parameter(in.node, "scale"), parameter(in.node, "bias")};
}

}  // namespace

std::vector<Operation> element_operations() {
  using enum Parameter::Kind;
  using namespace kernels;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Operation division = element_map<kOpDiv>("DIV");
  division.element_limit = kApproximateFunction;
  return {element_map<kOpAdd>("ADD"),
          element_map<kOpSub>("SUB"),
          element_map<kOpMul>("MUL"),
          division,
          {.name = "CLAMP",
           .ggml_number = 50,
           .sources = {.fewest = 1, .most = 1, .in_place = 1},
           .parameters = {{"min", 0, real, -kInfinity, -kInfinity},
                          {"max", 1, real, kInfinity, std::numeric_limits<float>::lowest(), kInfinity}},
           .check = check_same_floats,
           .generic_kernel = always<Kernel::clamp>,
           .arguments = clamp_arguments},
          {.name = "GLU",
           .ggml_number = 100,
           .sources = {.fewest = 1, .most = 2, .in_place = 2},
           .parameters =
               {{"activation", 0, choice, kSwiGlu, kGeGlu, kSwiGlu, {{"silu", kSwiGlu}, {"gelu", kGeGlu}}},
                {"swapped", 1, boolean}},
           .check = check_glu,
           .generic_kernel = glu_kernel,
           .arguments = glu_arguments,
           .element_limit = kApproximateFunction},
          {.name = "UNARY",
           .ggml_number = 91,
           .sources = {.fewest = 1, .most = 1, .in_place = 1},
           .parameters = {{"function",
                           0,
                           choice,
                           kUnaryGelu,
                           kUnarySigmoid,
                           kUnarySoftplus,
                           {{"silu", kUnarySilu},
                            {"gelu", kUnaryGelu},
                            {"sigmoid", kUnarySigmoid},
                            {"softplus", kUnarySoftplus}}}},
           .check = check_same_floats,
           .generic_kernel = unary_kernel,
           .arguments = unary_arguments,
           .element_limit = kApproximateFunction},
          {.name = "SCALE",
           .ggml_number = 32,
           .sources = {.fewest = 1, .most = 1, .in_place = 1},
           .parameters = {{"scale", 0, real, 1}, {"bias", 1}},
           .check = check_same_floats,
           .generic_kernel = always<Kernel::scale>,
           .arguments = scale_arguments}};
}

}  // namespace etsim::runtime
