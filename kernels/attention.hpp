// What the host must know of the kernels that give each query a shire.
#pragma once

#include "kernels/arguments.hpp"

namespace etsim::kernels {

// Two floats for each position must fit a shire's scratchpad.
inline constexpr int64_t kMostShirePositions = 220'000;

// As for flash attention, but v is [positions, value size, key heads, sequences] with an even value size, and
// the result's rows start on multiples of 8 bytes.
using AttentionArguments = FlashAttentionArguments;

}  // namespace etsim::kernels
