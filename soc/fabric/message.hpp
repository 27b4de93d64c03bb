// What shires hand to the mesh at the end of a window, and get from it before the next.
#pragma once

#include <cstdint>

#include "soc/timing/packet.hpp"

namespace etsim::soc {

// A signal is a register access or a tensor message, or the answer to one. It passes the banks by.
enum class Route : uint8_t { request, reply, signal, dram_read, dram_write };

struct Message {
  Packet* packet;
  uint64_t dram_address;
  Cycle created;
  Cycle departure;
  Route route;
  uint8_t destination;
  uint8_t data_bytes = 0;
  uint8_t lane = 0;         // the home's bank
  uint8_t source_bank = 0;  // of a request
};

struct Arrival {
  Packet* packet;
  Cycle time;
  uint32_t order;
};

}  // namespace etsim::soc
