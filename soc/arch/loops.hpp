// What the loop of a hart that never ends does, read off its code.
#pragma once

#include <cstdint>
#include <span>

#include "soc/isa/program.hpp"

namespace etsim::soc {

struct Loop {
  enum Way : uint8_t { reads_nothing, reads_the_l1, evicts_and_reads, reads_past_the_l1 };

  uint64_t pc = 0;  // of the load that polls, or else of its start. All harts in it have the same
  Way way = reads_nothing;
  bool stores = false;
};

// `targets` are those of all its jumps, in order.
Loop loop_through(const isa::Program& program, std::span<const uint64_t> targets);

// The innermost one around the hart, or around its caller. Without one it has the hart's own place.
Loop loop_around(const isa::Program& program, const isa::HartState& hart);

}  // namespace etsim::soc
