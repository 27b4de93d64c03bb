#include "runtime/vulkan/group.hpp"

#include <algorithm>
#include <string_view>

namespace etsim::runtime::vulkan {
namespace {

// Takes nodes from the front, one part of the pattern at a time. Each part returns whether its conditions
// hold.
class Matcher {
 public:
  Matcher(const Graph& graph, std::span<const size_t> nodes) : graph_(graph), nodes_(nodes) {
    group_.result = graph.nodes[nodes.back()].result;
  }

  std::optional<Group> match() {
    if (nodes_.size() == 1) return Group{.main = &take(), .result = group_.result, .inputs = {}};
    if (next_is("RMS_NORM") && !match_norm()) return std::nullopt;
    const bool holds = next_is("ROPE") ? match_rope() : !next_is("MUL_MAT") || match_product();
    if (!holds || taken_ != nodes_.size()) return std::nullopt;
    return group_;
  }

 private:
  const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }
  bool next_is(std::string_view op) const {
    return taken_ < nodes_.size() && graph_.nodes[nodes_[taken_]].op == op;
  }
  const Node& take() { return graph_.nodes[nodes_[taken_++]]; }

  bool group_ends_in(std::string_view op) const { return graph_.nodes[nodes_.back()].op == op; }

  // Of the nodes before the one last taken, the latest that writes any of these bytes.
  const Node* last_writer(TensorId source) const {
    for (size_t i = taken_ - 1; i-- > 0;) {
      const Node& node = graph_.nodes[nodes_[i]];
      if (graph_.overlap(node.result, source)) return &node;
    }
    return nullptr;
  }

  bool comes_from(const Node* producer, TensorId source) const {
    return last_writer(source) == producer && graph_.same_elements(source, producer->result);
  }

  // `in_step`: whoever writes an element of the result is the last to read that element of this source.
  bool comes_from_memory(TensorId source, bool in_step = false) {
    group_.inputs.push_back(source);
    const bool in_place = in_step && graph_.same_elements(source, group_.result);
    return last_writer(source) == nullptr && (in_place || !graph_.overlap(source, group_.result));
  }

  // Finds the operand of an ADD or MUL that is not the producer's result.
  bool takes_unrepeated(const Node& node, const Node* producer, TensorId& other) {
    const size_t fed = comes_from(producer, node.sources[0]) ? 0 : 1;
    other = node.sources[1 - fed];
    return comes_from(producer, node.sources[fed]) && tensor(node.result).ne == tensor(producer->result).ne;
  }

  bool takes_x(TensorId x, bool in_step) {
    return group_.norm != nullptr ? comes_from(group_.norm_mul, x) : comes_from_memory(x, in_step);
  }

  bool match_norm() {
    const bool in_step = group_ends_in("MUL") || group_ends_in("ROPE");
    group_.norm = &take();
    const TensorId x = group_.norm->sources[0];
    if (!comes_from_memory(x, in_step) || !next_is("MUL")) return false;
    group_.norm_mul = &take();
    return takes_unrepeated(*group_.norm_mul, group_.norm, group_.norm_weights) &&
           tensor(group_.norm_weights).ne[0] == tensor(x).ne[0] &&
           comes_from_memory(group_.norm_weights, in_step);
  }

  bool match_rope() {
    group_.main = &take();
    const std::vector<TensorId>& sources = group_.main->sources;
    if (!takes_x(sources[0], group_ends_in("ROPE")) ||
        !std::all_of(sources.begin() + 1, sources.end(),
                     [&](TensorId id) { return comes_from_memory(id); })) {
      return false;
    }
    if (!next_is("SET_ROWS")) return true;
    group_.set_rows = &take();
    const TensorId heads = group_.main->result;
    const TensorId rows = group_.set_rows->sources[0];
    const Shape& ne = tensor(heads).ne;
    return tensor(heads).is_contiguous() && tensor(rows).is_contiguous() &&
           graph_.storage(rows) == graph_.storage(heads) &&
           tensor(rows).ne == Shape{ne[0] * ne[1], ne[2], 1, 1} &&
           comes_from_memory(group_.set_rows->sources[1]);
  }

  bool match_product() {
    group_.main = &take();
    const TensorId x = group_.main->sources[1];
    if (!comes_from_memory(group_.main->sources[0]) || !takes_x(x, false)) return false;
    // Every item repeats the norm, which is cheap only beside a matrix-vector product.
    if (group_.norm != nullptr &&
        (tensor(x).rows() != 1 || !tensor(group_.norm->sources[0]).has_dense_rows() ||
         !tensor(group_.norm_weights).has_dense_rows())) {
      return false;
    }
    if (next_is("MUL_MAT")) return match_gate_and_up();
    if (!next_is("ADD")) return true;
    group_.add = &take();
    return takes_unrepeated(*group_.add, group_.main, group_.residual) &&
           comes_from_memory(group_.residual, true);
  }

  bool match_gate_and_up() {
    group_.up = &take();
    const Tensor& first = tensor(group_.main->sources[0]);
    const Tensor& second = tensor(group_.up->sources[0]);
    if (first.type != second.type || first.ne != second.ne || !comes_from_memory(group_.up->sources[0]) ||
        !graph_.same_elements(group_.main->sources[1], group_.up->sources[1]) || !next_is("GLU")) {
      return false;
    }
    group_.glu = &take();
    const std::vector<TensorId>& sources = group_.glu->sources;
    if (comes_from(group_.up, sources[0])) std::swap(group_.main, group_.up);
    return sources.size() == 2 && comes_from(group_.main, sources[0]) && comes_from(group_.up, sources[1]);
  }

  const Graph& graph_;
  std::span<const size_t> nodes_;
  size_t taken_ = 0;
  Group group_;
};

}  // namespace

std::optional<Group> find_group(const Graph& graph, std::span<const size_t> nodes) {
  return Matcher(graph, nodes).match();
}

}  // namespace etsim::runtime::vulkan
