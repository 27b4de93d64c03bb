#include "runtime/reference/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/host/operations.hpp"
#include "runtime/reference/row_indices.hpp"

namespace etsim::runtime {
namespace {

// The node itself, or the product among `nodes` that it adds a bias or a residual to.
const Node* product_behind(const Graph& graph, std::span<const size_t> nodes, const Node& node) {
  if (node.op == "MUL_MAT") return &node;
  for (const size_t index : nodes) {
    const Node& product = graph.nodes[index];
    if (node.op == "ADD" && product.op == "MUL_MAT" &&
        std::ranges::count(node.sources, product.result) != 0 &&
        graph.tensors[product.result].ne == graph.tensors[node.result].ne) {
      return &product;
    }
  }
  return nullptr;
}

template <class Arguments>
Terms terms_in(const Graph& graph, const Node& node, const AddressOf& addresses) {
  const auto sums = std::get<Arguments>(node_arguments(graph, node, addresses));
  return {[sums] { return kernels::host::energy_of_terms(sums); },
          [sums](size_t element) { return std::sqrt(kernels::host::energy_of_terms(sums, element)); }};
}

}  // namespace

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
      outputs_.push_back(
          {&node, product_behind(graph, nodes, node), rows, {paths.size(), std::vector<std::byte>()}});
  }
  for (size_t path = paths.size(); path-- > 0;) {
    seconds_[path] = paths[path]->run(graph, nodes, addresses);
    for (Output& output : outputs_)
      output.by_path[path] = output.rows.pack(workspace.tensor(output.rows.tensor));
    if (path == 0) break;
    for (const auto& [rows, bytes] : before) rows.unpack(bytes, workspace.tensor(rows.tensor));
  }
}

std::optional<Terms> Step::terms_of(const Output& output) const {
  if (output.node->op == "FLASH_ATTN_EXT") {
    const auto attention = std::get<kernels::FlashAttentionArguments>(
        node_arguments(graph_, *output.node, workspace_.addresses()));
    return Terms{[] { return 0.0; },
                 [attention](size_t element) {
                   return std::sqrt(kernels::host::energy_of_terms(attention, element));
                 }};
  }
  const AddressOf addresses = workspace_.addresses();
  if (output.node->op == "MUL_MAT_ID")
    return terms_in<kernels::MulMatIdArguments>(graph_, *output.node, addresses);
  if (output.node->op == "SUM_ROWS")
    return terms_in<kernels::SumRowsArguments>(graph_, *output.node, addresses);
  if (output.product == nullptr) return std::nullopt;
  return terms_in<kernels::MulMatArguments>(graph_, *output.product, addresses);
}

Comparison Step::compare(const Output& output, std::span<const std::byte> expected,
                         std::span<const std::byte> actual, const Tolerance& tolerance) const {
  const Tensor& result = graph_.tensors[output.rows.tensor];
  return runtime::compare(result.type, expected, actual, tolerance, result.ne[0], terms_of(output));
}

std::string Step::Output::describe(const Graph& graph, const Mismatch& mismatch) const {
  const size_t length = graph.tensors[rows.tensor].ne[0];
  const kernels::host::RowIndex row = rows.rows[mismatch.element / length];
  return fmt::format("element [{}, {}, {}, {}] {}", mismatch.element % length, row.i1, row.i2, row.i3,
                     mismatch.problem);
}

uint64_t Step::Output::offset_of(const Graph& graph, const Mismatch& mismatch) const {
  const Tensor& tensor = graph.tensors[rows.tensor];
  const kernels::host::RowIndex row = rows.rows[mismatch.element / tensor.ne[0]];
  return mismatch.element % tensor.ne[0] * tensor.nb[0] + row.i1 * tensor.nb[1] + row.i2 * tensor.nb[2] +
         row.i3 * tensor.nb[3];
}

std::string at_node(const Node& node, std::string_view problem) {
  return fmt::format("node '{}' ({}): {}", node.name, node.op, problem);
}

}  // namespace etsim::runtime
