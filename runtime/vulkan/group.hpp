// Nodes that one shader computes:
//   any one node
//   RMS_NORM MUL
//   [RMS_NORM MUL] ROPE [SET_ROWS]
//   [RMS_NORM MUL] MUL_MAT [ADD | MUL_MAT GLU]
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "runtime/graph/graph.hpp"

namespace etsim::runtime::vulkan {

inline constexpr size_t kMostNodesInGroup = 5;

// Null where the group has no such node.
struct Group {
  const Node* norm = nullptr;
  const Node* norm_mul = nullptr;
  const Node* main = nullptr;  // the ROPE, the MUL_MAT (a GLU's gate) or the only node
  const Node* set_rows = nullptr;
  const Node* add = nullptr;
  const Node* up = nullptr;
  const Node* glu = nullptr;
  TensorId norm_weights = 0;
  TensorId residual = 0;
  TensorId result = 0;           // of the last node
  std::vector<TensorId> inputs;  // what it reads from memory, if it has several nodes
};

// Nothing unless exactly these nodes make a group: each takes the one before in the form that the shader
// needs, and the result overwrites nothing that is still to be read. Later nodes are not looked at.
std::optional<Group> find_group(const Graph& graph, std::span<const size_t> nodes);

}  // namespace etsim::runtime::vulkan
