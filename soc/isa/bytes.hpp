// Unaligned and partial moves of bytes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace etsim::isa {

template <class T>
T read_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline uint64_t read_unsigned(const std::byte* from, unsigned size) {
  switch (size) {
    case 1: return read_as<uint8_t>(from);
    case 2: return read_as<uint16_t>(from);
    case 4: return read_as<uint32_t>(from);
    default: return read_as<uint64_t>(from);
  }
}

// Copies the bytes that have a bit in `mask`.
inline void copy_bytes(std::byte* to, const std::byte* from, uint64_t mask) {
  while (mask != 0) {
    const int first = std::countr_zero(mask);
    const int count = std::countr_one(mask >> first);
    std::memcpy(to + first, from + first, count);
    mask &= mask + (uint64_t{1} << first);
  }
}

}  // namespace etsim::isa
