// Graphs of one node, with seeded shapes, strides, alignments and aliasing.
#pragma once

#include <ostream>
#include <span>
#include <string_view>

#include "tests/support/graph_builder.hpp"

namespace etsim::test {

struct RandomNode {
  std::string_view kernel;  // the generic kernel that runs it
  void (*add_to)(GraphBuilder&);

  friend std::ostream& operator<<(std::ostream& out, const RandomNode& node) { return out << node.kernel; }
};

std::span<const RandomNode> random_nodes();

}  // namespace etsim::test
