// Chips whose timing differs from the card's, for finding kernels that are right only by luck.
#pragma once

#include <cstdint>

#include "soc/config.hpp"

namespace etsim::soc {

// Multiplies each latency and interval by a factor of its own, from 1/4 to 4, within its range.
Config perturbed(Config config, uint32_t seed);

}  // namespace etsim::soc
