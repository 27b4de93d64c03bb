// The one way from a request to a record: traces, single ELFs, probes and users' programs all come through
// here.
#pragma once

#include "runtime/launch/changes.hpp"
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

  // The rest is known only with the launch's tensors.
  std::vector<std::string> nodes = {};
  std::string fallback = {};
  std::shared_ptr<const Work> work = {};
  std::span<const PlacedTensor> tensors = {};  // as in WatchedLaunch
  std::span<const PlacedTensor> operands = {};
  size_t phases = 1;  // each has the default limit of cycles
  soc::Poll poll = {};
  std::function<LaunchSignature()> signature = {};  // without it, it is always timed

  // The last two get what the launch has changed, outside the kernel's prints, only if this is set.
  bool needs_changes = false;
  soc::AddressRange prints = {};
  std::function<void(LaunchRequest&, const Changes&)> identify = {};  // may correct the names and the work
  std::function<Validation(const LaunchReport&, const Changes&)> validate = {};
};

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
};

class Launcher {
 public:
  explicit Launcher(Device& device, const LauncherOptions& options = {})
      : device_(device), options_(options) {}

  Device& device() const { return device_; }
  bool has_log() const { return options_.log != nullptr; }
  void note_wait() const {
    device_.wait();
    if (has_log()) options_.log->awaited();
  }
  const std::vector<LaunchRecord>& records() const { return records_; }

  // The record is valid until the next launch.
  const LaunchRecord& launch(LaunchRequest request);

 private:
  bool take_sample(const LaunchRequest& request, LaunchOptions options, LaunchReport& report);

  Device& device_;
  LauncherOptions options_;
  Sampler sampler_;
  std::vector<LaunchRecord> records_;
};

}  // namespace etsim::runtime
