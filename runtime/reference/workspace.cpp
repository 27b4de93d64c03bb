#include "runtime/reference/workspace.hpp"

namespace etsim::runtime {
namespace {

size_t dense_row_bytes(const kernels::Tensor& tensor) {
  return tensor.ne[0] * kernels::block_bytes(tensor.type);
}

}  // namespace

Workspace::Workspace(const Graph& graph, const TensorMemory& memory, std::span<const size_t> nodes)
    : graph_(graph), memory_(memory) {
  for (const size_t index : nodes) {
    const TensorId owner = graph.storage(graph.nodes[index].result).owner;
    const std::span<const std::byte> block = memory.block(owner);
    copies_.try_emplace(owner, block.begin(), block.end());
  }
}

kernels::Tensor Workspace::tensor(TensorId id) {
  const Storage storage = graph_.storage(id);
  const auto copy = copies_.find(storage.owner);
  if (copy == copies_.end()) return memory_.on_host(id);
  const std::byte* first = copy->second.data() + TensorMemory::kGuardBytes + storage.begin;
  return describe(graph_.tensors[id], reinterpret_cast<uint64_t>(first));
}

AddressOf Workspace::addresses() {
  return [this](TensorId id) { return tensor(id).data; };
}

size_t WrittenRows::bytes(const kernels::Tensor& described) const {
  return rows.size() * dense_row_bytes(described);
}

std::vector<std::byte> WrittenRows::pack(const kernels::Tensor& from) const {
  std::vector<std::byte> dense(bytes(from));
  for (size_t i = 0; i < rows.size(); ++i)
    kernels::host::pack_row(from, rows[i], &dense[i * dense_row_bytes(from)]);
  return dense;
}

void WrittenRows::unpack(std::span<const std::byte> dense, const kernels::Tensor& into) const {
  for (size_t i = 0; i < rows.size(); ++i)
    kernels::host::unpack_row(&dense[i * dense_row_bytes(into)], into, rows[i]);
}

}  // namespace etsim::runtime
