#include "runtime/tolerance.hpp"

#include <algorithm>

#include "kernels/host/operations.hpp"

namespace etsim::runtime {
namespace {

using Kind = Tolerance::Kind;

bool only_copies(const Node& node) {
  return node.op == "CONT" || node.op == "CPY" || node.op == "GET_ROWS" || node.op == "SET_ROWS" ||
         node.op == "CONCAT";
}

bool narrows(const Graph& graph, const Node& node) {
  return graph.tensors[node.sources[0]].type == Type::f32 && graph.tensors[node.result].type == Type::f16;
}

}  // namespace

Tolerance own_tolerance(const Graph& graph, const Node& node, const AddressOf& host_address) {
  if (only_copies(node)) return {.kind = narrows(graph, node) ? Kind::narrowing : Kind::bits};
  if (node.op != "ROPE") return {};
  const double radians = kernels::host::angle_error_bound(
      std::get<kernels::RopeArguments>(node_arguments(graph, node, host_address)));
  return {.nmse_limit = kFloatNmseLimit + radians * radians};
}

Tolerance ggml_tolerance(const Graph& graph, const Node& node) {
  if (node.op == "CPY" && !narrows(graph, node)) return {.kind = Kind::bits};
  double limit = 1e-7;
  if (node.op == "SOFT_MAX" || node.op == "CPY") limit = 1e-6;
  if (node.op == "MUL_MAT" || node.op == "FLASH_ATTN_EXT") limit = 5e-4;
  return {.kind = only_copies(node) ? Kind::narrowing : Kind::arithmetic,
          .nmse_limit = limit,
          .halves_by_nmse = true};
}

Tolerance looser(const Tolerance& a, const Tolerance& b) {
  return {.kind = std::max(a.kind, b.kind),
          .nmse_limit = std::max(a.nmse_limit, b.nmse_limit),
          .halves_by_nmse = a.halves_by_nmse || b.halves_by_nmse};
}

}  // namespace etsim::runtime
