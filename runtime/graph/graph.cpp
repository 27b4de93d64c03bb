#include "runtime/graph/graph.hpp"

#include <algorithm>
#include <utility>

namespace etsim::runtime {
namespace {

// The stride of a dimension with one element is never used.
bool same_strides(const Shape& ne, const Strides& a, const Strides& b) {
  for (size_t i = 0; i < ne.size(); ++i) {
    if (ne[i] != 1 && a[i] != b[i]) return false;
  }
  return true;
}

}  // namespace

std::vector<Type> all_types() {
  std::vector<Type> types;
  for (const kernels::Format& format : kernels::kFormats) types.push_back(static_cast<Type>(format.number));
  return types;
}

std::vector<Type> weight_types() {
  std::vector<Type> types = all_types();
  std::erase_if(types, [](Type type) { return type == Type::i32 || type == Type::i64; });
  return types;
}

std::optional<Type> find_type(std::string_view name) {
  const auto* format = std::ranges::find(kernels::kFormats, name, &kernels::Format::name);
  return format != std::end(kernels::kFormats) ? std::optional(static_cast<Type>(format->number))
                                               : std::nullopt;
}

Strides contiguous_strides(Type type, const Shape& ne) {
  Strides nb{kernels::block_bytes(type)};
  nb[1] = nb[0] * (ne[0] / kernels::block_elements(type));
  nb[2] = nb[1] * ne[1];
  nb[3] = nb[2] * ne[2];
  return nb;
}

uint64_t Tensor::bytes() const {
  if (std::ranges::count(ne, 0) != 0) return 0;
  uint64_t last = (ne[0] / kernels::block_elements(type) - 1) * nb[0];
  for (size_t i = 1; i < ne.size(); ++i) last += (ne[i] - 1) * nb[i];
  return last + kernels::block_bytes(type);
}

bool Tensor::is_contiguous() const { return same_strides(ne, nb, contiguous_strides(type, ne)); }

std::span<const TensorId> Node::read_sources() const {
  const size_t read = op == "SET_ROWS" ? 2 : op == "CPY" || op == "CONT" ? 1 : sources.size();
  return std::span(sources).first(std::min(read, sources.size()));
}

Storage Graph::storage(TensorId id) const {
  TensorId owner = id;
  uint64_t begin = 0;
  for (; tensors[owner].view_of; owner = *tensors[owner].view_of) begin += tensors[owner].offset;
  return {owner, begin, begin + tensors[id].bytes()};
}

bool Graph::same_elements(TensorId a, TensorId b) const {
  const Tensor& first = tensors[a];
  const Tensor& second = tensors[b];
  return storage(a) == storage(b) && first.type == second.type && first.ne == second.ne &&
         same_strides(first.ne, first.nb, second.nb);
}

bool Graph::has_no_work(const Node& node) const {
  return is_view_op(node.op) ||
         tensors[node.op == "SET_ROWS" ? node.sources[0] : node.result].elements() == 0;
}

std::vector<TensorId> Graph::inputs() const {
  std::vector<bool> computed(tensors.size());
  for (const Node& node : nodes) computed[node.result] = true;
  std::vector<TensorId> found;
  for (TensorId id = 0; id < tensors.size(); ++id) {
    if (!tensors[id].view_of && !computed[id]) found.push_back(id);
  }
  return found;
}

bool is_view_op(std::string_view op) {
  return op == "VIEW" || op == "RESHAPE" || op == "PERMUTE" || op == "TRANSPOSE";
}

}  // namespace etsim::runtime
