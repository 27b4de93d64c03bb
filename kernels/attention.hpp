// The argument block of attention without flash attention, as one launch.
#pragma once

#include "kernels/tensor.hpp"

namespace etsim::kernels {

// Two floats for each position fit a shire's scratchpad, below the stacks.
inline constexpr int64_t kMostFusedPositions = 240'000;

// All rows but the mask's are dense. Each of k's heads serves as many neighbouring heads of q.
struct AttentionArguments {
  Tensor q;       // [key size, tokens, heads, sequences]
  Tensor k;       // F16: [key size, positions, key heads, sequences]
  Tensor v;       // F16: [positions, value size, key heads, sequences]; the value size is even
  Tensor mask;    // optional: [positions, at least the tokens], repeated over heads and sequences
  Tensor result;  // [value size, heads, tokens, sequences]; its rows start on multiples of 8 bytes
  float scale;
};

}  // namespace etsim::kernels
