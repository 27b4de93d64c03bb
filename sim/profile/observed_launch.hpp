// One timed launch, as the profile and the writers of pictures receive it.
#pragma once

#include <memory>
#include <string>

#include "runtime/code_map.hpp"
#include "sim/profile/recording.hpp"
#include "soc/counters.hpp"

namespace etsim::sim {

struct ObservedLaunch {
  std::string name;
  std::shared_ptr<const runtime::CodeMap> code;
  uint64_t start = 0;  // of its first instruction, on an axis of the timed launches and their launch costs
  uint64_t cycles = 0;
  uint64_t launch_cycles = 0;
  soc::Counters counters;
  Recording recording;
};

}  // namespace etsim::sim
