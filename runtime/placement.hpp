// Which tensor lies where on the device, so that checkers can name addresses.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "runtime/kernel_launch.hpp"
#include "runtime/launch_watcher.hpp"
#include "runtime/tensor_memory.hpp"

namespace etsim::runtime {

class Placement {
 public:
  Placement(const Graph& graph, const TensorMemory& memory);

  void mark_filled(TensorId id);

  // No two overlap. Where many results take turns in one arena, those of this launch lend it their names.
  std::vector<PlacedTensor> during(const KernelLaunch& launch) const;

 private:
  const Graph& graph_;
  const TensorMemory& memory_;
  std::map<TensorId, PlacedTensor> owners_;
  std::vector<bool> is_computed_;  // by tensor
};

}  // namespace etsim::runtime
