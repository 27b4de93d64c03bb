// Proves that a hart is in a loop that changes nothing.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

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
  bool is_watching() const { return watching_; }
  bool saw_effect() const { return !watching_; }

 private:
  static constexpr unsigned kTurns = 3;

  void compare(const isa::HartState& hart) {
    if (!seen_) {
      seen_ = std::make_unique<isa::HartState>(hart);
    } else if (hart.pc == seen_->pc && hart.x == seen_->x && hart.m == seen_->m &&
               std::ranges::equal(std::as_bytes(std::span(hart.f)), std::as_bytes(std::span(seen_->f)))) {
      ++repeats_;
    }
  }

  std::unique_ptr<isa::HartState> seen_;
  unsigned repeats_ = 0;
  bool watching_ = false;
};

}  // namespace etsim::soc
