// All that the runtime knows of an operation, as one row of a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/graph/dispatch.hpp"
#include "runtime/plan/plan.hpp"

namespace etsim::runtime {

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
  // Of types, shapes and parameters. Throws std::invalid_argument; the members below take a node that passed.
  void (*check)(const Operands&);
  kernels::Kernel (*generic_kernel)(const Operands&, const Optimisations&);
  NodeArguments (*arguments)(const PlacedOperands&);

  bool only_copies = false;
  double ggml_nmse_limit = 1e-7;  // in test-backend-ops
  // For users' kernels, as in `Tolerance`. It leaves room for an approximate function or for F16 operands.
  double element_limit = 0;

  // The source whose values say how much work there is, beside those that hold integers.
  std::optional<size_t> mask = std::nullopt;
  // The parameters that a kernel's cycles depend on. `--sample` tells launches apart by them.
  std::vector<uint64_t> (*variant)(const Node&) = nullptr;
  // Roughly the instructions that it takes, for showing progress; if null, a few for each element.
  double (*work)(const Operands&) = nullptr;
};

// Null for a view, and for an operation that has no kernel.
const Operation* find_operation(std::string_view name);

// Throws std::invalid_argument if there is none.
const Operation& operation_of(const Node& node);

double estimate_work(const Graph& graph, const Node& node);

}  // namespace etsim::runtime
