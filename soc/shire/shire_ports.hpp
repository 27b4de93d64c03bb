// The ways out of a shire's cache: back to its minions, and onto the mesh.
#pragma once

#include <array>
#include <vector>

#include "soc/fabric/message.hpp"
#include "soc/minion/minion.hpp"
#include "soc/timing/calendar.hpp"
#include "soc/timing/shire_context.hpp"

namespace etsim::soc {

inline constexpr unsigned kNeighbourhoods = kMinionsPerShire / kMinionsPerNeighbourhood;
inline constexpr unsigned kEveryBank = (1U << kBanks) - 1;

// The line under which a request waits in its own shire. A copy waits where it is to be written.
inline uint64_t queued_line(const Packet& packet) {
  return line_of(packet.request == Request::copy_to_scratchpad ? packet.operand : packet.address);
}

struct ShirePorts {
  explicit ShirePorts(ShireContext& shire) : shire(shire) {}

  // The packet reaches its minion at `time`.
  void deliver(Packet& packet, Cycle time) {
    packet.time = time;
    minions[packet.minion]->deliver(packet);
    wake_at[packet.minion] = std::min(wake_at[packet.minion], time);
  }

  // The reply leaves the cache at `time`.
  void reply(Packet& packet, Level served_by, Cycle time) {
    if (packet.client == Client::nobody) return shire.packets.release(packet);
    packet.level = served_by;
    time = response_paths[packet.minion / kMinionsPerNeighbourhood].book(time, 1);
    finish(packet, time + shire.config.neighbourhood.response_cycles);
  }

  // For a command to a whole cache, which another shire may have given.
  void acknowledge(Packet& packet, Level level, Cycle now, Cycle time) {
    if (packet.shire == shire.id) return reply(packet, level, time);
    signal(packet, Stage::returned, packet.shire, now, time + shire.config.l2.remote_scratchpad_cycles);
  }

  void finish(Packet& packet, Cycle time) {
    if (packet.followers != nullptr || packet.client == Client::instruction_cache) [[unlikely]] {
      return finish_for_many(packet, time);
    }
    deliver(packet, time);
  }

  // `now` is the time of the event that sends it, which decides its place in the mesh's order.
  void to_home(Packet& packet, Cycle now, Cycle departure) {
    const uint64_t address = packet.address;
    const bool writes = packet.request == Request::write || packet.request == Request::write_around;
    const bool one_half = packet.bytes >> kLineBytes / 2 == 0 || packet.bytes << kLineBytes / 2 == 0;
    packet.stage = Stage::at_home;
    outbox.push_back({.packet = &packet,
                      .dram_address = 0,
                      .created = now,
                      .departure = departure,
                      .route = Route::request,
                      .destination = static_cast<uint8_t>(in_scratchpad(address) ? scratchpad_shire(address)
                                                                                 : l3_home(address)),
                      .data_bytes = static_cast<uint8_t>(!writes    ? 0
                                                         : one_half ? kLineBytes / 2
                                                                    : kLineBytes),
                      .lane = static_cast<uint8_t>(home_bank(address)),
                      .source_bank = static_cast<uint8_t>(l2_place(queued_line(packet)) % kBanks)});
  }

  void to_origin(Packet& packet, Cycle now, Cycle departure) {
    const bool reads = packet.request == Request::read || packet.request == Request::copy_to_scratchpad;
    packet.stage = Stage::returned;
    outbox.push_back({&packet, 0, now, departure, Route::reply, packet.shire,
                      static_cast<uint8_t>(reads ? kLineBytes : 0),
                      static_cast<uint8_t>(home_bank(packet.address))});
  }

  void signal(Packet& packet, Stage there, unsigned destination, Cycle now, Cycle departure) {
    packet.stage = there;
    outbox.push_back({&packet, 0, now, departure, Route::signal, static_cast<uint8_t>(destination)});
  }

  // A packet that comes along returns when the DRAM is through.
  void to_dram(Route route, uint64_t address, Packet* waiting, Cycle now, Cycle departure) {
    if (waiting != nullptr) waiting->stage = Stage::from_dram;
    outbox.push_back({waiting, address, now, departure, route, static_cast<uint8_t>(shire.id)});
  }

  ShireContext& shire;
  std::array<Cycle, kMinionsPerShire> wake_at{};
  std::array<Arena::Pointer<Minion>, kMinionsPerShire> minions;
  std::vector<InstructionCache> instruction_caches;
  std::vector<Calendar> response_paths{kNeighbourhoods, Calendar(2, 256)};
  std::vector<Message> outbox;

 private:
  void finish_for_many(Packet& packet, Cycle time);
};

inline void ShirePorts::finish_for_many(Packet& packet, Cycle time) {
  if (packet.client == Client::instruction_cache) {
    InstructionCache& cache = instruction_caches[packet.minion / kMinionsPerNeighbourhood];
    if (packet.request == Request::prefetch) {
      cache.prefetched(packet.address, time);
      return shire.packets.release(packet);
    }
    time = cache.fill(packet.address, time);
    for (unsigned number = packet.minion; number < packet.minion + kMinionsPerNeighbourhood; ++number) {
      minions[number]->resume_fetching(time);
      wake_at[number] = minions[number]->next_time();
    }
    return shire.packets.release(packet);
  }
  for (Packet* member = &packet; member != nullptr; member = std::exchange(member->followers, nullptr)) {
    shire.move(packet.address, kWholeLine, packet.data, Copy::in_flight, member->data, Copy::in_flight);
    deliver(*member, time);
  }
}

}  // namespace etsim::soc
