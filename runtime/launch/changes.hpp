// Uses of what a launch has changed in the card's memory.
#pragma once

#include <algorithm>

#include "runtime/device.hpp"

namespace etsim::runtime {

using soc::Changes;

template <size_t Size>
void swap_bytes(std::array<std::byte, Size>& held, std::span<std::byte> memory) {
  const std::array<std::byte, Size> was = held;
  std::ranges::copy(memory.first<Size>(), held.begin());
  std::ranges::copy(was, memory.begin());
}

// Undoes the launch, at no cost. A second call does it again.
void swap_with_memory(Changes& changes, Device& device);

bool changes_any_byte(const Changes& changes, Device& device, soc::AddressRange range);

// The changed lines as ranges, with gaps of up to `most_between` bytes closed. None leaves its block.
std::vector<soc::AddressRange> changed_ranges(const Changes& changes, const Device& device,
                                              uint64_t most_between);

}  // namespace etsim::runtime
