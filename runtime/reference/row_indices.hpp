// The rows that GET_ROWS and SET_ROWS touch depend on data, so they are known only just before the launch.
#pragma once

#include "runtime/graph/dispatch.hpp"
#include "runtime/reference/workspace.hpp"

namespace etsim::runtime {

// Throws std::invalid_argument, naming the node, for an index outside the table or a row written twice.
void check_row_indices(const Graph& graph, const Node& node, const AddressOf& host_address);

WrittenRows written_rows(const Graph& graph, const Node& node, const AddressOf& host_address);

}  // namespace etsim::runtime
