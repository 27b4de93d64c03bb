// Proves that a hart is in a loop that changes nothing.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "soc/isa/hart_state.hpp"

namespace etsim::soc {

// If every hart that is awake spins during the same interval, none will ever do anything else.
class LoopWatch {
 public:
  void start() {
    watching_ = true;
    seen_.reset();
    repeats_ = 0;
  }

  // The hart has changed something outside itself, or has read something that changes by itself.
  void note_effect() { watching_ = false; }

  void note_jump(const isa::HartState& hart) {
    if (watching_) [[unlikely]] {
      compare(hart);
    }
  }

  // More than one turn, so that whatever was on its way to the hart has arrived.
  bool spins() const { return watching_ && repeats_ >= kTurns; }
  // Where the jumps of such a loop lead, in order.
  std::span<const uint64_t> targets() const { return seen_ ? seen_->targets : std::span<const uint64_t>(); }
  bool is_watching() const { return watching_; }
  bool saw_effect() const { return !watching_; }

 private:
  static constexpr unsigned kTurns = 3;

  struct Seen {
    isa::HartState hart;
    std::vector<uint64_t> targets = {};
  };

  void compare(const isa::HartState& hart) {
    if (!seen_) {
      seen_ = std::make_unique<Seen>(Seen{hart});
      return;
    }
    const isa::HartState& was = seen_->hart;
    if (hart.pc == was.pc && hart.x == was.x && hart.m == was.m &&
        std::ranges::equal(std::as_bytes(std::span(hart.f)), std::as_bytes(std::span(was.f)))) {
      ++repeats_;
    }
    if (repeats_ != 1) return;
    const auto place = std::ranges::lower_bound(seen_->targets, hart.pc);
    if (place == seen_->targets.end() || *place != hart.pc) seen_->targets.insert(place, hart.pc);
  }

  std::unique_ptr<Seen> seen_;
  unsigned repeats_ = 0;
  bool watching_ = false;
};

}  // namespace etsim::soc
