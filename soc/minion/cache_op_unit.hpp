// Evicts, flushes, prefetches and locks, a line at a time and behind the hart's back.
#pragma once

#include <array>

#include "soc/arch/cache_command.hpp"
#include "soc/minion/core.hpp"
#include "soc/minion/load_store_unit.hpp"

namespace etsim::soc {

class CacheOpUnit {
 public:
  CacheOpUnit(Core& core, LoadStoreUnit& l1) : core_(core), l1_(l1) {}

  void reset();
  void start(const CacheCommand& command, Hart& hart, Cycle now);
  Cycle next_event() const { return next_at_; }
  void step(Cycle now);
  void receive(const Packet& reply, Cycle now);

  // When a CSR write that had to wait for each of these issues again; kNever while that is not known.
  Cycle free_at() const { return free_at_; }
  Cycle done_at(unsigned thread, unsigned id) const;
  Cycle done_at(unsigned thread) const;

  // The firmware's work for a system call, while no access is in flight. Each returns when it is through.
  Cycle clean_way(unsigned index, unsigned way, isa::Csr operation, Level level, unsigned thread, Cycle time);
  Cycle clean_all(Level level, unsigned thread, Cycle time);
  void lock_way(Site site, unsigned index, unsigned way, uint64_t line, Cycle time);
  Packet& send_onward(Request request, uint64_t line, Level level, unsigned thread, unsigned id, Cycle time);

 private:
  struct Onward {
    unsigned pending = 0;
    Cycle done_at = 0;
  };

  // Returns the cycles that the line took, or 0 if it has to be tried again.
  Cycle work_on(unsigned line, Cycle now);
  Cycle work_in_l1(uint64_t address, Cycle now);
  bool goes_onward() const;
  bool in_far_scratchpad(uint64_t address) const;
  const Config::CacheOp& config() const { return core_.shire.config.cache_op; }

  Core& core_;
  LoadStoreUnit& l1_;
  Cycle next_at_ = kNever;
  Cycle free_at_ = 0;
  unsigned outstanding_ = 0;
  unsigned thread_ = 0;
  uint64_t pc_ = 0;
  CacheCommand command_;
  std::array<std::array<Onward, 2>, kHartsPerMinion> onward_{};
};

}  // namespace etsim::soc
