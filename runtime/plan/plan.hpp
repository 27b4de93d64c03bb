// The launches that run a graph: which nodes each covers, and with which kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "runtime/graph/dispatch.hpp"
#include "runtime/graph/graph.hpp"
#include "runtime/graph/optimisations.hpp"

namespace etsim::kernels {
enum class Kernel : uint8_t;  // catalogue.hpp changes with every new kernel
}

namespace etsim::runtime {

struct PlannedLaunch {
  kernels::Kernel kernel{};
  std::vector<size_t> nodes;    // indices into Graph::nodes, views left out; the last names the launch
  std::vector<size_t> written;  // those of them whose results reach memory, in order
  std::function<std::vector<std::byte>(const AddressOf&)> arguments;
  std::string fallback = {};     // why an optimisation that is switched on does not apply; else empty
  bool rounds_operands = false;  // to F16 or to integers, for the matrix engine
};

// One node that has work, unfused, on its generic kernel. The graph must outlive a launch.
PlannedLaunch launch_alone(const Graph& graph, size_t node);

std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations);

}  // namespace etsim::runtime
