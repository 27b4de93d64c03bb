// Random bytes trap at once. These programs mostly go on, through races, misuse and odd addresses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/fuzz/targets.hpp"

namespace etsim::fuzz {

// An input of the execution target, of at most about 2 KB.
std::vector<std::byte> guest_program(uint32_t seed);

// The same input with a few more instructions somewhere.
std::vector<std::byte> with_insertion(Bytes input, uint32_t seed);

}  // namespace etsim::fuzz
