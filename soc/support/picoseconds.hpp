// SystemC's time as an integer. The chip refuses any resolution but the default, one picosecond.
#pragma once

#include <cstdint>
#include <systemc>

namespace etsim::soc {

inline uint64_t to_picoseconds(const sc_core::sc_time& time) { return time.value(); }
inline sc_core::sc_time from_picoseconds(uint64_t picoseconds) {
  return sc_core::sc_time::from_value(picoseconds);
}

constexpr uint64_t picoseconds_of(uint64_t cycles, uint64_t megahertz) {
  return cycles * 1'000'000 / megahertz;
}

// The nearest, so that the rounding of many spans does not add up to a cycle.
constexpr uint64_t cycles_of(uint64_t picoseconds, uint64_t megahertz) {
  return picoseconds / 1'000'000 * megahertz + (picoseconds % 1'000'000 * megahertz + 500'000) / 1'000'000;
}

}  // namespace etsim::soc
