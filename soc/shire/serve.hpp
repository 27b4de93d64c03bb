// What a request does to the line that it has reached.
#pragma once

#include <bit>

#include "soc/isa/access.hpp"
#include "soc/packet.hpp"

namespace etsim::soc {

constexpr bool changes_memory(Request request) {
  return request == Request::write || request == Request::write_around || request == Request::atomic;
}

inline void merge_bytes(Line& line, const Line& data, uint64_t bytes) {
  if (bytes == kWholeLine) {
    line = data;
  } else {
    isa::copy_bytes(line.at(0), data.at(0), bytes);
  }
}

inline void apply(Packet& packet, Line& line) {
  if (packet.request == Request::atomic) {
    const unsigned size = std::popcount(packet.bytes);
    const uint64_t old = isa::read_unsigned(line.at(packet.address), size);
    const uint64_t result =
        isa::atomic_result(packet.atomic, size, old, packet.operand, packet.data.element<uint64_t>(0));
    packet.data = line;
    std::memcpy(line.at(packet.address), &result, size);
  } else if (changes_memory(packet.request)) {
    merge_bytes(line, packet.data, packet.bytes);
  } else {
    packet.data = line;
  }
}

}  // namespace etsim::soc
