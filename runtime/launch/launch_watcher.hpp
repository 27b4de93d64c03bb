// Lets checkers and profiles see what the runtime launches.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/device.hpp"
#include "runtime/elf_file.hpp"

namespace etsim::runtime {

struct Operand;

// A tensor that owns its bytes, or has a part of an arena to itself.
struct PlacedTensor {
  std::string name;
  soc::AddressRange range;
  bool has_contents = false;  // it is an input, or an earlier launch wrote to it
  bool in_place = false;      // the launch overwrites what it reads there
};

// It lasts until `launch_ended`.
struct WatchedLaunch {
  Device& device;
  const ElfFile& elf;
  const LoadedKernel& kernel;
  std::string_view name;         // of the last node that it computes; without a graph, of the ELF
  std::string_view kernel_name;  // without a graph, of the ELF
  // Both are in the order of their addresses. Where one of the second lies, it takes the place of the first.
  std::span<const PlacedTensor> tensors = {};   // all that own their bytes
  std::span<const PlacedTensor> operands = {};  // those that this launch uses, cut up where they are shared
  uint64_t shire_mask = 0;
  uint32_t minion_mask = 0;
  bool timed = true;
  bool continues = false;  // it is a further stretch of the launch before
  // Where not all launches are seen: those of its scratchpad pages that earlier ones may have written.
  std::optional<std::span<const soc::AddressRange>> used_scratchpads = {};
  soc::Stacks stacks = {};
  // For a forked copy of the process, within `launch_starts`: runs the launch just as it is about to.
  std::function<void(soc::LaunchObserver*)> rehearse = {};
  const std::vector<std::vector<Operand>>* work = nullptr;  // once it has ended, if it is known
};

class LaunchWatcher {
 public:
  virtual ~LaunchWatcher() = default;

  // Asked before each timed launch. The observer may be null; else it must last until `launch_ended`.
  virtual soc::LaunchObserver* launch_starts(const WatchedLaunch& launch) = 0;
  virtual bool insists_on(const WatchedLaunch& /*launch*/) const { return false; }  // so it must be timed
  virtual bool needs_work() const { return false; }
  // Right after a launch that it has observed, and that has succeeded, if it wants that.
  virtual bool wants_repeats() const { return false; }
  virtual void reconsider(const WatchedLaunch& /*launch*/, const LaunchReport& /*report*/,
                          const Repeat& /*repeat*/) {}
  // For the cache. Notes hold all that it has seen of a timed launch, and `recall` stands in for
  // `launch_starts`. Its settings are all else that they depend on: empty if it sees nothing, absent if it
  // has to see each launch.
  virtual std::optional<std::string> settings() const = 0;
  virtual std::string take_notes() = 0;
  virtual void recall(std::string notes) = 0;
  // Told of every launch, the untimed ones too.
  virtual void launch_ended(const WatchedLaunch& launch, const LaunchReport& report) = 0;
};

}  // namespace etsim::runtime
