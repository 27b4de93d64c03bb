// Attention as llama.cpp issues it without flash attention: MUL_MAT(k, q), SOFT_MAX, MUL_MAT(v, p), CONT.
#include "kernels/attention.hpp"

#include <fmt/format.h>

#include <utility>

#include "runtime/plan/rules.hpp"

namespace etsim::runtime {
namespace {

// A shire takes one query at a time. With more, products that reuse k and v are faster.
constexpr int64_t kMostQueries = 8;  // for each shire

constexpr uint64_t kPairBytes = 2 * sizeof(float);  // the kernel stores two elements at once

struct Chain {
  const Graph& graph;
  size_t scores;  // nodes
  size_t soft_max;
  size_t mix;

  TensorId k() const { return graph.nodes[scores].sources[0]; }
  TensorId q() const { return graph.nodes[scores].sources[1]; }
  TensorId v() const { return graph.nodes[mix].sources[0]; }
  TensorId result_of(size_t node) const { return graph.nodes[node].result; }
  const Tensor& operator[](TensorId id) const { return graph.tensors[id]; }

  std::optional<TensorId> mask() const {
    const std::vector<TensorId>& sources = graph.nodes[soft_max].sources;
    return sources.size() > 1 ? std::optional(sources[1]) : std::nullopt;
  }

  Refusal refuse_overlap(TensorId a, std::optional<TensorId> b) const {
    if (!b || !graph.overlap(a, *b)) return std::nullopt;
    return fmt::format("'{}' overlaps '{}'", (*this)[a].name, (*this)[*b].name);
  }
};

// [size, tokens, heads, sequences] becomes [size, heads, tokens, sequences].
Tensor by_token(Tensor tensor) {
  std::swap(tensor.ne[1], tensor.ne[2]);
  std::swap(tensor.nb[1], tensor.nb[2]);
  return tensor;
}

bool same_layout(const Tensor& a, const Tensor& b) {
  for (size_t i = 0; i < a.ne.size(); ++i) {
    if (a.ne[i] != b.ne[i] || (a.ne[i] != 1 && a.nb[i] != b.nb[i])) return false;
  }
  return true;
}

Refusal refuse_operands(const Chain& chain, int64_t shires) {
  const Graph& graph = chain.graph;
  const Tensor& k = chain[chain.k()];
  const Tensor& q = chain[chain.q()];
  const Tensor& v = chain[chain.v()];
  if (!graph.same_elements(graph.nodes[chain.soft_max].sources[0], chain.result_of(chain.scores)) ||
      !graph.same_elements(graph.nodes[chain.mix].sources[1], chain.result_of(chain.soft_max))) {
    return "the scores change their shape on the way";
  }
  if (k.type != Type::f16 || v.type != Type::f16) return "the cache is not F16";
  if (q.rows() > kMostQueries * shires)
    return fmt::format("there are more than {} queries", kMostQueries * shires);
  if (k.ne[1] > kernels::kMostShirePositions) {
    return fmt::format("there are more than {} positions", kernels::kMostShirePositions);
  }
  if (k.ne[2] != v.ne[2] || k.ne[3] != q.ne[3] || v.ne[3] != q.ne[3])
    return "keys and values are shared differently";
  if (v.ne[1] % 2 != 0) return "a value has an odd number of elements";
  // Unfused, a later node would read what an earlier one has written.
  if (Refusal refusal = chain.refuse_overlap(chain.result_of(chain.scores), chain.mask())) return refusal;
  if (Refusal refusal = chain.refuse_overlap(chain.result_of(chain.scores), chain.v())) return refusal;
  return chain.refuse_overlap(chain.result_of(chain.soft_max), chain.v());
}

// The rows of the last node's result, by token. A CONT may give them any shape.
Tensor result_rows(const Chain& chain, size_t last) {
  Tensor rows = by_token(chain[chain.result_of(chain.mix)]);
  if (last != chain.mix) rows.nb = contiguous_strides(Type::f32, rows.ne);
  return rows;
}

// Whether the launch may end with this node.
Refusal refuse_ending(const Readers& readers, const Chain& chain, size_t last) {
  const Graph& graph = chain.graph;
  const TensorId result = chain.result_of(last);
  const Tensor rows = result_rows(chain, last);
  const bool aligned = last == chain.mix ? rows_start_on(graph, result, kPairBytes)
                                         : graph.storage(result).begin % kPairBytes == 0;
  if (!rows.has_dense_rows() || !aligned)
    return "the result's rows are not dense and on multiples of 8 bytes";
  for (const std::optional<TensorId> operand :
       {std::optional(chain.k()), std::optional(chain.v()), chain.mask()}) {
    if (Refusal refusal = chain.refuse_overlap(result, operand)) return refusal;
  }
  // A shire has read its query before it writes, but the other shires may not have read theirs.
  if (graph.storage(result) != graph.storage(chain.q()) || !same_layout(rows, by_token(chain[chain.q()]))) {
    if (Refusal refusal = chain.refuse_overlap(result, chain.q())) return refusal;
  }
  for (const size_t skipped : {chain.scores, chain.soft_max, chain.mix}) {
    if (skipped == last) continue;
    if (Refusal refusal = refuse_to_skip(readers, skipped, last)) return refusal;
  }
  return std::nullopt;
}

Refusal refuse_cont(const Readers& readers, const Chain& chain, size_t cont) {
  const Graph& graph = chain.graph;
  const TensorId mixed = chain.result_of(chain.mix);
  const TensorId source = graph.nodes[cont].sources[0];
  if (chain[source].type != Type::f32 || graph.storage(source) != graph.storage(mixed) ||
      !same_layout(chain[source], by_token(chain[mixed]))) {
    return "the CONT does not put each token's heads side by side";
  }
  const Tensor& result = chain[chain.result_of(cont)];
  if (result.type != Type::f32 || !result.is_contiguous()) return "the CONT's result is not contiguous F32";
  return refuse_ending(readers, chain, cont);
}

kernels::AttentionArguments arguments(const Chain& chain, size_t last, const AddressOf& address_of) {
  const Graph& graph = chain.graph;
  const auto soft_max = arguments_of<kernels::SoftMaxArguments>(graph, chain.soft_max, address_of);
  return {describe(graph, chain.q(), address_of),
          describe(graph, chain.k(), address_of),
          describe(graph, chain.v(), address_of),
          soft_max.mask,
          describe(result_rows(chain, last), address_of(chain.result_of(last))),
          soft_max.scale,
          soft_max.mask.present()};
}

}  // namespace

bool fuse_attention(const Planning& planning, PlannedLaunch& launch) {
  constexpr std::string_view kWhat = "attention fusion";
  const size_t scores = launch.nodes.front();
  if (!planning.on.attention_fusion || planning.graph.nodes[scores].op != "MUL_MAT") return false;
  const std::optional<size_t> soft_max = planning.consumer(scores, "SOFT_MAX");
  const std::optional<size_t> mix = soft_max ? planning.consumer(*soft_max, "MUL_MAT") : std::nullopt;
  if (!mix) return false;
  const Chain chain{planning.graph, scores, *soft_max, *mix};
  if (refused(launch, kWhat, refuse_operands(chain, planning.shires))) return false;

  std::vector nodes{scores, *soft_max, *mix};
  const std::optional<size_t> cont = planning.consumer(*mix, "CONT");
  if (cont && !refused(launch, "attention+CONT fusion", refuse_cont(planning.readers, chain, *cont))) {
    nodes.push_back(*cont);
  } else if (refused(launch, kWhat, refuse_ending(planning.readers, chain, *mix))) {
    return false;
  }
  assign(launch, kernels::Kernel::attention, nodes,
         [chain, last = nodes.back()](const AddressOf& address_of) {
           return arguments(chain, last, address_of);
         });
  return true;
}

}  // namespace etsim::runtime
