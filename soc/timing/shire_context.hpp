// What the units of one shire have in common. Only that shire's thread touches it during a window.
#pragma once

#include "soc/arch/address_space.hpp"
#include "soc/arch/kernel_abi.hpp"
#include "soc/arch/outcome_log.hpp"
#include "soc/config.hpp"
#include "soc/isa/program.hpp"
#include "soc/support/arena.hpp"
#include "soc/timing/event_queue.hpp"
#include "soc/timing/observer.hpp"
#include "soc/timing/packet.hpp"

namespace etsim::soc {

struct ShireContext {
  ShireContext(const Config& config, const AddressSpace& memory, unsigned id)
      : config(config), memory(memory), id(id), packets(arena) {}

  bool has_flat_memory() const { return config.memory.model == kFlatMemory || ideal == Ideal::memory; }
  void count(Counter counter) { ++log.counters[counter]; }

  Packet& new_packet(Request request, Client client, uint64_t address) {
    Packet& packet = packets.take();
    packet.request = request;
    packet.client = client;
    packet.address = address;
    packet.shire = id;
    return packet;
  }

  static uint32_t pack_site(uint64_t pc, unsigned thread) { return static_cast<uint32_t>(pc) | thread; }
  Site site_of(const Packet& packet) const {
    const uint64_t code = program->address();
    return {code + static_cast<uint32_t>((packet.site & ~1U) - code),
            static_cast<uint16_t>(packet.shire * kHartsPerShire + packet.minion * kHartsPerMinion +
                                  (packet.site & 1))};
  }

  void drop_command(isa::HartState& hart, uint64_t pc, uint16_t error) const {
    hart.tensor_error |= error;
    if (observer != nullptr && error != 0)
      observer->dropped({pc, hart.id}, static_cast<isa::TensorError>(error));
  }
  void command_fault(isa::HartState& hart, uint64_t pc, uint64_t address) {
    in_scratchpad(address) ? log.command_fault(hart, pc, address) : drop_command(hart, pc, isa::kAccessFault);
  }

  // Every copy of a line's bytes goes through here, so that a checker can follow them.
  void move(uint64_t line, uint64_t bytes, const Line& from, Copy::Place from_place, Line& to,
            Copy::Place to_place, bool writes_back = false) const {
    merge_bytes(to, from, bytes);
    if (observer != nullptr) [[unlikely]] {
      observer->moved(line_of(line), bytes, {&from, from_place}, {&to, to_place, false, writes_back});
    }
  }

  // The request leaves the minion at `time`; if it yields, behind any other that leaves then.
  void send(Packet& packet, unsigned minion, Cycle time, bool yields = false) {
    packet.minion = minion;
    packet.order = 2 * minion + yields;
    packet.stage = Stage::leaving;
    packet.time = time + config.neighbourhood.request_cycles;
    queue.push(packet);
  }

  Arena arena;
  const Config config;
  const AddressSpace& memory;
  const unsigned id;
  const isa::Program* program = nullptr;
  ShireObserver* observer = nullptr;
  const std::array<AccessCounts, kMemoryShires>* dram_accesses = nullptr;  // as the window began
  Ideal ideal = Ideal::nothing;
  uint64_t cycles_before_launch = 0;
  Cycle last_return = 0;
  Cycle barriers_free_at = 0;
  Barriers barriers;
  OutcomeLog log;
  PacketPool packets;
  EventQueue queue;
};

}  // namespace etsim::soc
