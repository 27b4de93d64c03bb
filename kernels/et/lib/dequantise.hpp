// A block of any format's weights, eight at a time.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

// In integers, so that the compiler can keep one scale for all of a block.
struct StoredBlock {
  uint64_t address;

  ETSIM_INLINE uint32_t byte(int at) const { return read<uint8_t>(address + at); }
  ETSIM_INLINE float half(int at) const {
    const uint32_t bits = read<uint16_t>(address + at);
    const uint32_t size = bits & 0x7fff;
    const uint32_t widened = size < 0x400 ? 0 : (size << 13) + (size < 0x7c00 ? 0x3800'0000 : 0x7000'0000);
    return __builtin_bit_cast(float, (bits ^ size) << 16 | widened);
  }
};

// Calls `use(weights, first)` for each vector. It takes vectors 0 and 1.
template <class Layout, int kFirst = 0, class Use>
ETSIM_INLINE void for_each_eight(StoredBlock block, Use use) {
  constexpr Vector<0> kWeights;
  constexpr Vector<1> kScale;
  constexpr Field kField = Layout::field(kFirst);
  const Scale scale = Layout::scale(block, kFirst);
  gather_bytes(kWeights, kLaneNumbers, block.address + kField.at);
  broadcast(kScale, scale.factor);
  if constexpr (kField.bits < 8) {
    shift_left<32 - kField.shift - kField.bits>(kWeights, kWeights);
    shift_right<32 - kField.bits>(kWeights, kWeights);
  }
  if constexpr (kField.bias != 0) add_integer<-kField.bias>(kWeights, kWeights);
  integer_to_float(kWeights, kWeights);
  multiply(kWeights, kWeights, kScale);
  if (scale.minimum != 0) {
    broadcast(kScale, scale.minimum);
    subtract(kWeights, kWeights, kScale);
  }
  use(kWeights, kFirst);
  if constexpr (kFirst + kLanes < Layout::kFormat.elements)
    for_each_eight<Layout, kFirst + kLanes>(block, use);
}

}  // namespace etsim::kernels::et
