// The 64 bytes that every cache and link moves at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "soc/isa/bytes.hpp"
#include "soc/memory_map.hpp"

namespace etsim::soc {

inline constexpr uint64_t kWholeLine = ~uint64_t{0};  // as a mask of bytes
inline constexpr uint64_t kNoLine = ~uint64_t{0};     // as an address

struct alignas(kLineBytes) Line {
  std::array<std::byte, kLineBytes> bytes;

  std::byte* at(uint64_t address) { return &bytes[address % kLineBytes]; }
  const std::byte* at(uint64_t address) const { return &bytes[address % kLineBytes]; }

  template <class T>
  T element(unsigned index) const {
    T value;
    std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
    return value;
  }
};

inline void merge_bytes(Line& line, const Line& data, uint64_t bytes) {
  if (bytes == kWholeLine) {
    line = data;
  } else {
    isa::copy_bytes(line.at(0), data.at(0), bytes);
  }
}

constexpr uint64_t byte_mask(uint64_t address, unsigned size) {
  return kWholeLine >> (kLineBytes - size) << address % kLineBytes;
}

}  // namespace etsim::soc
