// The chains of nodes that the Vulkan path fuses, each result in a tensor of its own.
#pragma once

#include <optional>

#include "runtime/vulkan/backend.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::test {

runtime::VulkanOptions without_fusions();

struct HeadParts {
  bool norm = false;
  bool rope = false;
  bool cache = false;
};

// Nodes: [norm, scaled], [rotated], [cached]. The shape is [head size, heads, tokens].
GraphBuilder heads_graph(const runtime::Shape& shape, const HeadParts& parts);

struct ProductParts {
  bool norm = false;
  std::optional<Activation> gate = std::nullopt;
  bool residual = false;
};

// Nodes: [norm, scaled], product, [up, gated], [sum]. The shape is [depth, rows, columns].
GraphBuilder product_graph(const runtime::Shape& shape, runtime::Type type, const ProductParts& parts);

}  // namespace etsim::test
