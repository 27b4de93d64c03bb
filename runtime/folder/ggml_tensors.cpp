#include "runtime/folder/ggml_tensors.hpp"

#include <algorithm>
#include <map>

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {
namespace {

const std::map<std::string_view, int32_t> kViewNumbers{
    {"RESHAPE", 36}, {"VIEW", 37}, {"PERMUTE", 38}, {"TRANSPOSE", 39}};

}  // namespace

GgmlTensors::GgmlTensors(const Graph& graph) : graph_(graph), producers_(graph.tensors.size()) {
  for (const Node& node : graph.nodes) {
    if (is_known_op(node.op)) producers_[node.result] = &node;
  }
}

kernels::Tensor GgmlTensors::describe(TensorId id, const AddressOf& address_of) const {
  kernels::Tensor tensor = runtime::describe(graph_, id, address_of);
  if (const Node* node = producers_[id]) {
    tensor.op = is_view_op(node->op) ? kViewNumbers.at(node->op) : operation_of(*node).ggml_number;
    std::ranges::copy(node->parameters, tensor.op_params);
  }
  return tensor;
}

}  // namespace etsim::runtime
