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
#include <variant>
#include <vector>

#include "kernels/tensor.hpp"

namespace etsim::runtime {

using kernels::Type;
using TensorId = size_t;  // an index into Graph::tensors
using Shape = std::array<int64_t, kernels::kDimensions>;
using Strides = std::array<uint64_t, kernels::kDimensions>;

// "F32", "F16", "Q8_0", "I32", "I64".
std::string_view type_name(Type type);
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

struct NormParameters {
  float eps = 1e-5F;
};

enum class RopeMode : uint8_t { normal = 0, neox = 2 };

struct RopeParameters {
  int32_t n_dims = 0;  // the leading elements of each row that are rotated
  RopeMode mode = RopeMode::normal;
  float freq_base = 10000;
  float freq_scale = 1;
  float attn_factor = 1;
  // Without YaRN these change no result, but users' kernels get them.
  int32_t n_ctx_orig = 0;
  float beta_fast = 32;
  float beta_slow = 1;
};

struct SoftMaxParameters {
  float scale = 1;
};

enum class Activation : uint8_t { silu, gelu };  // GELU is the tanh approximation

// SwiGLU or GeGLU. With one source, its rows hold the gate and then the value, or the reverse if `swapped`.
struct GluParameters {
  bool swapped = false;
  Activation activation = Activation::silu;
};

struct UnaryParameters {
  Activation activation = Activation::gelu;
};

struct ConcatParameters {
  int32_t dimension = 0;
};

struct FlashAttentionParameters {
  float scale = 1;
};

using OpParameters = std::variant<std::monostate, NormParameters, RopeParameters, SoftMaxParameters,
                                  GluParameters, UnaryParameters, ConcatParameters, FlashAttentionParameters>;

// op                                  sources                                  parameters
// VIEW, RESHAPE, PERMUTE, TRANSPOSE   x; the result is a view of its storage
// ADD, SUB, MUL                       a, b (repeated to a's shape)
// RMS_NORM, NORM                      x                                        NormParameters
// MUL_MAT                             weights (Q8_0, F16 or F32), x
// ROPE                                x, I32 positions, [frequency factors]    RopeParameters
// SOFT_MAX                            x, [F32 or F16 mask]                     SoftMaxParameters
// GLU                                 gate, [value]                            GluParameters
// UNARY                               x                                        UnaryParameters
// CONCAT                              a, b                                     ConcatParameters
// FLASH_ATTN_EXT                      q, F16 k, F16 v, [F16 or F32 mask]       FlashAttentionParameters
// GET_ROWS                            table, I32 indices
// SET_ROWS                            rows, I64 or I32 indices, [table]; the result is a view of the table
// CONT, CPY                           x, [destination]; the result is what is written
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
