// Turns nodes into the argument blocks that kernels take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "kernels/arguments.hpp"
#include "runtime/graph/graph.hpp"

namespace etsim::runtime {

// Where a tensor's first element lies, on the device or on the host.
using AddressOf = std::function<uint64_t(TensorId)>;

using NodeArguments =
    std::variant<kernels::ElementMapArguments, kernels::NormArguments, kernels::MulMatArguments,
                 kernels::RopeArguments, kernels::SoftMaxArguments, kernels::GluArguments,
                 kernels::GetRowsArguments, kernels::SetRowsArguments, kernels::CopyArguments,
                 kernels::LayerNormArguments, kernels::UnaryArguments, kernels::ConcatArguments,
                 kernels::FlashAttentionArguments>;

template <class Arguments>
std::vector<std::byte> argument_bytes(const Arguments& arguments) {
  const auto bytes = std::as_bytes(std::span(&arguments, 1));
  return {bytes.begin(), bytes.end()};
}

kernels::Tensor describe(const Tensor& tensor, uint64_t address);
kernels::Tensor describe(const Graph& graph, TensorId id, const AddressOf& address_of);

NodeArguments node_arguments(const Graph& graph, const Node& node, const AddressOf& address_of);

template <class Arguments>
Arguments arguments_of(const Graph& graph, size_t node, const AddressOf& address_of) {
  return std::get<Arguments>(node_arguments(graph, graph.nodes[node], address_of));
}

}  // namespace etsim::runtime
