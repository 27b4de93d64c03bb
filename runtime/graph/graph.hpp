// Tensors and the nodes that compute them, unfused, as ggml hands them to a back end.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/tensor.hpp"

namespace etsim::runtime {

using kernels::Type;
using TensorId = size_t;  // an index into Graph::tensors
using Shape = std::array<int64_t, kernels::kDimensions>;
using Strides = std::array<uint64_t, kernels::kDimensions>;

inline constexpr size_t kMaxTensors = 100'000;

inline std::string_view type_name(Type type) { return kernels::format_of(type).name; }
std::vector<Type> all_types();
std::vector<Type> weight_types();  // all but the integers
std::optional<Type> find_type(std::string_view name);

Strides contiguous_strides(Type type, const Shape& ne);

struct Tensor {
  std::string name;
  Type type = Type::f32;
  Shape ne{1, 1, 1, 1};
  Strides nb{};
  // A view lies `offset` bytes into an earlier tensor, which may be a view too. A node whose result is a
  // view of its source works in place.
  std::optional<TensorId> view_of = std::nullopt;
  uint64_t offset = 0;
  bool is_output = false;  // read after the graph has run, so no fusion may leave it unwritten

  int64_t rows() const { return ne[1] * ne[2] * ne[3]; }
  int64_t elements() const { return ne[0] * rows(); }
  uint64_t bytes() const;  // from its first byte to its last, gaps included
  bool is_contiguous() const;
  bool has_dense_rows() const { return nb[0] == kernels::block_bytes(type); }
};

// ggml's `op_params`. The operation's row says what each word is.
using OpParameters = std::array<int32_t, 16>;

// docs/traces.md lists the operations, with their sources.
struct Node {
  std::string name;
  std::string op;
  std::vector<TensorId> sources;
  TensorId result = 0;
  OpParameters parameters = {};

  // The sources that it reads: all but the destination that SET_ROWS and CPY may list.
  std::span<const TensorId> read_sources() const;
};

// Where a tensor's bytes lie within the tensor that owns them.
struct Storage {
  TensorId owner = 0;
  uint64_t begin = 0;
  uint64_t end = 0;

  bool overlaps(const Storage& other) const {
    return owner == other.owner && std::max(begin, other.begin) < std::min(end, other.end);
  }
  bool operator==(const Storage&) const = default;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  // in the order in which they run

  Storage storage(TensorId id) const;
  bool overlap(TensorId a, TensorId b) const { return storage(a).overlaps(storage(b)); }
  bool same_elements(TensorId a, TensorId b) const;  // the same type and shape, at the same addresses

  // True for views, and for nodes that write no element.
  bool has_no_work(const Node& node) const;

  // The tensors that own their bytes and are no node's result: weights, caches, activations fed in.
  std::vector<TensorId> inputs() const;
};

bool is_view_op(std::string_view op);
bool is_known_op(std::string_view op);  // a view, or an operation that has a kernel

// Throws std::invalid_argument, naming the tensor or the node, unless the kernels can run the graph.
// Everything else in the runtime takes a graph that has passed.
void validate(const Graph& graph);

}  // namespace etsim::runtime
