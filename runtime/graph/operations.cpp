#include "runtime/graph/operations.hpp"

#include <map>
#include <stdexcept>

namespace etsim::runtime {

const Operation* find_operation(std::string_view name) {
  static const auto kByName = [] {
    std::map<std::string_view, Operation> all;
    for (const auto family :
         {element_operations, row_operations, product_operations, copy_operations, recurrent_operations}) {
      for (const Operation& operation : family()) all.emplace(operation.name, operation);
    }
    return all;
  }();
  const auto row = kByName.find(name);
  return row != kByName.end() ? &row->second : nullptr;
}

const Operation& operation_of(const Node& node) {
  const Operation* operation = find_operation(node.op);
  if (operation == nullptr) throw std::invalid_argument("there is no kernel for " + node.op);
  return *operation;
}

std::optional<Choices> choices_of(const Graph& graph, const Node& node) {
  if (node.op == "MUL_MAT_ID")
    return Choices{node.sources[2], node.sources[0], graph.tensors[node.sources[0]].ne[2], "expert"};
  if (node.op != "GET_ROWS" && node.op != "SET_ROWS") return std::nullopt;
  const TensorId table = node.op == "SET_ROWS" ? node.result : node.sources[0];
  return Choices{node.sources[1], table, graph.tensors[table].ne[1], "row"};
}

NodeArguments node_arguments(const Graph& graph, const Node& node, const AddressOf& address_of) {
  return operation_of(node).arguments({node, [&](TensorId id) { return describe(graph, id, address_of); }});
}

double estimate_work(const Graph& graph, const Node& node) {
  const Operands operands{graph, node};
  const auto work = operation_of(node).work;
  return work != nullptr ? work(operands)
                         : static_cast<double>(operands.result().elements()) * kWorkPerElement;
}

}  // namespace etsim::runtime
