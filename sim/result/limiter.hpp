// What keeps a launch from being faster. docs/profiling.md says how each is told.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace etsim::sim {

enum class Limiter : uint8_t {
  issue,
  fetch,
  latency,
  bank,
  mesh,
  dram,
  atomic,
  barrier,
  tensor,
  imbalance,
  launch
};

inline constexpr auto kLimiterNames =
    std::to_array<std::string_view>({"issue", "fetch", "latency", "bank", "mesh", "dram", "atomic", "barrier",
                                     "tensor", "imbalance", "launch"});

constexpr std::string_view name_of(Limiter limiter) { return kLimiterNames[static_cast<size_t>(limiter)]; }

}  // namespace etsim::sim
