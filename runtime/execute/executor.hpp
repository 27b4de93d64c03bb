// Runs a graph on a device, launch by launch, and checks each launch against the references.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/folder/kernel_folder.hpp"
#include "runtime/graph/graph.hpp"
#include "runtime/launch/launch_watcher.hpp"
#include "runtime/plan/plan.hpp"
#include "runtime/reference/reference.hpp"

namespace etsim::runtime {

enum class Mode : uint8_t { timed, sampled, untimed };

struct PhaseRecord {
  std::string name;  // of the last node that it computes
  std::string kernels;
  uint64_t cycles = 0;  // 0 when untimed
};

struct LaunchRecord {
  std::string name;  // of the last node that it computes
  std::string kernel;
  std::shared_ptr<const KernelFile> file;
  std::vector<std::string> nodes;  // the names of all that it computes
  std::string fallback;            // why another kernel ran than was asked for; else empty
  bool timed = true;
  LaunchReport device;  // its findings have link addresses; if sampled and not timed, its cycles are credited
  std::vector<PhaseRecord> phases;  // of the resident kernel
  bool validated = false;
  std::vector<PathCheck> checks;  // if so, one for each of the run's paths
  std::vector<ResultError> results;
  std::string failure;  // names the node and what went wrong; empty if the launch passed

  bool passed() const { return failure.empty(); }
};

struct Progress {
  size_t launches_done = 0;
  size_t launches = 0;
  double work_done = 0;  // in units roughly proportional to the time that simulating takes
  double work = 0;
  std::string_view next;  // the launch about to run; empty after the last
};

struct RunOptions {
  Optimisations optimisations;
  std::optional<KernelFolder> folder;                  // in place of our kernels and their optimisations
  ReferencePaths paths{std::make_shared<HostPath>()};  // if empty, nothing is validated
  uint32_t shire_mask = 0xffffffff;                    // shires that the chip lacks are left out
  std::optional<uint64_t> max_cycles;                  // the default is for each phase of the resident kernel
  Mode mode = Mode::timed;
  std::function<void(const Progress&)> on_progress;  // before each launch, and after the last
  LaunchWatcher* watcher = nullptr;
};

// Writes an input's contents straight into device memory.
using FillInput = std::function<void(TensorId, std::span<std::byte>)>;

class Executor {
 public:
  // Validates the graph and gives each tensor its place on the device. Both must outlive the executor.
  Executor(Device& device, const Graph& graph);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // Calls `fill` for each of the graph's inputs.
  void fill_inputs(const FillInput& fill);

  // Stops after the first launch that fails, whose record is then the last.
  // Throws std::invalid_argument, naming the node, for a row index outside its table.
  std::vector<LaunchRecord> run(const RunOptions& options);

  const TensorMemory& memory() const;
  std::span<const std::byte> contents(TensorId id) const { return memory().bytes(id); }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace etsim::runtime
