// Checks each launch against the references, node by node, and names the path that is wrong.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/plan/kernel_launch.hpp"
#include "runtime/reference/reference_path.hpp"
#include "runtime/reference/stray_writes.hpp"

namespace etsim::runtime {

struct Verdict {
  std::vector<PathCheck> checks;  // by path
  std::vector<ResultError> results;
  std::string failure;  // empty if the launch is right
  std::optional<uint64_t> wrong_address = {};
};

class Reference {
 public:
  // One path or two. The inputs must have been filled.
  Reference(const Graph& graph, const TensorMemory& memory, ReferencePaths paths);

  // Before a launch: copies the blocks that it writes, and fills its outputs on the device with NaNs unless
  // they are inputs too, so that an element which the kernel leaves out cannot pass.
  void expect(const KernelLaunch& launch);

  // After that launch. The references start each step from the chip's own results, so errors do not add up.
  Verdict check(bool is_last_launch);

  // The host has written it.
  void accept(TensorId id) { stray_writes_.accept(graph_.storage(id).owner); }

 private:
  const Graph& graph_;
  const TensorMemory& memory_;
  ReferencePaths paths_;
  StrayWrites stray_writes_;

  // Of the launch under way.
  KernelLaunch launch_;
  std::vector<TensorId> inputs_;
  std::vector<WrittenRows> outputs_;   // in the order of `launch_.written`
  std::vector<bool> outlasts_launch_;  // for each of them
  std::optional<Workspace> before_;
};

}  // namespace etsim::runtime
