// What shires hand to the mesh at the end of a window, and get from it before the next.
#pragma once

#include <cstdint>

#include "soc/timing/packet.hpp"

namespace etsim::soc {

enum class Route : uint8_t { request, reply, dram_read, dram_write };

struct Message {
  Packet* packet;
  uint64_t dram_address;
  Cycle created;
  Cycle departure;
  Route route;
  uint8_t destination;
  bool carries_data;
};

struct Arrival {
  Packet* packet;
  Cycle time;
  uint32_t order;
};

}  // namespace etsim::soc
