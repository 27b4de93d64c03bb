// Finds out whether a launch wrote anything but its outputs.
//
// Only the blocks that a launch writes are ever copied. Every other block, weights included, is known by its
// checksum. That is checked whenever the block is an operand, and after the last launch. Small blocks also
// take turns, a few after each launch, so that a stray write is found soon and at a cost that does not grow.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/reference/workspace.hpp"

namespace etsim::runtime {

class StrayWrites {
 public:
  // The inputs must have been filled.
  StrayWrites(const Graph& graph, const TensorMemory& memory);

  // After each launch, with the blocks as they were before it. Empty if there was none.
  std::string find(Workspace& before, std::span<const WrittenRows> outputs, std::span<const TensorId> inputs,
                   bool is_last_launch);

  void accept(TensorId owner);  // as it is now

 private:
  const Graph& graph_;
  const TensorMemory& memory_;
  std::map<TensorId, size_t> checksums_;  // by owner
  std::vector<TensorId> small_blocks_;
  size_t next_small_block_ = 0;
};

}  // namespace etsim::runtime
