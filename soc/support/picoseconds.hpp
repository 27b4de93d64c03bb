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

}  // namespace etsim::soc
