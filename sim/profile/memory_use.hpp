// Hit rates, bytes and the roofline, all derived from the event counters.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "soc/config.hpp"
#include "soc/counters.hpp"

namespace etsim::sim {

struct LevelUse {
  std::string_view name;
  std::optional<double> hit_rate;  // absent if nothing was asked, or nothing can miss
  uint64_t bytes_read = 0;         // sent towards the harts
  uint64_t bytes_written = 0;      // received from their side
};

std::array<LevelUse, 6> level_uses(const soc::Counters& counters);

// An operation is one lane's pass through a minion's multiply-add unit, which has eight lanes.
struct Roofline {
  Roofline(const soc::Counters& counters, uint64_t cycles, const soc::Config& config);

  double operations;
  double dram_bytes;
  double cycles;
  double peak_operations_per_cycle;
  double peak_bytes_per_cycle;

  bool bound_by_dram() const {
    return dram_bytes / peak_bytes_per_cycle > operations / peak_operations_per_cycle;
  }
  std::string_view bound() const { return bound_by_dram() ? "dram" : "arithmetic"; }

  // The fewest cycles that the nearer limit allows, over the cycles taken.
  double reached() const;
};

}  // namespace etsim::sim
