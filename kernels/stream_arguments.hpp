// What the host and the streaming kernels agree on.
#pragma once

#include "kernels/arguments.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

namespace etsim::kernels {

inline constexpr uint64_t kMailboxBytes = 2048;  // a line for each minion, at the start of the scratchpad

// The room that a column of x takes in the scratchpad, at any alignment.
constexpr uint64_t staged_column_bytes(int64_t length) { return length * sizeof(float) + 64; }

struct GateUpArguments {
  Tensor gate;  // two matrices of weights, of one shape and format, and equally aligned within a cache line
  Tensor up;
  Tensor x;
  Tensor result;
  int32_t variant;  // kSwiGlu or kGeGlu
  int32_t padding = 0;
};

struct ExpertStreamArguments {
  MulMatIdArguments product;
  Tensor columns;  // its x, as one matrix
};

}  // namespace etsim::kernels

#pragma GCC diagnostic pop
