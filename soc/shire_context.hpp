// What the units of one shire have in common. Only that shire's thread touches it during a window.
#pragma once

#include "soc/address_space.hpp"
#include "soc/config.hpp"
#include "soc/event_queue.hpp"
#include "soc/isa/program.hpp"
#include "soc/kernel_abi.hpp"
#include "soc/outcome_log.hpp"
#include "soc/packet.hpp"

namespace etsim::soc {

struct ShireContext {
  ShireContext(const Config& config, const AddressSpace& memory, unsigned id)
      : config(config), memory(memory), id(id) {}

  void count(Counter counter) { ++log.counters[counter]; }

  Packet& new_packet(Request request, Client client, uint64_t address) {
    Packet& packet = packets.take();
    packet.request = request;
    packet.client = client;
    packet.address = address;
    packet.shire = id;
    return packet;
  }

  // The request leaves the minion at `time`; if it yields, behind any other that leaves then.
  void send(Packet& packet, unsigned minion, Cycle time, bool yields = false) {
    packet.minion = minion;
    packet.order = 2 * minion + yields;
    packet.stage = Stage::leaving;
    packet.time = time + config.neighbourhood.request_cycles;
    queue.push(packet);
  }

  const Config config;
  const AddressSpace& memory;
  const unsigned id;
  const isa::Program* program = nullptr;
  uint64_t cycles_before_launch = 0;
  Cycle last_return = 0;
  Cycle barriers_free_at = 0;
  Barriers barriers;
  OutcomeLog log;
  PacketPool packets;
  EventQueue queue;
};

}  // namespace etsim::soc
