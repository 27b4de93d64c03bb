// All that etsim knows of an operation, as one row of a table. The rows are in operations/.
#pragma once

#include <bit>
#include <limits>

#include "kernels/catalogue.hpp"
#include "runtime/graph/dispatch.hpp"
#include "runtime/graph/optimisations.hpp"

namespace etsim::runtime {

// One word of ggml's `op_params`.
struct Parameter {
  enum class Kind : uint8_t { real, integer, boolean, choice, unsupported };
  static constexpr double kRowLength = -1;  // as `absent`

  std::string_view key;  // in a trace; for one that is unsupported, what a word other than 0 asks for
  size_t word;
  Kind kind = Kind::real;
  double absent = 0;  // when a trace does not say
  double least = std::numeric_limits<float>::lowest();
  double most = std::numeric_limits<float>::max();
  std::vector<std::pair<std::string_view, int32_t>> choices = {};

  bool allows(double value) const { return value >= least && value <= most; }
  double value(const OpParameters& words) const {
    return kind == Kind::real ? double{std::bit_cast<float>(words[word])} : words[word];
  }
  void set(OpParameters& words, double value) const {
    words[word] =
        kind == Kind::real ? std::bit_cast<int32_t>(static_cast<float>(value)) : static_cast<int32_t>(value);
  }
};

// A node's tensors.
struct Operands {
  const Graph& graph;
  const Node& node;

  bool has(size_t source) const { return source < node.sources.size(); }
  const Tensor& operator[](size_t source) const { return graph.tensors[node.sources[source]]; }
  const Tensor& result() const { return graph.tensors[node.result]; }
};

// The same as a kernel sees them. A source that the node lacks is absent.
struct PlacedOperands {
  const Node& node;
  std::function<kernels::Tensor(TensorId)> describe;

  kernels::Tensor operator[](size_t source) const {
    return source < node.sources.size() ? describe(node.sources[source]) : kernels::Tensor{};
  }
  kernels::Tensor result() const { return describe(node.result); }
};

struct Operation {
  struct Sources {
    size_t fewest;
    size_t most;
    size_t in_place = 0;  // this many leading ones may be the result, element for element
    bool may_be_empty = false;
  };

  std::string_view name;
  int32_t ggml_number;  // as of ggml 0.21
  Sources sources;
  std::vector<Parameter> parameters = {};  // `--sample` tells launches apart by all but the real ones
  // Of types and shapes. Throws std::invalid_argument; the members below take a node that passed.
  void (*check)(const Operands&);
  kernels::Kernel (*generic_kernel)(const Operands&, const Optimisations&, int64_t shires);
  NodeArguments (*arguments)(const PlacedOperands&);

  bool only_copies = false;       // or lists indices: it never rounds, but for narrowing
  double ggml_nmse_limit = 1e-7;  // in test-backend-ops
  // For users' kernels, as in `Tolerance`. It leaves room for an approximate function or for F16 operands.
  double element_limit = 0;

  // The source whose values say how much work there is, beside those that hold integers.
  std::optional<size_t> mask = std::nullopt;
  // Roughly the instructions that it takes, for showing progress; if null, a few for each element.
  double (*work)(const Operands&) = nullptr;
  // The result's shape when a trace gives none; if null, the first source's. It may not read the result.
  Shape (*implied_shape)(const Operands&) = nullptr;
};

std::vector<Operation> element_operations();
std::vector<Operation> row_operations();
std::vector<Operation> product_operations();
std::vector<Operation> copy_operations();
std::vector<Operation> recurrent_operations();

// Null for a view, and for an operation that has no kernel.
const Operation* find_operation(std::string_view name);

// Throws std::invalid_argument if there is none.
const Operation& operation_of(const Node& node);

// What a node's indices choose among: the rows of a table, or the experts.
struct Choices {
  TensorId indices;
  TensorId table;
  int64_t count;
  std::string_view unit;
};
std::optional<Choices> choices_of(const Graph& graph, const Node& node);

// By its key, which the node's operation must have.
template <class Number = float>
Number parameter(const Node& node, std::string_view key) {
  const std::vector<Parameter>& all = operation_of(node).parameters;
  return static_cast<Number>(
      all.at(std::ranges::find(all, key, &Parameter::key) - all.begin()).value(node.parameters));
}

NodeArguments node_arguments(const Graph& graph, const Node& node, const AddressOf& address_of);

template <class Arguments>
Arguments arguments_of(const Graph& graph, size_t node, const AddressOf& address_of) {
  return std::get<Arguments>(node_arguments(graph, graph.nodes[node], address_of));
}

inline constexpr double kWorkPerElement = 4;
double estimate_work(const Graph& graph, const Node& node);

}  // namespace etsim::runtime
