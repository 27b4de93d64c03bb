#include "sim/instrument/observer_fan_out.hpp"

#include <deque>
#include <utility>

namespace etsim::sim {
namespace {

using soc::Copy;
using soc::Site;

class ShireFanOut final : public soc::ShireObserver {
 public:
  explicit ShireFanOut(std::vector<soc::ShireObserver*> targets) : targets_(std::move(targets)) {}

  void reached(const isa::HartState& hart, const isa::Instruction& in, uint32_t cycle) override {
    for (auto* target : targets_) target->reached(hart, in, cycle);
  }
  void dropped(Site site, isa::TensorError error) override {
    for (auto* target : targets_) target->dropped(site, error);
  }
  void starved(uint64_t line, uint32_t cycles) override {
    for (auto* target : targets_) target->starved(line, cycles);
  }
  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle) override {
    for (auto* target : targets_) target->issued(hart, in, pc, cycle);
  }
  void stalled(Site site, soc::Cause cause, uint32_t from, uint32_t until) override {
    for (auto* target : targets_) target->stalled(site, cause, from, until);
  }
  void commanded(const isa::HartState& hart, isa::Csr csr, uint64_t value, uint32_t cycle) override {
    for (auto* target : targets_) target->commanded(hart, csr, value, cycle);
  }
  void loaded(Site site, uint64_t line, uint64_t bytes, Copy copy, uint32_t cycle) override {
    for (auto* target : targets_) target->loaded(site, line, bytes, copy, cycle);
  }
  void stored(Site site, uint64_t line, uint64_t bytes, Copy copy, uint32_t cycle) override {
    for (auto* target : targets_) target->stored(site, line, bytes, copy, cycle);
  }
  void moved(uint64_t line, uint64_t bytes, Copy from, Copy to) override {
    for (auto* target : targets_) target->moved(line, bytes, from, to);
  }
  void credits_sent(Site site, unsigned shire, unsigned number, uint32_t minions, uint32_t cycle) override {
    for (auto* target : targets_) target->credits_sent(site, shire, number, minions, cycle);
  }
  void bank_used(unsigned place, uint32_t start, uint32_t cycles) override {
    for (auto* target : targets_) target->bank_used(place, start, cycles);
  }
  void hart_ended(const isa::HartState& hart, bool returned) override {
    for (auto* target : targets_) target->hart_ended(hart, returned);
  }
  void barriers_ended(std::span<const uint8_t, 32> counts) override {
    for (auto* target : targets_) target->barriers_ended(counts);
  }

 private:
  std::vector<soc::ShireObserver*> targets_;
};

class LaunchFanOut final : public soc::LaunchObserver {
 public:
  explicit LaunchFanOut(std::vector<soc::LaunchObserver*> targets) : targets_(std::move(targets)) {}

  soc::ShireObserver* shire(unsigned id) override {
    std::vector<soc::ShireObserver*> observers;
    for (auto* target : targets_) {
      if (soc::ShireObserver* observer = target->shire(id)) observers.push_back(observer);
    }
    if (observers.size() <= 1) return observers.empty() ? nullptr : observers.front();
    return &shires_.emplace_back(std::move(observers));
  }
  void started(const soc::ChipView& chip) override {
    for (auto* target : targets_) target->started(chip);
  }
  void stopped(const soc::LaunchResult& result) override {
    for (auto* target : targets_) target->stopped(result);
  }
  void window_ended(uint32_t cycle) override {
    for (auto* target : targets_) target->window_ended(cycle);
  }
  void link_used(unsigned link, unsigned bytes) override {
    for (auto* target : targets_) target->link_used(link, bytes);
  }
  void mesh_crossed(uint32_t waited) override {
    for (auto* target : targets_) target->mesh_crossed(waited);
  }
  void dram_used(unsigned channel, bool write, uint32_t cycles) override {
    for (auto* target : targets_) target->dram_used(channel, write, cycles);
  }

 private:
  std::vector<soc::LaunchObserver*> targets_;
  std::deque<ShireFanOut> shires_;
};

}  // namespace

std::unique_ptr<soc::LaunchObserver> fan_out(std::vector<soc::LaunchObserver*> observers) {
  return std::make_unique<LaunchFanOut>(std::move(observers));
}

}  // namespace etsim::sim
