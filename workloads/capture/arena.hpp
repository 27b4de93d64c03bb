// Carries the allocator's reuse of memory over from llama.cpp's compute buffer to a trace.
#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "soc/launch.hpp"

namespace etsim::workloads {

struct Arena {
  std::map<uint64_t, uint64_t> offsets;  // by host address
  uint64_t bytes = 0;
};

// Results that share an address keep doing so, and those that lie apart stay apart. Each starts on a cache
// line, as in the card's buffers, and unused room is closed up.
Arena pack_arena(std::span<const soc::AddressRange> results);

}  // namespace etsim::workloads
