// The one way from a request to a record: traces, single ELFs, probes and users' programs all come through
// here.
#pragma once

#include "runtime/launch/launch_record.hpp"
#include "runtime/launch/launch_watcher.hpp"
#include "runtime/launch/sampler.hpp"

namespace etsim::runtime {

enum class Mode : uint8_t { timed, sampled, untimed };

struct LaunchRequest {
  std::shared_ptr<const KernelFile> file;
  LoadedKernel kernel;
  std::string name;  // of the last node that it computes; for a kernel that runs alone, the kernel's
  std::span<const std::byte> arguments = {};
  uint32_t shire_mask = 1;
  uint32_t minion_mask = 0xffffffff;

  // The rest is known only with a graph.
  std::vector<std::string> nodes = {};
  std::string fallback = {};
  std::span<const PlacedTensor> tensors = {};  // as in WatchedLaunch
  std::span<const PlacedTensor> operands = {};
  size_t phases = 1;  // each has the default limit of cycles
  soc::Poll poll = {};
  std::function<Validation(const LaunchReport&)> validate = {};
  // Without these two it is always timed. The second saves what the launch may write, and returns the
  // undoing.
  std::function<LaunchSignature()> signature = {};
  std::function<std::function<void()>()> checkpoint = {};
};

struct LauncherOptions {
  Mode mode = Mode::timed;
  std::optional<uint64_t> max_cycles = std::nullopt;
  LaunchWatcher* watcher = nullptr;
};

class Launcher {
 public:
  explicit Launcher(Device& device, const LauncherOptions& options = {})
      : device_(device), options_(options) {}

  Device& device() const { return device_; }
  const std::vector<LaunchRecord>& records() const { return records_; }

  // The record is valid until the next launch.
  const LaunchRecord& launch(const LaunchRequest& request);

 private:
  bool take_sample(const LaunchRequest& request, LaunchOptions options, LaunchReport& report);

  Device& device_;
  LauncherOptions options_;
  Sampler sampler_;
  std::vector<LaunchRecord> records_;
};

}  // namespace etsim::runtime
