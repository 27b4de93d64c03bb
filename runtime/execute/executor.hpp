// Runs a graph on a device, launch by launch, and checks each launch against the references.
#pragma once

#include "runtime/execute/launch_follower.hpp"
#include "runtime/execute/placement.hpp"
#include "runtime/folder/kernel_folder.hpp"
#include "runtime/launch/launcher.hpp"
#include "runtime/reference/reference.hpp"

namespace etsim::runtime {

struct Progress {
  size_t launches_done = 0;
  size_t launches = 0;
  double work_done = 0;  // in units roughly proportional to the time that simulating takes
  double work = 0;
  std::string_view next;  // the launch about to run; empty after the last
};

// Writes an input's contents straight into device memory.
using FillInput = std::function<void(TensorId, std::span<std::byte>)>;

struct RunOptions {
  Optimisations optimisations;
  std::optional<KernelFolder> folder;                  // in place of our kernels and their optimisations
  ReferencePaths paths{std::make_shared<HostPath>()};  // if empty, nothing is validated
  uint32_t shire_mask = 0xffffffff;                    // shires that the chip lacks are left out
  std::function<void(const Progress&)> on_progress;    // before each launch, and after the last
  std::optional<std::string> only = {};  // the host computes the launches that this pattern does not take
  FillInput fill = {};                   // for just the inputs that the run reads, in place of `fill_inputs`
};

class Executor {
 public:
  // Validates the graph and gives each tensor its place on the device. Both must outlive the executor.
  Executor(Device& device, const Graph& graph);

  // Calls `fill` for each of the graph's inputs.
  void fill_inputs(const FillInput& fill);

  // Stops after the first launch that fails, whose record is then the last.
  // Throws std::invalid_argument, naming the node, for a row index outside its table.
  void run(Launcher& launcher, const RunOptions& options);

  const TensorMemory& memory() const { return memory_; }
  std::span<const std::byte> contents(TensorId id) const { return memory().bytes(id); }

 private:
  void leave_to_host(const KernelLaunch& launch, Reference* reference);
  // `request` has what only the caller knows.
  bool run_launch(Launcher& launcher, const KernelLaunch& launch, LaunchFollower& follower,
                  LaunchRequest request);
  bool run_whole(Launcher& launcher, const KernelLaunch& launch, const LaunchFollower::Run& run,
                 uint32_t shires, bool is_last);
  bool run_in_stretches(Launcher& launcher, const KernelLaunch& launch, const LaunchFollower::Run& run,
                        uint32_t shires, bool is_last);

  Device& device_;
  const Graph& graph_;
  TensorMemory memory_;
  Placement placement_;
  std::map<std::shared_ptr<const KernelFile>, LoadedKernel> loaded_;
};

}  // namespace etsim::runtime
