// What TLM-2.0's base protocol asks of a target that is a memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <tlm>

#include "soc/memory_map.hpp"

namespace etsim::soc {

// The addresses that it covers. The standard forbids a width of 0, but that is a new payload's.
inline unsigned width_of(const tlm::tlm_generic_payload& payload) {
  const unsigned width = payload.get_streaming_width();
  return width == 0 ? payload.get_data_length() : std::min(width, payload.get_data_length());
}

// `dram` starts at kUserDramBase. Returns what it has from the payload's address on.
inline std::span<std::byte> addressed(const tlm::tlm_generic_payload& payload, std::span<std::byte> dram) {
  return dram.subspan(std::min<uint64_t>(payload.get_address() - kUserDramBase, dram.size()));
}

// Obeys the command, the byte enables and the streaming width, and sets the response. True if it has read or
// written.
inline bool serve_payload(tlm::tlm_generic_payload& payload, std::span<std::byte> dram) {
  const std::span<std::byte> bytes = addressed(payload, dram);
  const unsigned length = payload.get_data_length();
  const unsigned width = width_of(payload);
  const unsigned char* const enables = payload.get_byte_enable_ptr();
  payload.set_response_status(length == 0            ? tlm::TLM_BURST_ERROR_RESPONSE
                              : width > bytes.size() ? tlm::TLM_ADDRESS_ERROR_RESPONSE
                              : enables != nullptr && payload.get_byte_enable_length() == 0
                                  ? tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE
                                  : tlm::TLM_OK_RESPONSE);
  if (payload.is_response_error() || payload.get_command() == tlm::TLM_IGNORE_COMMAND) return false;
  auto* const data = reinterpret_cast<std::byte*>(payload.get_data_ptr());
  for (uint64_t at = 0, step = enables != nullptr ? 1 : width; at < length; at += step) {
    std::byte* const stored = &bytes[at % width];
    const bool enabled =
        enables == nullptr || enables[at % payload.get_byte_enable_length()] == TLM_BYTE_ENABLED;
    // The chip's L3 works on the memory's own bytes, and then there is nothing to move.
    if (!enabled || stored == data + at) continue;
    std::memmove(payload.is_write() ? stored : data + at, payload.is_write() ? data + at : stored,
                 std::min(step, length - at));
  }
  return true;
}

// Debug transport has only a command, an address and a length. Returns how many of the bytes there are.
inline unsigned serve_debug_payload(tlm::tlm_generic_payload& payload, std::span<std::byte> dram) {
  const std::span<std::byte> bytes = addressed(payload, dram);
  const unsigned count = std::min<uint64_t>(payload.get_data_length(), bytes.size());
  if (count != 0 && payload.is_write()) std::memmove(bytes.data(), payload.get_data_ptr(), count);
  if (count != 0 && payload.is_read()) std::memmove(payload.get_data_ptr(), bytes.data(), count);
  return count;
}

}  // namespace etsim::soc
