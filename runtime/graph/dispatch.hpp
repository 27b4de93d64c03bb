// The argument blocks that kernels take, and the tensors in them.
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

template <class, class... Blocks>
using VariantOfRest = std::variant<Blocks...>;
#define ETSIM_BLOCK(Name) , kernels::Name##Arguments
using NodeArguments = VariantOfRest<void ETSIM_ARGUMENT_BLOCKS(ETSIM_BLOCK)>;

template <class Arguments>
std::vector<std::byte> argument_bytes(const Arguments& arguments) {
  const auto bytes = std::as_bytes(std::span(&arguments, 1));
  return {bytes.begin(), bytes.end()};
}

kernels::Tensor describe(const Tensor& tensor, uint64_t address);
kernels::Tensor describe(const Graph& graph, TensorId id, const AddressOf& address_of);

}  // namespace etsim::runtime
