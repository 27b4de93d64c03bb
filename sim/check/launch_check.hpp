// The check of one launch. Shires record in parallel; between windows their events are replayed in the order
// of their numbers, so that no finding depends on the host's threads.
#pragma once

#include <deque>

#include "sim/check/shadow_memory.hpp"
#include "sim/check/shire_recorder.hpp"

namespace etsim::sim::check {

class LaunchCheck final : public soc::LaunchObserver {
 public:
  LaunchCheck(const runtime::WatchedLaunch& launch, ScratchpadHistory& scratchpads);

  soc::ShireObserver* shire(unsigned id) override { return &shires_.at(id); }
  void window_ended(uint32_t cycle) override;

  // Call it once, after the launch.
  HazardList finish();
  uint64_t peak_stack_bytes() const;

 private:
  void replay();
  bool all_returned() const;
  void find_leftover_credits(HazardList& hazards) const;
  void find_leftover_arrivals(HazardList& hazards) const;
  const ShireRecorder::Hart& hart(unsigned id) const { return shires_[shire_of(id)].hart(id); }

  MemoryLayout layout_;
  LineFilter written_;
  Ordering ordering_;
  ShadowMemory memory_;
  std::deque<ShireRecorder> shires_;
  HazardList hazards_;  // those judged so far
};

}  // namespace etsim::sim::check
