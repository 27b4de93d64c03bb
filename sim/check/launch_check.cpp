#include "sim/check/launch_check.hpp"

#include <fmt/core.h>

#include "soc/arch/kernel_abi.hpp"

namespace etsim::sim::check {

LaunchCheck::LaunchCheck(const runtime::WatchedLaunch& launch, ScratchpadHistory& scratchpads)
    : layout_(launch), memory_(layout_, scratchpads, written_, ordering_) {
  for (unsigned id = 0; id <= soc::kMasterShire; ++id) shires_.emplace_back(id, layout_, written_);
}

void LaunchCheck::replay() {
  for (unsigned id = 0; id < shires_.size(); ++id) {
    ShireRecorder& shire = shires_[id];
    if (shire.events().empty()) continue;
    for (const Event& event : shire.events()) memory_.apply(event, id);
    shire.clear_events();
  }
}

void LaunchCheck::window_ended(uint32_t cycle) {
  replay();
  memory_.tidy(cycle, hazards_);
}

HazardList LaunchCheck::finish() {
  replay();
  ordering_.sort();
  HazardList hazards = hazards_;
  for (const ShireRecorder& shire : shires_) hazards.add(shire.hazards());
  std::vector<OwnStack> stacks;
  stacks.reserve(kHarts);
  for (unsigned id = 0; id < kHarts; ++id) stacks.push_back(hart(id).own_stack);
  find_overflows(std::move(stacks), layout_, hazards);
  // What a launch that was cut short leaves behind says nothing.
  const bool complete = all_returned();
  memory_.finish(complete, hazards);
  if (complete) {
    find_leftover_credits(hazards);
    find_leftover_arrivals(hazards);
  }
  return hazards;
}

bool LaunchCheck::all_returned() const {
  for (unsigned id = 0; id < kHarts; ++id) {
    if (layout_.is_launched(id) && !hart(id).returned) return false;
  }
  return true;
}

void LaunchCheck::find_leftover_credits(HazardList& hazards) const {
  for (unsigned id = 0; id < kHarts; ++id) {
    for (unsigned counter = 0; counter < 2; ++counter) {
      const unsigned credits = hart(id).credits_left[counter];
      if (credits == 0) continue;
      hazards.add(
          {.kind = Kind::leftover_credit,
           .site = {hart(id).last_pc, static_cast<uint16_t>(id)},
           .what = fmt::format("returns with {} credit{} left on counter {}", credits,
                               credits == 1 ? "" : "s", counter),
           .missing = fmt::format("a write of {} to fcc for each credit, or one signal fewer", counter),
           .other = ordering_.unanswered_sender(id, counter),
           .other_role = "sent by"});
    }
  }
}

void LaunchCheck::find_leftover_arrivals(HazardList& hazards) const {
  for (unsigned shire = 0; shire <= soc::kMasterShire; ++shire) {
    const std::span<const uint8_t> counts = shires_[shire].barrier_counts();
    for (unsigned barrier = 0; barrier < counts.size(); ++barrier) {
      if (counts[barrier] == 0) continue;
      for (const Event& arrival : ordering_.arrivals(shire, barrier)) {
        hazards.add({.kind = Kind::leftover_credit,
                     .site = arrival.site,
                     .what = fmt::format("joins barrier {} of shire {}, which is left at a count of {} of {}",
                                         barrier, shire, counts[barrier], arrival.operand + 1),
                     .missing = "the other harts' arrivals, or a limit of the number of harts minus one"});
      }
    }
  }
}

uint64_t LaunchCheck::peak_stack_bytes() const {
  uint64_t peak = 0;
  for (unsigned id = 0; id < kHarts; ++id)
    peak = std::max(peak, layout_.stacks().top_of(id) - hart(id).lowest_stack_address);
  return peak;
}

}  // namespace etsim::sim::check
