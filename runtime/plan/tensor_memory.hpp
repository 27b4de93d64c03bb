// The places of a graph's tensors in device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/graph/dispatch.hpp"
#include "runtime/graph/graph.hpp"

namespace etsim::runtime {

// Each tensor that is not a view gets a block of its own, and starts on a cache line.
class TensorMemory {
 public:
  // A block has this many patterned bytes on either side of its tensor, in which an overrun shows.
  static constexpr uint64_t kGuardBytes = soc::kLineBytes;

  TensorMemory(Device& device, const Graph& graph);
  // For tensors that are on the device already, with an address for each owner. Its guards are what lies
  // there.
  TensorMemory(Device& device, const Graph& graph, std::vector<uint64_t> addresses);
  ~TensorMemory();
  TensorMemory(const TensorMemory&) = delete;
  TensorMemory& operator=(const TensorMemory&) = delete;

  uint64_t address(TensorId id) const;
  std::span<std::byte> bytes(TensorId id) const;
  std::span<std::byte> block(TensorId owner) const;  // guards included

  // The tensor for the host's kernels, which work on device memory where it lies.
  kernels::Tensor on_host(TensorId id) const;
  AddressOf host_addresses() const;

 private:
  uint64_t block_bytes(TensorId owner) const;
  void free_blocks();

  Device& device_;
  const Graph& graph_;
  std::vector<uint64_t> block_addresses_;  // by tensor; 0 for a view
  bool owns_blocks_ = true;
};

}  // namespace etsim::runtime
