#include "runtime/dispatch.hpp"

#include <algorithm>
#include <span>

namespace etsim::runtime {
namespace {

struct Operands {
  const Graph& graph;
  const Node& node;
  const AddressOf& address_of;

  kernels::Tensor tensor(TensorId id) const { return describe(graph, id, address_of); }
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

}  // namespace

kernels::Tensor describe(const Tensor& tensor, uint64_t address) {
  kernels::Tensor described{};
  described.type = tensor.type;
  std::ranges::copy(tensor.ne, described.ne);
  std::ranges::copy(tensor.nb, described.nb);
  described.data = address;
  return described;
}

kernels::Tensor describe(const Graph& graph, TensorId id, const AddressOf& address_of) {
  return describe(graph.tensors[id], address_of(id));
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

}  // namespace etsim::runtime
