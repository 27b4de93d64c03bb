#include "runtime/dispatch.hpp"

#include <algorithm>
#include <span>

#include "runtime/fusion.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

struct Operands {
  const Graph& graph;
  const Node& node;
  const AddressOf& address_of;

  kernels::Tensor tensor(TensorId id) const { return describe(graph.tensors[id], address_of(id)); }
  kernels::Tensor result() const { return tensor(node.result); }
  kernels::Tensor operator[](size_t source) const {
    return source < node.sources.size() ? tensor(node.sources[source]) : kernels::Tensor{};
  }
};

kernels::ElementMapArguments element_map(const Operands& operands, int32_t op) {
  kernels::ElementMapArguments arguments{operands[0], operands[1], operands.result()};
  arguments.result.op = op;
  return arguments;
}

kernels::RopeArguments rope(const Operands& operands) {
  const auto& parameters = std::get<RopeParameters>(operands.node.parameters);
  kernels::RopeArguments arguments{};
  arguments.x = operands[0];
  arguments.positions = operands[1];
  arguments.frequency_factors = operands[2];
  arguments.result = operands.result();
  arguments.n_dims = parameters.n_dims;
  arguments.mode = parameters.mode == RopeMode::neox ? kernels::kRopeNeox : kernels::kRopeNormal;
  arguments.freq_base = parameters.freq_base;
  arguments.freq_scale = parameters.freq_scale;
  arguments.attn_factor = parameters.attn_factor;
  return arguments;
}

kernels::RopeSetRowsArguments rope_set_rows(const Operands& rotation, const Operands& set_rows) {
  return {rope(rotation), set_rows[1], set_rows.result()};
}

kernels::NormMulArguments norm_mul(const Graph& graph, size_t norm, size_t mul, const AddressOf& address_of) {
  const Operands operands{graph, graph.nodes[norm], address_of};
  return {operands[0], operands.tensor(norm_weights(graph, norm, mul)),
          operands.tensor(graph.nodes[mul].result), std::get<NormParameters>(operands.node.parameters).eps};
}

}  // namespace

kernels::Tensor describe(const Tensor& tensor, uint64_t address) {
  kernels::Tensor described{};
  described.type = tensor.type;
  std::ranges::copy(tensor.ne, described.ne);
  std::ranges::copy(tensor.nb, described.nb);
  described.data = address;
  return described;
}

NodeArguments node_arguments(const Graph& graph, const Node& node, const AddressOf& address_of) {
  const Operands operands{graph, node, address_of};
  const std::string& op = node.op;
  if (op == "ADD") return element_map(operands, kernels::kOpAdd);
  if (op == "SUB") return element_map(operands, kernels::kOpSub);
  if (op == "MUL") return element_map(operands, kernels::kOpMul);
  if (op == "ROPE") return rope(operands);
  if (op == "MUL_MAT") return kernels::MulMatArguments{operands[0], operands[1], operands.result(), {}};
  if (op == "GET_ROWS") return kernels::GetRowsArguments{operands[0], operands[1], operands.result()};
  if (op == "SET_ROWS") return kernels::SetRowsArguments{operands[0], operands[1], operands.result()};
  if (op == "RMS_NORM") {
    return kernels::NormArguments{operands[0], operands.result(),
                                  std::get<NormParameters>(node.parameters).eps};
  }
  if (op == "SOFT_MAX") {
    const float scale = std::get<SoftMaxParameters>(node.parameters).scale;
    return kernels::SoftMaxArguments{operands[0], operands[1], {}, operands.result(), scale, 0};
  }
  if (op == "NORM") {
    return kernels::LayerNormArguments{operands[0], operands.result(),
                                       std::get<NormParameters>(node.parameters).eps};
  }
  if (op == "GLU") {
    const auto [swapped, activation] = std::get<GluParameters>(node.parameters);
    const int32_t variant = activation == Activation::gelu ? kernels::kGeGlu : kernels::kSwiGlu;
    return kernels::GluArguments{operands[0], operands[1], operands.result(), variant, swapped, 0, 0};
  }
  if (op == "UNARY") {
    const bool is_gelu = std::get<UnaryParameters>(node.parameters).activation == Activation::gelu;
    return kernels::UnaryArguments{operands[0], operands.result(),
                                   is_gelu ? kernels::kUnaryGelu : kernels::kUnarySilu};
  }
  if (op == "CONCAT") {
    return kernels::ConcatArguments{operands[0], operands[1], operands.result(),
                                    std::get<ConcatParameters>(node.parameters).dimension};
  }
  if (op == "FLASH_ATTN_EXT") {
    const float scale = std::get<FlashAttentionParameters>(node.parameters).scale;
    const bool has_mask = node.sources.size() > 3;
    return kernels::FlashAttentionArguments{operands[0],       operands[1], operands[2], operands[3],
                                            operands.result(), scale,       has_mask};
  }
  return kernels::CopyArguments{operands[0], operands.result()};
}

std::vector<std::byte> launch_arguments(const Graph& graph, const PlannedLaunch& launch,
                                        const AddressOf& address_of) {
  const std::vector<size_t>& nodes = launch.nodes;
  const Operands first{graph, graph.nodes[nodes.front()], address_of};
  const Operands last{graph, graph.nodes[nodes.back()], address_of};
  switch (launch.kernel) {
    case Kernel::rms_norm_mul:
    case Kernel::rms_norm_mul_two_harts:
      return argument_bytes(norm_mul(graph, nodes[0], nodes[1], address_of));
    case Kernel::add_rms_norm_mul:
    case Kernel::add_rms_norm_mul_two_harts:
      return argument_bytes(
          kernels::AddNormMulArguments{first[0], first[1], norm_mul(graph, nodes[1], nodes[2], address_of)});
    case Kernel::rope_set_rows: return argument_bytes(rope_set_rows(first, last));
    case Kernel::rms_norm_mul_rope:
      return argument_bytes(
          kernels::NormRopeArguments{norm_mul(graph, nodes[0], nodes[1], address_of), rope(last)});
    case Kernel::rms_norm_mul_rope_set_rows:
      return argument_bytes(
          kernels::NormRopeSetRowsArguments{norm_mul(graph, nodes[0], nodes[1], address_of),
                                            rope_set_rows({graph, graph.nodes[nodes[2]], address_of}, last)});
    default:
      return std::visit([](const auto& arguments) { return argument_bytes(arguments); },
                        node_arguments(graph, first.node, address_of));
  }
}

}  // namespace etsim::runtime
