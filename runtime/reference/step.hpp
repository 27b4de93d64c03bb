// Consecutive nodes, computed by each reference from the same bytes so that their results can be compared.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/reference/reference_path.hpp"
#include "runtime/reference/tolerance.hpp"
#include "runtime/reference/workspace.hpp"

namespace etsim::runtime {

class Step {
 public:
  struct Output {
    const Node* node;
    const Node* product;  // whose terms it sums, or null
    WrittenRows rows;
    std::vector<std::vector<std::byte>> by_path;

    // "element [3, 0, 0, 0] is 1, but the reference has 2 (...)"
    std::string describe(const Graph& graph, const Mismatch& mismatch) const;
    uint64_t offset_of(const Graph& graph, const Mismatch& mismatch) const;  // in the tensor's bytes
  };

  // `kept` are the nodes whose results to keep. The first path's results stay in the workspace.
  Step(const Graph& graph, std::span<const size_t> nodes, std::span<const size_t> kept,
       std::span<ReferencePath* const> paths, Workspace& workspace);

  const std::vector<Output>& outputs() const { return outputs_; }
  const Tolerance& own_tolerance() const { return own_tolerance_; }
  double seconds(size_t path) const { return seconds_[path]; }

  Comparison compare(const Output& output, std::span<const std::byte> expected,
                     std::span<const std::byte> actual, const Tolerance& tolerance) const;

 private:
  std::optional<Terms> terms_of(const Output& output) const;

  const Graph& graph_;
  Workspace& workspace_;
  Tolerance own_tolerance_ = kExact;
  std::vector<Output> outputs_;
  std::vector<double> seconds_;
};

std::string at_node(const Node& node, std::string_view problem);

}  // namespace etsim::runtime
