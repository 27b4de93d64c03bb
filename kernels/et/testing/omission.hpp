// The arguments of the two-hart norm that leaves one step of its exchange out.
#pragma once

#include "kernels/arguments.hpp"

namespace etsim::kernels {

enum class Step : uint32_t { none, flush, signal, await, evict };

struct Omission {
  Step step;
  uint32_t thread;
};

struct FaultyNormArguments {
  NormMulArguments norm;
  Omission omission;
};

}  // namespace etsim::kernels
