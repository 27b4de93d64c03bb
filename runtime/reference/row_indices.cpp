#include "runtime/reference/row_indices.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <unordered_set>

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {

using kernels::host::for_each_row;
using kernels::host::listed_index;
using kernels::host::RowIndex;

void check_row_indices(const Graph& graph, const Node& node, const AddressOf& host_address) {
  const bool writes = node.op == "SET_ROWS";
  const std::optional<Choices> choices = choices_of(graph, node);
  if (!choices) return;
  const Tensor& table = graph.tensors[choices->table];
  const kernels::Tensor indices = describe(graph, choices->indices, host_address);
  std::unordered_set<int64_t> taken;
  for_each_row(describe(graph.tensors[writes ? node.sources[0] : node.result], 0), [&](RowIndex row) {
    const int64_t index = listed_index(indices, row);
    if (index < 0 || index >= choices->count) {
      throw std::invalid_argument(fmt::format("node '{}' ({}): index {} is {}, but '{}' has {} {}s",
                                              node.name, node.op, row.i1, index, table.name, choices->count,
                                              choices->unit));
    }
    if (row.i1 == 0) taken.clear();
    // Two harts would race for the row.
    if (writes && !taken.insert(index).second) {
      throw std::invalid_argument(fmt::format("node '{}' ({}): row {} of '{}' is written twice", node.name,
                                              node.op, index, table.name));
    }
  });
}

WrittenRows written_rows(const Graph& graph, const Node& node, const AddressOf& host_address) {
  WrittenRows written{node.result, {}};
  if (node.op != "SET_ROWS") {
    for_each_row(describe(graph.tensors[node.result], 0), [&](RowIndex row) { written.rows.push_back(row); });
    return written;
  }
  const kernels::Tensor indices = describe(graph.tensors[node.sources[1]], host_address(node.sources[1]));
  for_each_row(describe(graph.tensors[node.sources[0]], 0), [&](RowIndex row) {
    written.rows.push_back({listed_index(indices, row), row.i2, row.i3});
  });
  return written;
}

}  // namespace etsim::runtime
