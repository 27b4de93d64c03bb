// The harts that a launch ended with, and those that they waited for, followed back to its start.
#pragma once

#include <map>
#include <span>

#include "sim/profile/load.hpp"
#include "sim/profile/samples.hpp"
#include "sim/result/limiter.hpp"

namespace etsim::sim {

struct CriticalPath {
  // They add up to the launch's cycles.
  std::map<std::pair<Limiter, uint64_t>, double> cycles;  // also by link address
  double idle_cycles = 0;  // what it would save if the minions that did nothing meanwhile took equal shares

  double of(Limiter limiter) const;
  Limiter limiter() const;
};

struct SampledHart {
  unsigned id;
  uint64_t issued;
  uint64_t running_cycles;
  HartSamples samples;
};

// `code` is the link address that samples count from.
CriticalPath find_critical_path(std::span<SampledHart> harts, std::span<const Load> loads, uint64_t code);

}  // namespace etsim::sim
