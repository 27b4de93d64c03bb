// The rows that GET_ROWS and SET_ROWS touch depend on data, so they are known only just before the launch.
#pragma once

#include <vector>

#include "kernels/host/rows.hpp"
#include "runtime/graph.hpp"
#include "runtime/tensor_memory.hpp"

namespace etsim::runtime {

// Throws std::invalid_argument, naming the node, for an index outside the table or a row written twice.
void check_row_indices(const Graph& graph, const Node& node, const TensorMemory& memory);

// The rows of its result that a node writes.
std::vector<kernels::host::RowIndex> written_rows(const Node& node, const TensorMemory& memory);

}  // namespace etsim::runtime
