// What a request does to the line that it has reached.
#pragma once

#include <bit>

#include "soc/isa/access.hpp"
#include "soc/timing/shire_context.hpp"

namespace etsim::soc {

constexpr bool changes_memory(Request request) {
  return request == Request::write || request == Request::write_around || request == Request::atomic;
}

// `now` is past the packet's own time if it has waited for its line.
inline void apply(const ShireContext& shire, Packet& packet, Line& line, Copy::Place place, Cycle now) {
  if (packet.request == Request::atomic) [[unlikely]] {
    const unsigned size = std::popcount(packet.bytes);
    const uint64_t old = isa::read_unsigned(line.at(packet.address), size);
    const uint64_t result =
        isa::atomic_result(packet.atomic, size, old, packet.operand, packet.data.element<uint64_t>(0));
    packet.data = line;
    if (shire.observer != nullptr)
      shire.observer->loaded(shire.site_of(packet), line_of(packet.address), packet.bytes, {&line, place},
                             now);
    std::memcpy(line.at(packet.address), &result, size);
    // One that leaves the value as it is serves as a load.
    if (shire.observer != nullptr && (result != old || packet.atomic == isa::Atomic::swap))
      shire.observer->stored(shire.site_of(packet), line_of(packet.address), packet.bytes, {&line, place},
                             now);
  } else if (changes_memory(packet.request)) {
    shire.move(packet.address, packet.bytes, packet.data, Copy::in_flight, line, place);
  } else {
    shire.move(packet.address, kWholeLine, line, place, packet.data, Copy::in_flight);
  }
}

inline void apply_at_home(const ShireContext& shire, Packet& packet, Cycle now) {
  shire.memory.use_line(packet.address, [&](Line& line) { apply(shire, packet, line, Copy::home, now); });
}

// The last step of `tensor_load_l2`.
inline void copy_to_scratchpad(const ShireContext& shire, const Packet& packet) {
  Line& destination = shire.memory.line(packet.operand);
  destination = packet.data;
  if (shire.observer == nullptr) return;
  shire.observer->loaded(shire.site_of(packet), packet.address, kWholeLine, {&packet.data, Copy::in_flight},
                         packet.time);
  shire.observer->stored(shire.site_of(packet), packet.operand, kWholeLine, {&destination, Copy::home},
                         packet.time);
}

}  // namespace etsim::soc
