#include "runtime/reference/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/host/operations.hpp"
#include "runtime/graph/operations.hpp"

namespace etsim::runtime {
namespace {

using Kind = Tolerance::Kind;

bool narrows(const Graph& graph, const Node& node) {
  return graph.tensors[node.sources[0]].type == Type::f32 && graph.tensors[node.result].type == Type::f16;
}

}  // namespace

Tolerance own_tolerance(const Graph& graph, const Node& node, const AddressOf& host_address) {
  if (operation_of(node).only_copies) {
    return {.kind = narrows(graph, node) ? Kind::narrowing : Kind::bits, .element_limit = 0};
  }
  if (node.op != "ROPE") return {};
  const double radians = kernels::host::angle_error_bound(
      std::get<kernels::RopeArguments>(node_arguments(graph, node, host_address)));
  return {.nmse_limit = kFloatNmseLimit + radians * radians, .radians = radians};
}

Tolerance ggml_tolerance(const Graph& graph, const Node& node) {
  constexpr double kDeviations = 16;
  constexpr double kCoarsest = 0x1p-4;  // ten deviations of a product whose activations are rounded to 8 bits
  constexpr double kApproximateSine = 0x1p-10;  // in radians; upstream's is off by up to 5e-4
  constexpr double kLargestF16Denormal = 0x1p-14;
  if (node.op == "ARGSORT" || (node.op == "CPY" && !narrows(graph, node))) return kExact;
  const Operation& operation = operation_of(node);
  const bool passes_halves_on = node.op == "FLASH_ATTN_EXT" ||
                                (operation.only_copies && graph.tensors[node.sources[0]].type != Type::f32);
  return {.kind = operation.only_copies ? Kind::narrowing : Kind::arithmetic,
          .nmse_limit = operation.ggml_nmse_limit,
          .halves_by_nmse = true,
          .element_limit = operation.element_limit,
          .coarse_element_limit = std::min(kCoarsest, kDeviations * std::sqrt(operation.ggml_nmse_limit)),
          .radians = node.op == "ROPE" ? kApproximateSine : 0,
          .flushed = passes_halves_on ? kLargestF16Denormal : 0};
}

Tolerance looser(const Tolerance& a, const Tolerance& b) {
  return {.kind = std::max(a.kind, b.kind),
          .nmse_limit = std::max(a.nmse_limit, b.nmse_limit),
          .halves_by_nmse = a.halves_by_nmse || b.halves_by_nmse,
          .element_limit = std::max(a.element_limit, b.element_limit),
          .coarse_element_limit = std::max(a.coarse_element_limit, b.coarse_element_limit),
          .radians = std::max(a.radians, b.radians),
          .flushed = std::max(a.flushed, b.flushed),
          .real_inputs = a.real_inputs || b.real_inputs};
}

}  // namespace etsim::runtime
