// What each hart was doing at a few hundred instants of a launch, which are the same for all harts.
//
// Time is cut into equal slots, with one instant at a seeded place in each, so that no loop keeps step with
// them. When a hart has too many, pairs of slots merge and keep one of their two instants.
#pragma once

#include <cstdint>
#include <vector>

#include "soc/isa/instruction.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::sim {

class HartSamples {
 public:
  static constexpr size_t kMostSlots = 512;

  struct Sample {
    uint32_t pc;      // from the start of the code
    uint32_t polled;  // the line that it reads again and again, or 0
    soc::Cause cause;
  };

  // What it told others within a slot.
  struct Signal {
    uint32_t slot;
    uint32_t line = 0;    // the last that it wrote past the L1, or flushed
    uint64_t shires = 0;  // it sent credits to these harts of these
    uint64_t harts = 0;
  };

  // Stretches come in order, without gaps.
  void add(uint32_t pc, soc::Cause cause, uint32_t until) {
    while (next_instant_ < until) take({pc, polled_, cause});
  }
  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle) {
    if (in.unit == isa::Unit::bypass || (polled_ != 0 && in.has(isa::kUsesL1))) access(hart, in, pc, cycle);
  }
  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle);
  void sent_credits(unsigned shire, unsigned thread, uint32_t minions, uint32_t cycle);

  // Afterwards all harts are brought to the coarsest of their levels.
  unsigned level() const { return level_; }
  void coarsen_to(unsigned level);
  static uint64_t instant(unsigned level, uint64_t slot);

  const std::vector<Sample>& samples() const { return samples_; }  // until it returned
  const std::vector<Signal>& signals() const { return signals_; }

 private:
  static constexpr unsigned kLogFirstSlotCycles = 4;

  void take(const Sample& sample);
  void access(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle);
  void note_read(uint64_t pc, uint32_t line);
  Signal& signal_at(uint32_t cycle);

  uint64_t next_instant_ = instant(0, 0);
  uint32_t polled_ = 0;
  uint32_t last_read_ = 0;
  uint64_t last_reader_ = 0;
  unsigned level_ = 0;
  std::vector<Sample> samples_;
  std::vector<Signal> signals_;
};

}  // namespace etsim::sim
