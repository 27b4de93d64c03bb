#include "sim/profile/samples.hpp"

#include <bit>

#include "soc/arch/address_space.hpp"
#include "soc/arch/cache_command.hpp"

namespace etsim::sim {
namespace {

constexpr unsigned kLevels = 28;

uint32_t line_key(uint64_t address, const isa::HartState& hart) {
  return soc::canonical(address, hart.id / soc::kHartsPerShire) / soc::kLineBytes | 1U << 31;
}

uint64_t scattered(unsigned level, uint64_t slot) {
  uint64_t bits = (slot * kLevels + level + 1) * 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 31) * 0xbf58'476d'1ce4'e5b9;
  return bits >> 40;
}

// Of the two slots that this one was merged from.
uint64_t kept_half(unsigned level, uint64_t slot) { return 2 * slot + scattered(level, slot) % 2; }

}  // namespace

uint64_t HartSamples::instant(unsigned level, uint64_t slot) {
  static const auto kInstants = [] {
    std::vector<std::array<uint64_t, kMostSlots>> all(kLevels);
    for (unsigned top = 0; top < kLevels; ++top) {
      for (uint64_t first = 0; first < kMostSlots; ++first) {
        uint64_t finest = first;
        for (unsigned each = top; each > 0; --each) finest = kept_half(each, finest);
        all[top][first] =
            (finest << kLogFirstSlotCycles) + scattered(0, finest) % (1U << kLogFirstSlotCycles);
      }
    }
    return all;
  }();
  return kInstants[level][slot];
}

void HartSamples::take(const Sample& sample) {
  samples_.push_back(sample);
  if (samples_.size() == kMostSlots) coarsen_to(level_ + 1);
  next_instant_ = instant(level_, samples_.size());
}

void HartSamples::coarsen_to(unsigned level) {
  for (; level_ < level; ++level_) {
    size_t slot = 0;
    for (; kept_half(level_ + 1, slot) < samples_.size(); ++slot)
      samples_[slot] = samples_[kept_half(level_ + 1, slot)];
    samples_.resize(slot);
    for (const Signal& signal : std::exchange(signals_, {})) {
      if (signals_.empty() || signals_.back().slot != signal.slot / 2) signals_.push_back({signal.slot / 2});
      Signal& merged = signals_.back();
      merged = {merged.slot, signal.line != 0 ? signal.line : merged.line, merged.shires | signal.shires,
                merged.harts | signal.harts};
    }
  }
}

HartSamples::Signal& HartSamples::signal_at(uint32_t cycle) {
  const uint32_t slot = uint64_t{cycle} >> (kLogFirstSlotCycles + level_);
  return !signals_.empty() && signals_.back().slot >= slot ? signals_.back()
                                                           : signals_.emplace_back(Signal{slot});
}

void HartSamples::note_read(uint64_t pc, uint32_t line) {
  polled_ = pc == last_reader_ && line == last_read_ ? line : 0;
  last_reader_ = pc;
  last_read_ = line;
}

void HartSamples::access(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc,
                         uint32_t cycle) {
  const uint32_t line =
      line_key(hart.x[in.memory.shape == isa::Shape::lanes ? in.rs2 : in.rs1] + in.immediate, hart);
  if (in.unit != isa::Unit::bypass) {
    if (line != polled_) polled_ = 0;
    return;
  }
  const bool changes_nothing = in.memory.direction == isa::Direction::atomic && hart.x[in.rs2] == 0 &&
                               in.memory.atomic != isa::Atomic::swap;
  if (in.memory.direction == isa::Direction::load || changes_nothing) return note_read(pc, line);
  polled_ = last_read_ = 0;
  signal_at(cycle).line = line;
}

void HartSamples::commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle) {
  if (csr == isa::kEvictVa || csr == isa::kFlushVa) {
    const uint32_t line = line_key(soc::CacheCommand(csr, value, hart).address, hart);
    note_read(hart.pc, line);
    if (polled_ == 0) signal_at(cycle).line = line;
  } else if (csr != isa::kTensorWait) {
    polled_ = 0;
  }
}

void HartSamples::sent_credits(unsigned shire, unsigned thread, uint32_t minions, uint32_t cycle) {
  Signal& signal = signal_at(cycle);
  signal.shires |= uint64_t{1} << shire;
  for (; minions != 0; minions &= minions - 1)
    signal.harts |= uint64_t{1} << (2 * std::countr_zero(minions) + thread);
}

}  // namespace etsim::sim
