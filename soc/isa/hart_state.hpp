// What a program can see of one hart.
#pragma once

#include <array>
#include <cstdint>

namespace etsim::isa {

inline constexpr unsigned kLanes = 8;
inline constexpr unsigned kVectorBytes = 32;
inline constexpr uint8_t kAllLanes = 0xff;
inline constexpr uint8_t kDiscardedRegister = 32;  // writes to x0 go here, so that none needs a test

using Vector = uint32_t __attribute__((vector_size(kVectorBytes)));
using SignedVector = int32_t __attribute__((vector_size(kVectorBytes)));

struct HartState {
  uint64_t pc = 0;
  std::array<uint8_t, 8> m{kAllLanes};
  uint32_t fflags = 0;
  uint8_t frm = 0;
  uint8_t gather_progress = 0;
  uint16_t id = 0;
  std::array<uint64_t, 33> x{};
  std::array<uint16_t, 2> credits{};
  uint16_t tensor_mask = 0;
  uint16_t tensor_error = 0;
  uint32_t tensor_coop = 0;
  uint64_t conv_size = 0;
  uint64_t conv_control = 0;
  alignas(kVectorBytes) Vector f[32]{};  // std::array would drop the type's attribute

  unsigned thread() const { return id & 1U; }
};

// All ones in the lanes that `mask` names.
inline Vector lane_bits(unsigned mask) {
  constexpr Vector kLaneBit{1, 2, 4, 8, 16, 32, 64, 128};
  return (Vector)((kLaneBit & mask) != 0);
}

inline void write_lanes(Vector& target, const Vector& value, unsigned mask) {
  if (mask == kAllLanes) [[likely]] {
    target = value;
  } else {
    const Vector chosen = lane_bits(mask);
    target = (value & chosen) | (target & ~chosen);
  }
}

inline Vector broadcast(uint32_t word) { return Vector{} + word; }

constexpr uint64_t bits(uint64_t value, unsigned high, unsigned low) {
  return value >> low & ((uint64_t{2} << (high - low)) - 1);
}
constexpr bool bit(uint64_t value, unsigned position) { return (value >> position & 1) != 0; }
constexpr int64_t sign_extend(uint64_t value, unsigned width) {
  return static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}

}  // namespace etsim::isa
