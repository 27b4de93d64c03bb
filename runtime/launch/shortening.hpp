// The cycles of a long launch from the timing of its start. That is safe only while DRAM sets its pace from
// end to end.
#pragma once

#include "runtime/launch/trials.hpp"

namespace etsim::runtime {

inline constexpr double kShorteningError = 0.05;

// A launch that reads less, in capacities of the L3, is timed to its end.
inline constexpr uint64_t kShortestShortened = 4;

// With `untimed` undone. Nothing if the launch has to be timed to its end.
std::optional<LaunchReport> time_its_start(Trials& trials, Trial& untimed, const Footprint& footprint,
                                           const L3History& history, const WatchedLaunch& watched,
                                           uint64_t max_cycles);

}  // namespace etsim::runtime
