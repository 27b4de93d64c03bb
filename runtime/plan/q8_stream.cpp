// Q8_0 products of few columns, alone or with the ADD or the GLU that follows.
#include <algorithm>

#include "kernels/q8_stream_arguments.hpp"
#include "kernels/resident_arguments.hpp"
#include "runtime/plan/rules.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

// With more rows DRAM is the limit, and the exchange between the harts only costs: see docs/kernels.md.
constexpr int64_t kMostRowsToSplit = 24;  // for each shire

bool is_q8_product(const Graph& graph, size_t node) {
  return node < graph.nodes.size() && graph.nodes[node].op == "MUL_MAT" &&
         graph.tensors[graph.nodes[node].sources[0]].type == Type::q8_0;
}

Refusal refuse_stream(const Graph& graph, size_t product) {
  const Tensor& weights = graph.tensors[graph.nodes[product].sources[0]];
  const Tensor& x = graph.tensors[graph.nodes[product].sources[1]];
  if (x.rows() != x.ne[1]) return "the product is batched";
  if (!weights.is_contiguous()) return "the weights are not contiguous";
  if (kernels::kMailboxBytes + x.ne[1] * kernels::staged_column_bytes(x.ne[0]) >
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
      is_q8_product(graph, second) ? planning.consumer(second, "GLU") : std::nullopt;
  if (!glu || refused(launch, "MUL_MAT+MUL_MAT+GLU fusion", refuse_gate_up(planning, first, second, *glu)))
    return false;
  const bool gate_is_first = graph.same_elements(graph.nodes[*glu].sources[0], graph.nodes[first].result);
  assign(launch, Kernel::gate_up_q8_0, {first, second, *glu}, [=, &graph](const AddressOf& address_of) {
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

}  // namespace

bool plan_q8_stream(const Planning& planning, PlannedLaunch& launch) {
  const Graph& graph = planning.graph;
  const size_t product = launch.nodes.front();
  if (!planning.on.q8_dot || !is_q8_product(graph, product) ||
      refused(launch, "streaming Q8_0 product", refuse_stream(graph, product))) {
    return false;
  }
  if (planning.on.gate_up_fusion && fuse_gate_up(planning, launch, product)) return true;
  const Tensor& result = graph.tensors[graph.nodes[product].result];
  const bool splits =
      planning.on.q8_split_k && result.rows() == 1 && result.ne[0] <= kMostRowsToSplit * planning.shires;
  launch.kernel = splits ? Kernel::mul_mat_q8_0_split_k : Kernel::mul_mat_q8_0_stream;
  if (planning.on.product_add_fusion) fuse_bias(planning, launch, product);
  return true;
}

}  // namespace etsim::runtime
