#include "runtime/tolerance.hpp"

#include <algorithm>

#include "kernels/host/operations.hpp"
#include "runtime/operations.hpp"

namespace etsim::runtime {
namespace {

using Kind = Tolerance::Kind;

bool narrows(const Graph& graph, const Node& node) {
  return graph.tensors[node.sources[0]].type == Type::f32 && graph.tensors[node.result].type == Type::f16;
}

}  // namespace

Tolerance own_tolerance(const Graph& graph, const Node& node, const AddressOf& host_address) {
  if (operation_of(node).only_copies) return {.kind = narrows(graph, node) ? Kind::narrowing : Kind::bits};
  if (node.op != "ROPE") return {};
  const double radians = kernels::host::angle_error_bound(
      std::get<kernels::RopeArguments>(node_arguments(graph, node, host_address)));
  return {.nmse_limit = kFloatNmseLimit + radians * radians};
}

Tolerance ggml_tolerance(const Graph& graph, const Node& node) {
  if (node.op == "CPY" && !narrows(graph, node)) return {.kind = Kind::bits};
  const Operation& operation = operation_of(node);
  return {.kind = operation.only_copies ? Kind::narrowing : Kind::arithmetic,
          .nmse_limit = operation.ggml_nmse_limit,
          .halves_by_nmse = true};
}

Tolerance looser(const Tolerance& a, const Tolerance& b) {
  return {.kind = std::max(a.kind, b.kind),
          .nmse_limit = std::max(a.nmse_limit, b.nmse_limit),
          .halves_by_nmse = a.halves_by_nmse || b.halves_by_nmse};
}

}  // namespace etsim::runtime
