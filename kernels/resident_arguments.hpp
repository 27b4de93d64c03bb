// The list of kernels that the resident kernel runs in one launch. Addresses are the device's.
#pragma once

#include "kernels/tensor.hpp"

namespace etsim::kernels {

// The kernels may use this much of each shire's scratchpad. The resident kernel keeps one line beyond it.
inline constexpr uint64_t kTunedScratchpadBytes = uint64_t{2} << 20;

// All shires together prefetch one round at a time.
inline constexpr uint64_t kPrefetchRoundBytes = uint64_t{64} << 10;

struct LineRange {
  uint64_t first;
  uint64_t lines;
};

enum class StepEnd : uint8_t {
  shire_barrier,  // the next step shares no line with this phase's results, nor they with its own
  evict_ranges,   // these two end a phase
  evict_whole_l2,
};

struct alignas(64) ResidentStep {
  uint64_t arguments;
  uint64_t next_arguments;
  uint64_t arrivals;     // a word that starts at 0, and to which each shire adds 1 at the end of each phase
  uint64_t ranges;       // LineRanges: what the phase has written
  uint64_t rounds;       // a table of the first address of each round of weights, in the order of their use
  uint32_t first_round;  // those that may be prefetched after this step
  uint32_t end_round;
  uint32_t phases_done;  // at its end
  uint16_t next_argument_lines;
  uint8_t range_count;
  uint8_t kernel;  // a Kernel
  StepEnd end;
  bool is_last;
};

struct ResidentArguments {
  uint64_t steps;
};

static_assert(sizeof(ResidentStep) == 64);

}  // namespace etsim::kernels
