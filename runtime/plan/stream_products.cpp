// Quantised products of few columns, alone or with the ADD or the GLU that follows.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/resident_arguments.hpp"
#include "kernels/stream_arguments.hpp"
#include "runtime/plan/rules.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

// With more rows DRAM is the limit, and the exchange between the harts only costs: see docs/kernels.md.
constexpr int64_t kMostRowsToSplit = 24;  // for each shire
// Long rows are split for as long as each minion's second hart would have none. Q8_0 gains by that only where
// some of it is prefetched, since it else waits for DRAM.
constexpr int64_t kLongRowWeights = 4096;
constexpr int64_t kMostLongRowsToSplit = 64;

Type weight_type(const Graph& graph, size_t product) {
  return graph.tensors[graph.nodes[product].sources[0]].type;
}

bool is_quantised_product(const Graph& graph, size_t node, std::string_view op = "MUL_MAT") {
  return node < graph.nodes.size() && graph.nodes[node].op == op &&
         kernels::is_quantised(weight_type(graph, node));
}

Refusal refuse_stream(const Graph& graph, size_t product) {
  const Tensor& weights = graph.tensors[graph.nodes[product].sources[0]];
  const Tensor& x = graph.tensors[graph.nodes[product].sources[1]];
  if (graph.nodes[product].op == "MUL_MAT" && x.rows() != x.ne[1]) return "the product is batched";
  if (x.ne[1] != 1 && x.ne[2] != 1 && x.nb[2] != x.ne[1] * x.nb[1])
    return "the columns are not evenly spaced";
  if (!weights.is_contiguous()) return "the weights are not contiguous";
  if (kernels::kMailboxBytes + x.rows() * kernels::staged_column_bytes(x.ne[0]) >
      kernels::kTunedScratchpadBytes) {
    return "the columns do not fit the scratchpad";
  }
  return std::nullopt;
}

Refusal refuse_add(const Planning& planning, size_t product, size_t add, TensorId bias) {
  const Graph& graph = planning.graph;
  const TensorId sums = graph.nodes[product].result;
  const TensorId result = graph.nodes[add].result;
  const auto is_sums = [&](TensorId term) { return graph.same_elements(term, sums); };
  if (std::ranges::none_of(graph.nodes[add].sources, is_sums) ||
      graph.tensors[result].ne != graph.tensors[sums].ne) {
    return "the ADD takes the product in another shape";
  }
  if (graph.tensors[bias].ne[0] != graph.tensors[sums].ne[0]) return "the other term is shorter than a row";
  if (Refusal refusal = refuse_overlap(graph, bias, {sums})) return refusal;
  if (Refusal refusal = refuse_overlap(graph, result, graph.nodes[product].sources)) return refusal;
  return refuse_to_skip(planning.readers, product, add);
}

// `first` and `second` are the products in the graph's order, and either may be the gate.
Refusal refuse_gate_up(const Planning& planning, size_t first, size_t second, size_t glu) {
  const Graph& graph = planning.graph;
  const Node& a = graph.nodes[first];
  const Node& b = graph.nodes[second];
  const std::vector<TensorId>& halves = graph.nodes[glu].sources;
  const auto takes = [&](const Node& gate, const Node& up) {
    return graph.same_elements(halves[0], gate.result) && graph.same_elements(halves[1], up.result);
  };
  if (halves.size() != 2 || !(takes(a, b) || takes(b, a)))
    return "the GLU does not take the two products as they are";
  if (!graph.same_elements(a.sources[1], b.sources[1])) return "the products have different columns";
  if (weight_type(graph, first) != weight_type(graph, second)) return "the matrices have different formats";
  if (Refusal refusal = refuse_stream(graph, second)) return refusal;
  if ((graph.storage(a.sources[0]).begin - graph.storage(b.sources[0]).begin) % soc::kLineBytes != 0) {
    return "the two matrices are not equally aligned";
  }
  if (Refusal refusal = refuse_overlap(graph, a.result, {b.sources[0], b.result})) return refusal;
  if (Refusal refusal =
          refuse_overlap(graph, graph.nodes[glu].result, {a.sources[0], b.sources[0], a.sources[1]})) {
    return refusal;
  }
  if (Refusal refusal = refuse_to_skip(planning.readers, first, glu)) return refusal;
  return refuse_to_skip(planning.readers, second, glu);
}

bool fuse_gate_up(const Planning& planning, PlannedLaunch& launch, size_t first) {
  const Graph& graph = planning.graph;
  const size_t second = planning.next_with_work(first + 1);
  const std::optional<size_t> glu =
      is_quantised_product(graph, second) ? planning.consumer(second, "GLU") : std::nullopt;
  if (!glu || refused(launch, "MUL_MAT+MUL_MAT+GLU fusion", refuse_gate_up(planning, first, second, *glu)))
    return false;
  const bool gate_is_first = graph.same_elements(graph.nodes[*glu].sources[0], graph.nodes[first].result);
  const Kernel kernel =
      weight_type(graph, first) == Type::q8_0 ? Kernel::gate_up_q8_0 : Kernel::gate_up_nibbles;
  assign(launch, kernel, {first, second, *glu}, [=, &graph](const AddressOf& address_of) {
    const auto gate =
        arguments_of<kernels::MulMatArguments>(graph, gate_is_first ? first : second, address_of);
    const auto up = arguments_of<kernels::MulMatArguments>(graph, gate_is_first ? second : first, address_of);
    const auto unit = arguments_of<kernels::GluArguments>(graph, *glu, address_of);
    return kernels::GateUpArguments{gate.weights, up.weights, gate.x, unit.result, unit.variant};
  });
  return true;
}

void fuse_bias(const Planning& planning, PlannedLaunch& launch, size_t product) {
  const Graph& graph = planning.graph;
  const std::optional<size_t> add = planning.consumer(product, "ADD");
  if (!add) return;
  const std::vector<TensorId>& terms = graph.nodes[*add].sources;
  const TensorId bias = graph.same_elements(terms[0], graph.nodes[product].result) ? terms[1] : terms[0];
  if (refused(launch, "MUL_MAT+ADD fusion", refuse_add(planning, product, *add, bias))) return;
  assign(launch, launch.kernel, {product, *add}, [=, &graph](const AddressOf& address_of) {
    auto arguments = arguments_of<kernels::MulMatArguments>(graph, product, address_of);
    arguments.result = describe(graph, graph.nodes[*add].result, address_of);
    arguments.bias = describe(graph, bias, address_of);
    return arguments;
  });
}

void stream_experts(const Graph& graph, PlannedLaunch& launch, size_t node) {
  assign(launch, Kernel::mul_mat_id_stream, {node}, [=, &graph](const AddressOf& address_of) {
    const auto product = arguments_of<kernels::MulMatIdArguments>(graph, node, address_of);
    kernels::Tensor columns = product.x;
    if (columns.ne[1] == 1) columns.nb[1] = columns.nb[2];
    columns.ne[1] *= std::exchange(columns.ne[2], 1);
    return kernels::ExpertStreamArguments{product, columns};
  });
}

}  // namespace

bool plan_stream(const Planning& planning, PlannedLaunch& launch) {
  const Graph& graph = planning.graph;
  const size_t product = launch.nodes.front();
  const bool has_experts = is_quantised_product(graph, product, "MUL_MAT_ID");
  if (!planning.on.q8_dot || !(has_experts || is_quantised_product(graph, product))) return false;
  const Type type = weight_type(graph, product);
  if (refused(launch, fmt::format("streaming {} product", type_name(type)), refuse_stream(graph, product)))
    return false;
  if (has_experts) {
    stream_experts(graph, launch, product);
    return true;
  }
  if (planning.on.gate_up_fusion && fuse_gate_up(planning, launch, product)) return true;
  const Tensor& result = graph.tensors[graph.nodes[product].result];
  const bool is_q8 = type == Type::q8_0;
  const bool is_long = (!is_q8 || planning.on.weight_prefetch) &&
                       graph.tensors[graph.nodes[product].sources[0]].ne[0] >= kLongRowWeights;
  if (planning.on.q8_split_k && result.rows() == 1 &&
      result.ne[0] <= (is_long ? kMostLongRowsToSplit : kMostRowsToSplit) * planning.shires) {
    launch.kernel = is_q8 ? Kernel::mul_mat_q8_0_split_k : Kernel::mul_mat_nibbles_split_k;
  } else {
    launch.kernel = is_q8 ? Kernel::mul_mat_q8_0_stream : Kernel::mul_mat_nibbles_stream;
  }
  if (planning.on.product_add_fusion) fuse_bias(planning, launch, product);
  return true;
}

}  // namespace etsim::runtime
