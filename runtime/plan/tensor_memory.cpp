#include "runtime/plan/tensor_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace etsim::runtime {

TensorMemory::TensorMemory(Device& device, const Graph& graph)
    : device_(device), graph_(graph), block_addresses_(graph.tensors.size()) {
  constexpr std::byte kGuardPattern{0xa5};
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].view_of) continue;
    try {
      // ggml packs its tensors into a few buffers.
      block_addresses_[id] = device.allocate(block_bytes(id), soc::kLineBytes);
    } catch (const std::runtime_error& problem) {
      free_blocks();
      throw std::runtime_error(fmt::format("tensor '{}': {}", graph.tensors[id].name, problem.what()));
    }
    std::ranges::fill(block(id).first(kGuardBytes), kGuardPattern);
    std::ranges::fill(block(id).last(kGuardBytes), kGuardPattern);
  }
}

TensorMemory::TensorMemory(Device& device, const Graph& graph, std::vector<uint64_t> addresses)
    : device_(device), graph_(graph), block_addresses_(std::move(addresses)), owns_blocks_(false) {
  for (uint64_t& address : block_addresses_) address -= kGuardBytes;
}

TensorMemory::~TensorMemory() {
  if (owns_blocks_) free_blocks();
}

void TensorMemory::free_blocks() {
  for (const uint64_t address : block_addresses_) {
    if (address != 0) device_.free(address);
  }
}

uint64_t TensorMemory::block_bytes(TensorId owner) const {
  return graph_.tensors[owner].bytes() + 2 * kGuardBytes;
}

uint64_t TensorMemory::address(TensorId id) const {
  const Storage storage = graph_.storage(id);
  return block_addresses_[storage.owner] + kGuardBytes + storage.begin;
}

std::span<std::byte> TensorMemory::bytes(TensorId id) const {
  return device_.bytes(address(id), graph_.tensors[id].bytes());
}

std::span<std::byte> TensorMemory::block(TensorId owner) const {
  return device_.bytes(block_addresses_[owner], block_bytes(owner));
}

kernels::Tensor TensorMemory::on_host(TensorId id) const {
  return describe(graph_.tensors[id], reinterpret_cast<uint64_t>(bytes(id).data()));
}

AddressOf TensorMemory::host_addresses() const {
  return [this](TensorId id) { return on_host(id).data; };
}

}  // namespace etsim::runtime
