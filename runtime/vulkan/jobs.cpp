#include "runtime/vulkan/jobs.hpp"

#include <stdexcept>
#include <utility>
#include <variant>

#include "kernels/vulkan/operations.hpp"
#include "runtime/vulkan/group.hpp"

namespace etsim::runtime::vulkan {
namespace {

namespace shaders = kernels::vulkan;
using shaders::ElementOp;
using shaders::Job;

ElementOp op_of(Activation activation) {
  return activation == Activation::gelu ? ElementOp::gelu : ElementOp::silu;
}

struct Operands {
  const Graph& graph;
  const AddressOf& address_of;

  kernels::Tensor operator[](TensorId id) const { return describe(graph.tensors[id], address_of(id)); }

  // Absent if there is no such node or source.
  kernels::Tensor source(const Node* node, size_t i) const {
    return node != nullptr && i < node->sources.size() ? (*this)[node->sources[i]] : kernels::Tensor{};
  }

  shaders::Norm norm(const Group& group) const {
    if (group.norm == nullptr) return {};
    return {(*this)[group.norm_weights], std::get<NormParameters>(group.norm->parameters).eps};
  }
};

Job rope(const Operands& operands, const Group& group) {
  auto arguments =
      std::get<kernels::RopeArguments>(node_arguments(operands.graph, *group.main, operands.address_of));
  if (group.norm != nullptr) arguments.x = operands.source(group.norm, 0);
  arguments.result = operands[group.result];
  return shaders::rope(arguments, operands.norm(group), operands.source(group.set_rows, 1));
}

Job product(const Operands& operands, const Group& group, bool stores_norm) {
  return shaders::mul_mat({
      .weights = operands.source(group.main, 0),
      .x = group.norm != nullptr ? operands.source(group.norm, 0) : operands.source(group.main, 1),
      .result = operands[group.result],
      .norm = operands.norm(group),
      .normalised = stores_norm ? operands[group.norm_mul->result] : kernels::Tensor{},
      .up_weights = operands.source(group.up, 0),
      .gelu = group.glu != nullptr &&
              std::get<GluParameters>(group.glu->parameters).activation == Activation::gelu,
      .residual = group.add != nullptr ? operands[group.residual] : kernels::Tensor{},
  });
}

Job glu(const GluParameters& parameters, kernels::Tensor gate, kernels::Tensor value,
        const kernels::Tensor& result) {
  if (!value.present()) {
    gate.ne[0] /= 2;
    value = gate;
    (parameters.swapped ? gate : value).data += gate.ne[0] * gate.nb[0];
  }
  return shaders::element_map(op_of(parameters.activation), gate, value, result);
}

Job unfused(const Operands& operands, const Node& node) {
  const std::string& op = node.op;
  const OpParameters& parameters = node.parameters;
  const kernels::Tensor a = operands.source(&node, 0);
  const kernels::Tensor b = operands.source(&node, 1);
  const kernels::Tensor result = operands[node.result];
  if (op == "ADD") return shaders::element_map(ElementOp::add, a, b, result);
  if (op == "SUB") return shaders::element_map(ElementOp::sub, a, b, result);
  if (op == "MUL") return shaders::element_map(ElementOp::mul, a, b, result);
  if (op == "UNARY")
    return shaders::element_map(op_of(std::get<UnaryParameters>(parameters).activation), a, b, result);
  if (op == "GLU") return glu(std::get<GluParameters>(parameters), a, b, result);
  if (op == "RMS_NORM")
    return shaders::rms_norm(a, {.eps = std::get<NormParameters>(parameters).eps}, result);
  if (op == "NORM") return shaders::layer_norm(a, std::get<NormParameters>(parameters).eps, result);
  if (op == "SOFT_MAX") return shaders::soft_max(a, b, result, std::get<SoftMaxParameters>(parameters).scale);
  if (op == "GET_ROWS") return shaders::get_rows(a, b, result);
  if (op == "SET_ROWS") return shaders::set_rows(a, b, result);
  if (op == "CONT" || op == "CPY") return shaders::copy(a, result);
  if (op == "CONCAT") return shaders::concat(a, b, result, std::get<ConcatParameters>(parameters).dimension);
  if (op != "FLASH_ATTN_EXT") throw std::invalid_argument("there is no shader for " + op);
  return shaders::flash_attention(
      std::get<kernels::FlashAttentionArguments>(node_arguments(operands.graph, node, operands.address_of)));
}

}  // namespace

Job job_of(const Graph& graph, const VulkanDispatch& dispatch, const AddressOf& host_address) {
  const std::optional<Group> group = find_group(graph, dispatch.nodes);
  if (!group) throw std::invalid_argument("no shader computes " + dispatch.shader + " of these nodes");
  const Operands operands{graph, host_address};
  if (group->main == nullptr) {
    return shaders::rms_norm(operands.source(group->norm, 0), operands.norm(*group), operands[group->result]);
  }
  if (group->main->op == "ROPE") return rope(operands, *group);
  if (group->main->op == "MUL_MAT") return product(operands, *group, dispatch.written.size() > 1);
  return unfused(operands, *group->main);
}

}  // namespace etsim::runtime::vulkan
