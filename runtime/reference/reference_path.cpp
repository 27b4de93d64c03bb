#include "runtime/reference/reference_path.hpp"

#include <chrono>

#include "kernels/host/operations.hpp"

namespace etsim::runtime {

double HostPath::run(const Graph& graph, std::span<const size_t> nodes, const AddressOf& host_address) {
  std::chrono::duration<double> elapsed{};
  for (const size_t index : nodes) {
    const NodeArguments arguments = node_arguments(graph, graph.nodes[index], host_address);
    const auto start = std::chrono::steady_clock::now();
    std::visit([](const auto& typed) { kernels::host::run(typed); }, arguments);
    elapsed += std::chrono::steady_clock::now() - start;
  }
  return elapsed.count();
}

}  // namespace etsim::runtime
