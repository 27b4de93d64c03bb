// What makes a graph legal. The kernels, on the chip and on the host, rely on all of it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels/arguments.hpp"
#include "runtime/graph.hpp"

namespace etsim::runtime {
namespace {

constexpr int64_t kMaxElements = std::numeric_limits<int32_t>::max();  // kernels count in 32 bits
constexpr uint64_t kMaxBytes = uint64_t{1} << 40;                      // the chip's address space
constexpr uint64_t kMaxElementStride = uint64_t{1} << 28;              // a gather's offsets have 32 bits

template <class... Values>
void require(bool condition, fmt::format_string<Values...> problem, Values&&... values) {
  if (!condition) throw std::invalid_argument(fmt::format(problem, std::forward<Values>(values)...));
}

void check_size(const Tensor& tensor) {
  int64_t elements = 1;
  for (size_t i = 0; i < tensor.ne.size(); ++i) {
    require(tensor.ne[i] >= 0, "its shape {} is negative", tensor.ne);
    const int64_t size = std::max<int64_t>(tensor.ne[i], 1);
    require(size <= kMaxElements / elements, "its shape {} has more than {} elements", tensor.ne,
            kMaxElements);
    require(tensor.nb[i] <= kMaxBytes / size, "its strides {} pass the end of the address space", tensor.nb);
    elements *= size;
  }
}

void check_tensor(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  check_size(tensor);
  const uint64_t alignment = kernels::block_bytes(tensor.type == Type::q8_0 ? Type::f16 : tensor.type);
  for (const uint64_t stride : tensor.nb) {
    require(stride % alignment == 0, "its strides {} are not multiples of {}", tensor.nb, alignment);
  }
  require(tensor.nb[0] < kMaxElementStride, "its elements are more than {} bytes apart",
          kMaxElementStride - 1);
  if (tensor.type == Type::q8_0) {
    require(tensor.ne[0] % kernels::kQ8Weights == 0 && tensor.has_dense_rows(),
            "a Q8_0 row must be whole blocks of {} weights, side by side", kernels::kQ8Weights);
  }
  if (!tensor.view_of) return require(tensor.offset == 0, "it has an offset but is not a view");

  require(*tensor.view_of < id, "it must be a view of an earlier tensor");
  require(tensor.offset <= kMaxBytes, "its offset {} passes the end of the address space", tensor.offset);
  const Storage storage = graph.storage(id);
  const Tensor& owner = graph.tensors[storage.owner];
  require(storage.end <= owner.bytes(), "it ends at byte {} of '{}', which has {}", storage.end, owner.name,
          owner.bytes());
  require(storage.begin % alignment == 0, "its offset {} is not a multiple of {}", storage.begin, alignment);
}

// True when each dimension steps over all of the faster ones.
bool elements_are_distinct(const Tensor& tensor) {
  std::array<size_t, kernels::kDimensions> order{0, 1, 2, 3};
  std::ranges::sort(order, {}, [&](size_t i) { return tensor.nb[i]; });
  uint64_t extent = kernels::block_bytes(tensor.type);
  for (const size_t i : order) {
    if (tensor.ne[i] == 1) continue;
    if (tensor.nb[i] < extent) return false;
    extent += (tensor.ne[i] - 1) * tensor.nb[i];
  }
  return true;
}

bool divides(int64_t part, int64_t whole) { return part == 0 ? whole == 0 : whole % part == 0; }

void require_type(const Tensor& tensor, std::initializer_list<Type> types) {
  std::vector<std::string_view> names;
  for (const Type type : types) names.push_back(type_name(type));
  require(std::ranges::count(types, tensor.type) != 0, "'{}' is {}, but must be {}", tensor.name,
          type_name(tensor.type), fmt::join(names, " or "));
}

void require_shape(const Tensor& tensor, const Shape& shape) {
  require(tensor.ne == shape, "'{}' has the shape {}, but must have {}", tensor.name, tensor.ne, shape);
}

void require_floats(const Tensor& tensor, const Shape& shape) {
  require_type(tensor, {Type::f32});
  require_shape(tensor, shape);
}

void require_dense_rows(const Tensor& tensor) {
  require(tensor.has_dense_rows(), "the elements of a row of '{}' must lie side by side", tensor.name);
}

// llama.cpp pads a mask with rows that belong to no token.
void require_mask(const Tensor& mask, const Shape& scores) {
  require_type(mask, {Type::f32, Type::f16});
  require(mask.ne[0] == scores[0] && mask.ne[1] >= scores[1] && divides(mask.ne[2], scores[2]) &&
              divides(mask.ne[3], scores[3]),
          "a mask of shape {} does not cover {}", mask.ne, scores);
}

struct Operands {
  const Graph& graph;
  const Node& node;

  bool has(size_t source) const { return source < node.sources.size(); }
  const Tensor& operator[](size_t source) const { return graph.tensors[node.sources[source]]; }
  const Tensor& result() const { return graph.tensors[node.result]; }

  template <class Parameters>
  const Parameters& parameters() const {
    require(std::holds_alternative<Parameters>(node.parameters), "it lacks its operation's parameters");
    return std::get<Parameters>(node.parameters);
  }
};

void check_element_map(const Operands& operands) {
  const Tensor& a = operands[0];
  const Tensor& b = operands[1];
  require_type(a, {Type::f32});
  require_type(b, {Type::f32});
  require(std::ranges::equal(b.ne, a.ne, divides), "the shape {} does not repeat to {}", b.ne, a.ne);
  require_floats(operands.result(), a.ne);
}

void check_norm(const Operands& operands) {
  const float eps = operands.parameters<NormParameters>().eps;
  require(std::isfinite(eps) && eps >= 0, "eps is {}, but must be finite and not negative", eps);
  require_type(operands[0], {Type::f32});
  require_floats(operands.result(), operands[0].ne);
}

void check_mul_mat(const Operands& operands) {
  const Tensor& weights = operands[0];
  const Tensor& x = operands[1];
  require_type(weights, {Type::q8_0, Type::f16, Type::f32});
  require_type(x, {Type::f32});
  require_dense_rows(weights);
  require_dense_rows(x);
  require(weights.ne[0] == x.ne[0] && divides(weights.ne[2], x.ne[2]) && divides(weights.ne[3], x.ne[3]),
          "the shapes {} and {} cannot be multiplied", weights.ne, x.ne);
  require_floats(operands.result(), {weights.ne[1], x.ne[1], x.ne[2], x.ne[3]});
}

void check_rope(const Operands& operands) {
  const auto& rope = operands.parameters<RopeParameters>();
  const Tensor& x = operands[0];
  require_type(x, {Type::f32});
  require_type(operands[1], {Type::i32});
  require_shape(operands[1], {x.ne[2], 1, 1, 1});
  require_floats(operands.result(), x.ne);
  require(rope.n_dims > 0 && rope.n_dims % 2 == 0 && rope.n_dims <= x.ne[0],
          "n_dims is {}, but must be even and from 2 to {}", rope.n_dims, x.ne[0]);
  require(std::isfinite(rope.freq_base) && rope.freq_base >= 1, "freq_base must be finite and at least 1");
  require(std::isfinite(rope.freq_scale) && std::isfinite(rope.attn_factor),
          "freq_scale and attn_factor must be finite");
  if (!operands.has(2)) return;
  require_type(operands[2], {Type::f32});
  require_dense_rows(operands[2]);
  require(operands[2].ne[0] >= rope.n_dims / 2, "it needs {} frequency factors", rope.n_dims / 2);
}

void check_soft_max(const Operands& operands) {
  require(std::isfinite(operands.parameters<SoftMaxParameters>().scale), "its scale must be finite");
  const Tensor& x = operands[0];
  require_type(x, {Type::f32});
  require_floats(operands.result(), x.ne);
  if (operands.has(1)) require_mask(operands[1], x.ne);
}

void check_glu(const Operands& operands) {
  operands.parameters<GluParameters>();
  require_type(operands[0], {Type::f32});
  Shape shape = operands[0].ne;
  if (operands.has(1)) {
    require_floats(operands[1], shape);
  } else {
    require(shape[0] % 2 == 0, "a row of {} elements cannot be halved", shape[0]);
    shape[0] /= 2;
  }
  require_floats(operands.result(), shape);
}

void check_unary(const Operands& operands) {
  operands.parameters<UnaryParameters>();
  require_type(operands[0], {Type::f32});
  require_floats(operands.result(), operands[0].ne);
}

void check_concat(const Operands& operands) {
  const int32_t dimension = operands.parameters<ConcatParameters>().dimension;
  require(dimension >= 0 && dimension < kernels::kDimensions, "dimension is {}, but must be from 0 to {}",
          dimension, kernels::kDimensions - 1);
  require_type(operands[0], {Type::f32});
  Shape shape = operands[0].ne;
  shape[dimension] = operands[1].ne[dimension];
  require_floats(operands[1], shape);
  shape[dimension] += operands[0].ne[dimension];
  require_floats(operands.result(), shape);
}

void check_flash_attention(const Operands& operands) {
  require(std::isfinite(operands.parameters<FlashAttentionParameters>().scale), "its scale must be finite");
  const Tensor& q = operands[0];
  const Tensor& k = operands[1];
  const Tensor& v = operands[2];
  require_type(q, {Type::f32});
  require_type(k, {Type::f16});
  require_type(v, {Type::f16});
  require(k.ne[0] == q.ne[0] && divides(k.ne[2], q.ne[2]) && k.ne[3] == q.ne[3],
          "keys of shape {} do not match queries of shape {}", k.ne, q.ne);
  require_shape(v, {v.ne[0], k.ne[1], k.ne[2], k.ne[3]});
  require(v.ne[0] <= kernels::kMaxAttentionValues, "a value has {} elements, but may have at most {}",
          v.ne[0], kernels::kMaxAttentionValues);
  require_floats(operands.result(), {v.ne[0], q.ne[2], q.ne[1], q.ne[3]});
  for (size_t i = 0; operands.has(i); ++i) require_dense_rows(operands[i]);
  require_dense_rows(operands.result());
  if (operands.has(3)) require_mask(operands[3], {k.ne[1], q.ne[1], q.ne[2], q.ne[3]});
}

void check_get_rows(const Operands& operands) {
  const Tensor& table = operands[0];
  const Tensor& indices = operands[1];
  require_type(table, {Type::f32, Type::f16, Type::q8_0});
  require_type(indices, {Type::i32});
  require_shape(indices, {indices.ne[0], table.ne[2], table.ne[3], 1});
  require_floats(operands.result(), {table.ne[0], indices.ne[0], table.ne[2], table.ne[3]});
}

void require_result_is_destination(const Operands& operands, size_t source) {
  require(!operands.has(source) ||
              operands.graph.same_elements(operands.node.sources[source], operands.node.result),
          "its result must be a view of all of its destination");
}

void check_set_rows(const Operands& operands) {
  const Tensor& rows = operands[0];
  const Tensor& indices = operands[1];
  const Tensor& table = operands.result();
  require(table.view_of.has_value(), "its result must be a view of the table");
  require_result_is_destination(operands, 2);
  require_type(table, {Type::f16, Type::f32});
  require_floats(rows, {table.ne[0], rows.ne[1], table.ne[2], table.ne[3]});
  require(rows.ne[1] <= table.ne[1], "{} rows do not fit a table of {}", rows.ne[1], table.ne[1]);
  require_type(indices, {Type::i64, Type::i32});
  require(indices.ne[0] == rows.ne[1] && divides(indices.ne[1], rows.ne[2]) &&
              divides(indices.ne[2], rows.ne[3]) && indices.ne[3] == 1,
          "indices of shape {} do not match rows of shape {}", indices.ne, rows.ne);
}

void check_copy(const Operands& operands) {
  const Tensor& x = operands[0];
  require_result_is_destination(operands, 1);
  require_type(x, {Type::f32, Type::f16, Type::i32});
  if (x.type == Type::i32) {
    require_type(operands.result(), {Type::i32});
  } else {
    require_type(operands.result(), {Type::f32, Type::f16});
  }
  require(x.elements() == operands.result().elements(), "it copies {} elements into {}", x.elements(),
          operands.result().elements());
}

struct Rule {
  std::string_view op;
  size_t fewest_sources;
  size_t most_sources;
  size_t in_place_sources;  // this many leading sources may be the result, element for element
  void (*check)(const Operands&);
};

constexpr std::array kRules{
    Rule{"ADD", 2, 2, 2, check_element_map},   Rule{"SUB", 2, 2, 2, check_element_map},
    Rule{"MUL", 2, 2, 2, check_element_map},   Rule{"RMS_NORM", 1, 1, 1, check_norm},
    Rule{"MUL_MAT", 2, 2, 0, check_mul_mat},   Rule{"ROPE", 2, 3, 1, check_rope},
    Rule{"SOFT_MAX", 1, 2, 1, check_soft_max}, Rule{"GLU", 1, 2, 2, check_glu},
    Rule{"GET_ROWS", 2, 2, 0, check_get_rows}, Rule{"SET_ROWS", 2, 3, 0, check_set_rows},
    Rule{"CONT", 1, 2, 1, check_copy},         Rule{"CPY", 1, 2, 1, check_copy},
    Rule{"NORM", 1, 1, 1, check_norm},         Rule{"UNARY", 1, 1, 1, check_unary},
    Rule{"CONCAT", 2, 2, 0, check_concat},     Rule{"FLASH_ATTN_EXT", 3, 4, 0, check_flash_attention},
};

void check_view_node(const Graph& graph, const Node& node) {
  require(node.sources.size() == 1, "it takes one source");
  require(graph.tensors[node.result].view_of &&
              graph.storage(node.result).owner == graph.storage(node.sources[0]).owner,
          "its result must be a view of its source");
}

void check_node(const Graph& graph, const Node& node) {
  const auto exists = [&](TensorId id) { return id < graph.tensors.size(); };
  require(exists(node.result) && std::ranges::all_of(node.sources, exists),
          "it names a tensor that does not exist");
  if (is_view_op(node.op)) return check_view_node(graph, node);

  const auto* rule = std::ranges::find(kRules, node.op, &Rule::op);
  if (rule == kRules.end() && graph.has_no_work(node)) return;
  require(rule != kRules.end(), "there is no kernel for this operation");
  require(node.sources.size() >= rule->fewest_sources && node.sources.size() <= rule->most_sources,
          "it has {} sources, but takes from {} to {}", node.sources.size(), rule->fewest_sources,
          rule->most_sources);
  rule->check({graph, node});
  if (graph.has_no_work(node)) return;

  require(elements_are_distinct(graph.tensors[node.result]), "elements of its result overlap each other");
  for (size_t i = 0; i < node.read_sources().size(); ++i) {
    const TensorId source = node.sources[i];
    require(graph.tensors[source].elements() != 0 || node.op == "CONCAT", "'{}' is empty",
            graph.tensors[source].name);
    const bool in_place = i < rule->in_place_sources && graph.same_elements(source, node.result);
    require(in_place || !graph.overlap(source, node.result),
            "its result would overwrite '{}' while it is read", graph.tensors[source].name);
  }
}

template <class Check>
void naming(const std::string& culprit, Check check) {
  try {
    check();
  } catch (const std::invalid_argument& problem) {
    throw std::invalid_argument(fmt::format("{}: {}", culprit, problem.what()));
  }
}

std::string title(const Node& node) { return fmt::format("node '{}' ({})", node.name, node.op); }

void check_order(const Graph& graph) {
  std::vector<bool> ready(graph.tensors.size());
  for (const TensorId input : graph.inputs()) ready[input] = true;
  for (const Node& node : graph.nodes) {
    if (is_view_op(node.op)) continue;
    for (const TensorId source : node.read_sources()) {
      require(ready[graph.storage(source).owner], "{}: it reads '{}' before any node has computed it",
              title(node), graph.tensors[source].name);
    }
    ready[graph.storage(node.result).owner] = true;
  }
}

}  // namespace

bool is_known_op(std::string_view op) {
  return is_view_op(op) || std::ranges::find(kRules, op, &Rule::op) != kRules.end();
}

void validate(const Graph& graph) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    naming(fmt::format("tensor '{}'", graph.tensors[id].name), [&] { check_tensor(graph, id); });
  }
  for (const Node& node : graph.nodes) naming(title(node), [&] { check_node(graph, node); });
  check_order(graph);
}

}  // namespace etsim::runtime
