// How small a change in cycles means anything. Moving code or buffers by a few bytes moves the cycles too, on
// a card as here, and every edit moves code.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sim/result/result.hpp"
#include "soc/config.hpp"

namespace etsim::sim {

// Both figures are in percent of the base's cycles.
struct ResolvedChange {
  double change = 0;  // the mean over the placements
  double spread = 0;  // a change no larger than this is neither a gain nor a regression
  size_t placements = 1;
};

// These two need results whose cycles can be compared.
ResolvedChange resolve_change(const Result& base, const Result& head);

// How many placements it takes to be sure. Ask again once that many have been measured.
size_t placements_wanted(const Result& base, const Result& head);

// The configuration's KEY=VALUE for one placement. The first, 0, is the one that the user configured.
std::vector<std::string> placement_settings(const soc::Config& config, size_t number);

}  // namespace etsim::sim
