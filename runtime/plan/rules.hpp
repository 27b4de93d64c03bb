// The rules that put a fused or a tuned kernel in place of a generic one.
// Nodes fuse only if they follow each other, views aside, so no node ever changes its place in the order.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "runtime/graph/fusion.hpp"
#include "runtime/plan/kernel_launch.hpp"

namespace etsim::runtime {

struct Planning {
  const Graph& graph;
  const Readers& readers;
  const Optimisations& on;
  int64_t shires;

  // The first node from there on that has work, or the number of nodes.
  size_t next_with_work(size_t from) const;

  // The next node, if it has this operation and reads what `producer` wrote.
  std::optional<size_t> consumer(size_t producer, std::string_view op) const;
};

// If there is a refusal, notes in the launch why it goes without `what`.
bool refused(PlannedLaunch& launch, std::string_view what, const Refusal& refusal);

// Gives these nodes to the kernel, which writes only the last one's result.
// `arguments(address_of)` returns its argument block, and is called after the planning has ended.
template <class MakeArguments>
void assign(PlannedLaunch& launch, kernels::Kernel kernel, const std::vector<size_t>& nodes,
            MakeArguments arguments) {
  launch.kernel = kernel;
  launch.nodes = nodes;
  launch.written = {nodes.back()};
  launch.arguments = [arguments](const AddressOf& address_of) {
    return argument_bytes(arguments(address_of));
  };
}

// Whether each of the tensor's rows starts on a multiple of so many bytes, up to a cache line's.
bool rows_start_on(const Graph& graph, TensorId id, uint64_t bytes);

// This one comes first, and joins a norm or a ROPE with its neighbours.
void fuse_chain(const Planning& planning, PlannedLaunch& launch);

// These are then tried in turn, until one has taken the launch and returns true.
bool fuse_attention(const Planning& planning, PlannedLaunch& launch);
bool take_dense_product(const Planning& planning, PlannedLaunch& launch);
bool plan_stream(const Planning& planning, PlannedLaunch& launch);
bool tune_small_operation(const Planning& planning, PlannedLaunch& launch);

}  // namespace etsim::runtime
