// A recording, read and checked. docs/recordings.md describes the format.
#pragma once

#include <memory>

#include "runtime/launch/work.hpp"
#include "workloads/recording/entry_file.hpp"

namespace etsim::workloads {

inline constexpr std::array<std::string_view, 3> kRoleNames{"source", "fused", "result"};

struct RecordedLaunch {
  std::string name;
  size_t load = 0;  // of the recording's `loads`
  std::span<const std::byte> arguments;
  uint64_t shire_mask = 0;
  uint32_t minion_mask = 0;
  soc::Stacks stacks;
  bool evicts_l3 = false;
  size_t phases = 1;
  bool passed = false;
  std::shared_ptr<const runtime::Work> work;
  std::vector<soc::AddressRange> changed;  // whole lines, in order; the event has their bytes
};

struct RecordedEvent {
  enum class Kind : uint8_t { allocate, free, fill, write, read, wait, load, launch, spoil };

  Kind kind = Kind::wait;
  soc::AddressRange range = {};  // for a load its block, and for a launch that of the arguments
  std::span<const std::byte> contents = {};
};

// The bytes must outlive it. All that it reads and writes lies in what it has allocated by then.
struct Recording {
  struct Load {
    std::string kernel;
    std::span<const std::byte> image;
  };

  // Throws std::invalid_argument with the file, the place and the cause.
  Recording(const std::string& file, std::span<const std::byte> bytes);

  std::string file;
  std::string name;
  std::string sha256;
  bool finished = false;
  bool is_program = false;
  std::optional<uint32_t> tokens;
  std::vector<RecordedEvent> events;
  std::vector<Load> loads;               // one for each such event
  std::vector<RecordedLaunch> launches;  // likewise
  uint64_t top = soc::kHeapBase;         // of its allocations
  uint64_t host_bytes = 0;               // about what a replay needs for the card's memory
};

}  // namespace etsim::workloads
