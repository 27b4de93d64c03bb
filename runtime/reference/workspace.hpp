// Where the references compute: the device's memory, with private copies of the blocks that they write.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "kernels/host/rows.hpp"
#include "runtime/graph/dispatch.hpp"
#include "runtime/plan/tensor_memory.hpp"

namespace etsim::runtime {

class Workspace {
 public:
  using Blocks = std::map<TensorId, std::vector<std::byte>>;  // by owner, guards included

  // Copies the blocks in which these nodes' results lie.
  Workspace(const Graph& graph, const TensorMemory& memory, std::span<const size_t> nodes);

  kernels::Tensor tensor(TensorId id);
  AddressOf addresses();
  const Blocks& copies() const { return copies_; }

 private:
  const Graph& graph_;
  const TensorMemory& memory_;
  Blocks copies_;
};

// The rows of its result that a node writes, in any memory that holds the tensor.
struct WrittenRows {
  TensorId tensor = 0;
  std::vector<kernels::host::RowIndex> rows;

  std::vector<std::byte> pack(const kernels::Tensor& from) const;
  void unpack(std::span<const std::byte> dense, const kernels::Tensor& into) const;
  size_t bytes(const kernels::Tensor& described) const;
};

}  // namespace etsim::runtime
