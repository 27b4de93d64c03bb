#include "runtime/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/host/operations.hpp"
#include "runtime/row_indices.hpp"
#include "runtime/tolerance.hpp"

namespace etsim::runtime {

Step::Step(const Graph& graph, std::span<const size_t> nodes, std::span<const size_t> kept,
           std::span<ReferencePath* const> paths, Workspace& workspace)
    : graph_(graph), workspace_(workspace), seconds_(paths.size()) {
  const AddressOf addresses = workspace.addresses();
  std::vector<std::pair<WrittenRows, std::vector<std::byte>>> before;
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    own_tolerance_ = looser(own_tolerance_, runtime::own_tolerance(graph, node, addresses));
    const WrittenRows rows = written_rows(graph, node, addresses);
    if (paths.size() > 1) before.emplace_back(rows, rows.pack(workspace.tensor(node.result)));
    if (std::ranges::count(kept, index) != 0)
      outputs_.push_back({&node, rows, {paths.size(), std::vector<std::byte>()}});
  }
  for (size_t path = paths.size(); path-- > 0;) {
    seconds_[path] = paths[path]->run(graph, nodes, addresses);
    for (Output& output : outputs_)
      output.by_path[path] = output.rows.pack(workspace.tensor(output.rows.tensor));
    if (path == 0) break;
    for (const auto& [rows, bytes] : before) rows.unpack(bytes, workspace.tensor(rows.tensor));
  }
}

Comparison Step::compare(const Output& output, std::span<const std::byte> expected,
                         std::span<const std::byte> actual, Tolerance tolerance) const {
  const Type type = graph_.tensors[output.rows.tensor].type;
  Comparison comparison = runtime::compare(type, expected, actual, tolerance);
  if (!comparison.mismatch || output.node->op != "MUL_MAT") return comparison;

  // With few outputs, the terms may all but cancel. Finding out takes a second pass over the weights.
  tolerance.least_energy = kernels::host::energy_of_terms(
      std::get<kernels::MulMatArguments>(node_arguments(graph_, *output.node, workspace_.addresses())));
  return runtime::compare(type, expected, actual, tolerance);
}

std::string Step::Output::describe(const Graph& graph, const Mismatch& mismatch) const {
  const size_t length = graph.tensors[rows.tensor].ne[0];
  const kernels::host::RowIndex row = rows.rows[mismatch.element / length];
  return fmt::format("element [{}, {}, {}, {}] {}", mismatch.element % length, row.i1, row.i2, row.i3,
                     mismatch.problem);
}

std::string at_node(const Node& node, std::string_view problem) {
  return fmt::format("node '{}' ({}): {}", node.name, node.op, problem);
}

}  // namespace etsim::runtime
