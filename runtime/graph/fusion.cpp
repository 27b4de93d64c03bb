#include "runtime/graph/fusion.hpp"

#include <fmt/format.h>

#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

constexpr int64_t kFloatsPerLine = soc::kLineBytes / sizeof(float);

std::string overlap_of(const Graph& graph, TensorId a, TensorId b) {
  return fmt::format("'{}' overlaps '{}'", graph.tensors[a].name, graph.tensors[b].name);
}

// Without the barrier between two launches, a row may overwrite only what the same hart has read.
bool overlap_out_of_step(const Graph& graph, TensorId a, TensorId b) {
  return graph.overlap(a, b) && !graph.same_elements(a, b);
}

bool rows_are_whole_lines(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  return tensor.ne[0] % kFloatsPerLine == 0 && graph.storage(id).begin % soc::kLineBytes == 0;
}

}  // namespace

Refusal refuse_overlap(const Graph& graph, TensorId id, const std::vector<TensorId>& others) {
  for (const TensorId other : others) {
    if (graph.overlap(id, other)) return overlap_of(graph, id, other);
  }
  return std::nullopt;
}

TensorId norm_weights(const Graph& graph, size_t norm, size_t mul) {
  const std::vector<TensorId>& factors = graph.nodes[mul].sources;
  return graph.same_elements(factors[0], graph.nodes[norm].result) ? factors[1] : factors[0];
}

Refusal refuse_to_skip(const Readers& readers, size_t producer, size_t last_fused) {
  const Graph& graph = readers.graph();
  const size_t reader = readers.last_of(producer);
  if (reader <= last_fused) return std::nullopt;
  const std::string& name = graph.tensors[graph.nodes[producer].result].name;
  if (reader == Readers::kAfterGraph) return fmt::format("'{}' is an output of the graph", name);
  return fmt::format("'{}' is also read by '{}'", name, graph.nodes[reader].name);
}

Refusal refuse_norm_mul(const Readers& readers, size_t norm, size_t mul) {
  const Graph& graph = readers.graph();
  const TensorId x = graph.nodes[norm].sources[0];
  const TensorId normalised = graph.nodes[norm].result;
  const TensorId weights = norm_weights(graph, norm, mul);
  const TensorId result = graph.nodes[mul].result;
  const std::vector<TensorId>& factors = graph.nodes[mul].sources;
  if ((!graph.same_elements(factors[0], normalised) && !graph.same_elements(factors[1], normalised)) ||
      graph.tensors[result].ne != graph.tensors[x].ne) {
    return "the MUL takes the norm in another shape";
  }
  if (graph.tensors[weights].ne[0] != graph.tensors[x].ne[0]) return "the weights are shorter than a row";
  if (graph.overlap(weights, normalised)) return overlap_of(graph, weights, normalised);
  if (overlap_out_of_step(graph, result, x)) return overlap_of(graph, result, x);
  return refuse_to_skip(readers, norm, mul);
}

Refusal refuse_add_norm_mul(const Graph& graph, size_t add, size_t norm, size_t mul) {
  const TensorId sum = graph.nodes[add].result;
  const TensorId weights = norm_weights(graph, norm, mul);
  const TensorId result = graph.nodes[mul].result;
  if (!graph.same_elements(sum, graph.nodes[norm].sources[0]))
    return "the norm takes the sum in another shape";
  if (!graph.tensors[sum].is_contiguous()) return "the sum is not contiguous";
  // The kernel reads the sum back, which it can do only from lines that are its own.
  if (!rows_are_whole_lines(graph, sum)) return "the sum's rows are not whole cache lines";
  if (graph.overlap(weights, sum)) return overlap_of(graph, weights, sum);
  for (const TensorId term : graph.nodes[add].sources) {
    if (graph.tensors[term].ne != graph.tensors[sum].ne) return "the ADD repeats an operand";
    // One hart would gather it more slowly than a launch of its own adds it on many.
    if (!graph.tensors[term].has_dense_rows()) return "a term's rows are strided";
    if (overlap_out_of_step(graph, result, term)) return overlap_of(graph, result, term);
  }
  return std::nullopt;
}

Refusal refuse_rope_set_rows(const Readers& readers, size_t rope, size_t set_rows) {
  const Graph& graph = readers.graph();
  const TensorId rotated = graph.nodes[rope].result;
  const TensorId rows = graph.nodes[set_rows].sources[0];
  const TensorId indices = graph.nodes[set_rows].sources[1];
  const TensorId table = graph.nodes[set_rows].result;
  const Shape& heads = graph.tensors[rotated].ne;
  if (graph.tensors[table].type != Type::f16) return "the cache is not F16";
  if (!graph.tensors[rotated].is_contiguous() || !graph.tensors[rows].is_contiguous()) {
    return "the rotated heads are not contiguous";
  }
  if (graph.storage(rows) != graph.storage(rotated) ||
      graph.tensors[rows].ne != Shape{heads[0] * heads[1], heads[2], 1, 1}) {
    return "the view is not one row of all heads for each token";
  }
  if (graph.overlap(indices, rotated)) return overlap_of(graph, indices, rotated);
  if (Refusal refusal = refuse_overlap(graph, table, graph.nodes[rope].sources)) return refusal;
  return refuse_to_skip(readers, rope, set_rows);
}

Refusal refuse_norm_rope(const Readers& readers, size_t norm, size_t mul, size_t rope) {
  const Graph& graph = readers.graph();
  const TensorId x = graph.nodes[norm].sources[0];
  const TensorId weights = norm_weights(graph, norm, mul);
  const TensorId rotated = graph.nodes[rope].result;
  const std::span<const TensorId> sources = graph.nodes[rope].sources;
  if (!graph.same_elements(sources[0], graph.nodes[mul].result))
    return "the ROPE takes the heads in another shape";
  if (overlap_out_of_step(graph, rotated, x)) return overlap_of(graph, rotated, x);
  if (graph.overlap(rotated, weights)) return overlap_of(graph, rotated, weights);
  for (const TensorId source : sources.subspan(1)) {
    if (Refusal refusal = refuse_overlap(graph, source, {graph.nodes[norm].result, graph.nodes[mul].result}))
      return refusal;
  }
  return refuse_to_skip(readers, mul, rope);
}

Refusal refuse_norm_rope_set_rows(const Readers& readers, size_t norm, size_t mul, size_t rope,
                                  size_t set_rows) {
  const Graph& graph = readers.graph();
  const TensorId table = graph.nodes[set_rows].result;
  if (Refusal refusal =
          refuse_overlap(graph, table, {graph.nodes[norm].sources[0], norm_weights(graph, norm, mul)}))
    return refusal;
  // Indices within the two unwritten results would make SET_ROWS a reader of those, which is refused already.
  return refuse_rope_set_rows(readers, rope, set_rows);
}

Refusal refuse_two_harts(const Graph& graph, size_t norm, size_t mul) {
  const Tensor& x = graph.tensors[graph.nodes[norm].sources[0]];
  if (x.rows() != 1) return "there is more than one row";
  if (x.ne[0] < 2 * kFloatsPerLine) return "the row is shorter than two cache lines";
  if (!x.is_contiguous() || !graph.tensors[graph.nodes[mul].result].is_contiguous()) {
    return "the row is not contiguous";
  }
  return std::nullopt;
}

}  // namespace etsim::runtime
