// Runs a graph on a device, launch by launch, and checks each launch against the host reference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/graph.hpp"
#include "runtime/launch_watcher.hpp"
#include "runtime/plan.hpp"

namespace etsim::runtime {

struct LaunchRecord {
  std::string name;  // of the last node that it computes
  std::string kernel;
  std::string fallback;  // why an optimisation that is switched on did not apply; else empty
  bool timed = true;
  LaunchReport device;
  bool validated = false;   // the reference ran, so the next two mean something
  double host_seconds = 0;  // the host's SIMD kernels alone
  double error = 0;         // NMSE against the reference, the largest among the launch's outputs
  std::string failure;      // names the node and what went wrong; empty if the launch passed

  bool passed() const { return failure.empty(); }
};

// Launches with equal signatures execute the same instructions on equally aligned data.
struct LaunchSignature {
  std::string_view kernel;
  std::vector<uint64_t> layout;  // each operand's type, shape, strides and offset within a cache line

  bool operator==(const LaunchSignature&) const = default;
  bool operator<(const LaunchSignature& other) const {
    return kernel != other.kernel ? kernel < other.kernel : layout < other.layout;
  }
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
  bool reference = true;
  uint32_t shire_mask = 0xffffffff;  // shires that the chip lacks are left out
  uint64_t max_cycles = soc::kDefaultMaxCycles;
  std::function<bool(const LaunchSignature&)> is_timed;  // if empty, every launch is
  std::function<void(const Progress&)> on_progress;      // before each launch, and after the last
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

  std::span<const std::byte> contents(TensorId id) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace etsim::runtime
