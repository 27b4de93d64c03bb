#include "runtime/graph/dispatch.hpp"

#include <algorithm>

namespace etsim::runtime {

kernels::Tensor describe(const Tensor& tensor, uint64_t address) {
  kernels::Tensor described{};
  described.type = tensor.type;
  std::ranges::copy(tensor.ne, described.ne);
  std::ranges::copy(tensor.nb, described.nb);
  described.data = address;
  return described;
}

kernels::Tensor describe(const Graph& graph, TensorId id, const AddressOf& address_of) {
  return describe(graph.tensors[id], address_of(id));
}

}  // namespace etsim::runtime
