// A graph's tensors as llama.cpp's ET back end copies them into an argument block: with the operation that
// computes each, and its parameters.
#pragma once

#include <vector>

#include "runtime/graph/dispatch.hpp"

namespace etsim::runtime {

class GgmlTensors {
 public:
  explicit GgmlTensors(const Graph& graph);

  kernels::Tensor describe(TensorId id, const AddressOf& address_of) const;

 private:
  const Graph& graph_;
  std::vector<const Node*> producers_;  // by tensor; null for an input
};

}  // namespace etsim::runtime
