// Runs on a shire's own thread: judges what one shire can know by itself, and records the rest as events.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sim/check/command_rules.hpp"
#include "sim/check/event.hpp"
#include "sim/check/own_stacks.hpp"
#include "sim/check/register_rules.hpp"

namespace etsim::sim::check {

class ShireRecorder final : public soc::ShireObserver {
 public:
  struct Hart {
    uint64_t lowest_stack_address = 0;
    OwnStack own_stack;
    std::array<Region, 4> recent_regions{};
    std::array<uint32_t, 2> command_cycles{};  // of the last tensor load and the last tensor store
    std::array<uint64_t, 2> command_pcs{};
    uint64_t last_pc = 0;
    std::array<uint16_t, 2> credits_left{};
    bool returned = false;
  };

  ShireRecorder(unsigned shire, const MemoryLayout& layout, const LineFilter& written);

  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle) override;
  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle) override;
  void dropped(soc::Site site, isa::TensorError error) override { commands_.dropped(site, error); }
  void starved(uint64_t line, uint32_t cycles) override;
  void loaded(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy, uint32_t cycle) override;
  void stored(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy, uint32_t cycle) override;
  void moved(uint64_t line, uint64_t bytes, soc::Copy from, soc::Copy to) override;
  void credits_sent(soc::Site site, unsigned shire, unsigned number, uint32_t minions,
                    uint32_t cycle) override;
  void hart_ended(const isa::HartState& hart, bool returned) override;
  void barriers_ended(std::span<const uint8_t, 32> counts) override;

  const std::vector<Event>& events() const { return events_; }
  void clear_events();

  const HazardList& hazards() const { return hazards_; }
  const Hart& hart(unsigned id) const { return harts_[id % soc::kHartsPerShire]; }
  std::span<const uint8_t> barrier_counts() const { return barrier_counts_; }

 private:
  static constexpr size_t kFreshBits = 1024;

  Hart& state_of(unsigned id) { return harts_[id % soc::kHartsPerShire]; }
  uint64_t stack_bottom(unsigned id) const { return layout_.stacks().top_of(id) - layout_.stacks().bytes; }
  bool is_followed(uint64_t line) const {
    return written_.may_hold(line) || fresh_[line / soc::kLineBytes % kFreshBits];
  }
  void follow(uint64_t line) { fresh_.set(line / soc::kLineBytes % kFreshBits); }

  const isa::Instruction& instruction_at(uint64_t pc);  // of an access that passes the L1 by
  // Null unless the access is an atomic.
  const isa::Instruction* atomic_at(uint64_t pc, soc::Copy copy);
  void check_mask(const isa::HartState& hart, uint64_t pc);
  void deepen_stack(soc::Site site, uint64_t address);
  const Region& check_bounds(soc::Site site, uint64_t line, uint64_t bytes, bool writes);
  void report_out_of_bounds(soc::Site site, uint64_t address, bool writes);
  void record_access(Event::Type type, soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy,
                     uint32_t cycle);
  void record_sent_line(soc::Site site, uint64_t address, isa::Wait wait, bool past_l2, uint32_t cycle);

  unsigned shire_;
  const MemoryLayout& layout_;
  const LineFilter& written_;
  std::bitset<kFreshBits> fresh_;  // like `written_`, for this window
  std::vector<Event> events_;
  std::array<Hart, soc::kHartsPerShire> harts_;
  std::array<uint8_t, 32> barrier_counts_{};
  std::unordered_map<uint64_t, isa::Instruction> decoded_;
  HazardList hazards_;
  CommandRules commands_{shire_, layout_, hazards_};
  RegisterRules registers_{hazards_};
  // The latest global atomic, by sub-bank.
  struct Atomic {
    soc::Site site;
    uint64_t address;
    uint32_t cycle;
  };
  std::array<std::optional<Atomic>, soc::kBanks * soc::kBanks> atomics_;
};

}  // namespace etsim::sim::check
