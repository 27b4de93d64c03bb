// What a front end asks of the launcher.
#pragma once

#include "runtime/launch/changes.hpp"
#include "runtime/launch/launch_record.hpp"
#include "runtime/os/digest.hpp"

namespace etsim::runtime {

// In a sampled run. The last two are for stretches of phases, whose polls can follow only one execution.
enum class Timing : uint8_t { by_kind, always, never };

struct LaunchRequest {
  std::shared_ptr<const KernelFile> file = {};
  LoadedKernel kernel = {};
  std::string name = {};  // of the last node that it computes; for a kernel that runs alone, the kernel's
  std::span<const std::byte> arguments = {};
  uint64_t shire_mask = 1;
  uint32_t minion_mask = 0xffffffff;
  soc::FirmwareOptions firmware = {.tracing = {.shires = ~uint64_t{0}}};
  std::vector<soc::LineRun>* used_lines = nullptr;  // filled with those of DRAM

  // The rest is known only with the launch's tensors.
  std::vector<std::string> nodes = {};
  std::string fallback = {};
  std::shared_ptr<const Work> work = {};
  std::span<const PlacedTensor> tensors = {};  // as in WatchedLaunch
  std::span<const PlacedTensor> operands = {};
  size_t phases = 1;  // each has the default limit of cycles
  soc::Poll poll = {};
  // What can be told of its work before it runs. Without it, `work` tells, or else the arguments.
  std::optional<Digest> signature = {};
  Timing timing = Timing::by_kind;
  bool continues = false;  // it joins the record before it

  // The last two get what the launch has changed, outside its stacks, only if this is set.
  bool needs_changes = false;
  std::function<void(LaunchRequest&, const Changes&)> identify = {};  // may correct the names and the work
  std::function<Validation(const LaunchReport&, const Changes&)> validate = {};
};

}  // namespace etsim::runtime
