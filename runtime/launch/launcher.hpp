// The one way from a request to a record: traces, single ELFs, probes and users' programs all come through
// here.
#pragma once

#include <set>

#include "runtime/launch/sampler.hpp"

namespace etsim::runtime {

enum class Mode : uint8_t { timed, sampled, untimed };

// Told of all that a host does with the card.
class HostLog : public DeviceLog {
 public:
  virtual void launched(Device& device, const LaunchRequest& request, const LaunchRecord& record,
                        const Changes& changes) = 0;
  virtual void awaited() {}  // the host has waited for its launches
};

struct LauncherOptions {
  Mode mode = Mode::timed;
  std::optional<uint64_t> max_cycles = std::nullopt;
  LaunchWatcher* watcher = nullptr;
  HostLog* log = nullptr;
  SamplingOptions sampling = {};
};

class Launcher {
 public:
  explicit Launcher(Device& device, const LauncherOptions& options = {});

  Device& device() const { return device_; }
  bool samples() const { return sampler_.has_value(); }
  bool launches_are_independent() const { return samples() && options_.sampling.independent; }
  bool has_log() const { return options_.log != nullptr; }
  bool needs_work() const {
    return has_log() || (options_.watcher != nullptr && options_.watcher->needs_work());
  }
  void note_wait() const {
    device_.wait();
    if (has_log()) options_.log->awaited();
  }
  const std::vector<LaunchRecord>& records() const { return records_; }

  // The record is valid until the next launch.
  const LaunchRecord& launch(LaunchRequest request);

 private:
  void keep_within_bounds(LaunchReport& report);

  Device& device_;
  LauncherOptions options_;
  std::optional<Sampler> sampler_;
  std::vector<LaunchRecord> records_;
  std::set<std::string> traced_kernels_;  // to the last store of a wrong element
  uint64_t trace_bytes_ = 0;
  size_t first_with_traces_ = 0;
};

}  // namespace etsim::runtime
