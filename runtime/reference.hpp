// Checks launches against the host's kernels, and that they write nothing but their outputs.
//
// Only the blocks that a launch writes are ever copied. Every other block, weights included, is known by its
// checksum, which is checked after each launch if the block is small or an operand, and after the last.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "kernels/host/rows.hpp"
#include "runtime/comparison.hpp"
#include "runtime/graph.hpp"
#include "runtime/plan.hpp"
#include "runtime/tensor_memory.hpp"

namespace etsim::runtime {

struct Verdict {
  double host_seconds = 0;
  double error = 0;
  std::string failure;  // empty if the launch is right
};

class Reference {
 public:
  // The inputs must have been filled.
  Reference(const Graph& graph, const TensorMemory& memory);

  // Before a launch: runs its nodes one by one on the host, and fills its outputs on the device with NaNs
  // unless they are inputs too, so that an element which the kernel leaves out cannot pass.
  void expect(const PlannedLaunch& launch);

  // After that launch.
  Verdict check(bool is_last_launch);

 private:
  struct Output {
    const Node* node;
    std::vector<kernels::host::RowIndex> rows;
    std::vector<std::byte> expected;  // those rows, side by side
    Tolerance tolerance;
  };
  using Blocks = std::map<TensorId, std::vector<std::byte>>;

  kernels::Tensor in_copy(Blocks& copies, TensorId id) const;
  void poison(const Output& output) const;
  Comparison compare_output(const Output& output) const;
  std::string find_stray_write(bool check_every_block);

  const Graph& graph_;
  const TensorMemory& memory_;
  std::map<TensorId, size_t> checksums_;  // by owner

  // Of the launch under way.
  std::vector<TensorId> inputs_;
  std::vector<Output> outputs_;
  Blocks blocks_before_;
  double host_seconds_ = 0;
};

}  // namespace etsim::runtime
