// Uses of what a launch has changed in the card's memory.
#pragma once

#include <algorithm>

#include "runtime/device.hpp"

namespace etsim::runtime {

using soc::Changes;

bool changes_any_byte(const Changes& changes, Device& device, soc::AddressRange range);

// The changed lines as ranges, with gaps of up to `most_between` bytes closed. None leaves its block.
std::vector<soc::AddressRange> changed_ranges(const Changes& changes, const Device& device,
                                              uint64_t most_between);

}  // namespace etsim::runtime
