#include "soc/fabric/links.hpp"

#include "soc/fabric/mesh_map.hpp"

namespace etsim::soc {
namespace {

using mesh_map::kColumns;

constexpr unsigned kLogCyclesPerPeriod = 3;

struct Position {
  int x, y;
};

Position position_of(unsigned node) {
  int cell = 0;
  while (mesh_map::kNodes[cell / kColumns][cell % kColumns] != static_cast<int>(node)) ++cell;
  return {cell % kColumns, cell / kColumns};
}

Links::Path path_between(unsigned from, unsigned to, bool x_first) {
  Links::Path path;
  Position at = position_of(from);
  const Position goal = position_of(to);
  while (at.x != goal.x || at.y != goal.y) {
    const bool along_x = x_first ? at.x != goal.x : at.y == goal.y;
    int& coordinate = along_x ? at.x : at.y;
    const bool forward = coordinate < (along_x ? goal.x : goal.y);
    path.links[path.hops++] = mesh_map::link_from(at.x, at.y, along_x, forward);
    coordinate += forward ? 1 : -1;
  }
  return path;
}

Tick ticks(const Config& config, uint64_t mesh_cycles) {
  return (mesh_cycles * config.clock.minion_mhz << kLogTicksPerCycle) / config.clock.mesh_mhz;
}

}  // namespace

Links::Links(const Config& config)
    : mesh_cycle_(ticks(config, 1)),
      hop_(ticks(config, config.mesh.hop_cycles)),
      crossing_(ticks(config, config.mesh.crossing_cycles)),
      line_(ticks(config, uint64_t{kLineBytes} * kLanes) / config.mesh.link_bytes),
      lanes_(size_t{mesh_map::kLinks} * kLanes, Calendar(kLogTicksPerCycle + kLogCyclesPerPeriod, 1024)) {
  for (unsigned from = 0; from < kNodes; ++from) {
    for (unsigned to = 0; to < kNodes; ++to) {
      x_first_[from][to] = path_between(from, to, true);
      y_first_[from][to] = path_between(from, to, false);
    }
  }
}

void Links::reset() {
  if (booked_until_ == 0) return;
  // The last booking may have spilled into the next period.
  for (Calendar& lane : lanes_) lane.clear(booked_until_ + tick_of(2 << kLogCyclesPerPeriod));
  booked_until_ = 0;
}

}  // namespace etsim::soc
