// The part of a random program that works on registers, and its control flow.
#pragma once

#include <functional>

#include "tests/soc/random/source.hpp"

namespace etsim::test {

// Touches no vector state, so it may run beside a tensor operation.
void write_integer_instruction(RandomSource& source);

void write_register_instruction(RandomSource& source);

// Calls `write_one` `count` times, putting some of its output under branches, in loops and in subroutines.
void write_control_flow(RandomSource& source, int count, const std::function<void()>& write_one);

}  // namespace etsim::test
