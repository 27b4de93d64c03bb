// Hart-cycles, by what the hart was doing in them.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "soc/timing/observer.hpp"

namespace etsim::sim {

inline constexpr size_t kCauses = soc::kCauseNames.size();

constexpr std::string_view name_of(soc::Cause cause) { return soc::kCauseNames[static_cast<size_t>(cause)]; }

struct CauseCycles {
  std::array<uint64_t, kCauses> values{};

  uint64_t& operator[](soc::Cause cause) { return values[static_cast<size_t>(cause)]; }
  uint64_t operator[](soc::Cause cause) const { return values[static_cast<size_t>(cause)]; }

  uint64_t total() const { return std::accumulate(values.begin(), values.end(), uint64_t{0}); }
  uint64_t running() const { return total() - (*this)[soc::Cause::finished]; }

  CauseCycles& operator+=(const CauseCycles& other) {
    for (size_t i = 0; i < kCauses; ++i) values[i] += other.values[i];
    return *this;
  }
};

// A part of nothing is nothing.
inline double fraction(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace etsim::sim
