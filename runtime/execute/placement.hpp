// Which tensor lies where on the device, so that checkers can name addresses.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "runtime/launch/launch_watcher.hpp"
#include "runtime/plan/kernel_launch.hpp"
#include "runtime/plan/tensor_memory.hpp"

namespace etsim::runtime {

class Placement {
 public:
  Placement(const Graph& graph, const TensorMemory& memory);

  void mark_filled(TensorId id);

  // In both, the addresses rise and no two overlap.
  std::span<const PlacedTensor> owners() const { return owners_; }
  // Where many results take turns in one arena, those of this launch lend it their names.
  std::vector<PlacedTensor> operands_of(const KernelLaunch& launch) const;

 private:
  const Graph& graph_;
  const TensorMemory& memory_;
  std::vector<PlacedTensor> owners_;
  std::map<TensorId, size_t> places_;  // in `owners_`; an empty tensor has none
  std::vector<bool> is_computed_;      // by tensor
};

}  // namespace etsim::runtime
