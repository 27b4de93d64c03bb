// The first bytes of an input of the execution target. Every value of them is a launch.
#pragma once

#include <cstdint>

#include "soc/memory_map.hpp"

namespace etsim::fuzz {

struct LaunchHeader {
  enum Mode : uint8_t { kTimed, kUntimed, kChecked, kProfiled, kModes };

  uint8_t mode = kTimed;
  uint8_t config = 0;  // this and the next two choose from short lists
  uint8_t shires = 0;
  uint8_t minions = 0;
};

// The code lies at soc::kHeapBase, and what follows it is zeroed up to this size.
inline constexpr uint64_t kImageBytes = 64 << 10;

}  // namespace etsim::fuzz
