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

// A further measurement of a sampled run: of each kind whose kernel has been edited, one more occurrence.
class Occurrences {
 public:
  // `contenders` are all the results of the same trace.
  Occurrences(const Result& result, std::span<const Result> contenders, size_t number);

  std::optional<std::string> pattern() const;  // for --only; nothing if the whole run is needed
  int64_t total_with(const Result& placed) const;

 private:
  int64_t other_cycles_ = 0;
  std::map<size_t, int64_t> counts_;  // of each one's kind, by its index
};

}  // namespace etsim::sim
