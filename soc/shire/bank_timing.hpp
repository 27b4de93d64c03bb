// When the banks of a shire's cache can do what is asked of them. L2, scratchpad and L3 share them.
#pragma once

#include <algorithm>
#include <array>

#include "soc/config.hpp"
#include "soc/timing/observer.hpp"
#include "soc/timing/packet.hpp"

namespace etsim::soc {

class BankTiming {
 public:
  enum class Work : uint8_t { read, write, partial_write, atomic };

  static Work work_of(const Packet& packet) {
    if (packet.request == Request::atomic) return Work::atomic;
    if (packet.request != Request::write && packet.request != Request::write_around) return Work::read;
    return packet.bytes == kWholeLine ? Work::write : Work::partial_write;
  }

  explicit BankTiming(const Config::L2& config)
      : reads_per_cycle_(config.reads_per_cycle),
        sub_bank_cycles_{config.read_interval, config.write_interval, config.write_interval,
                         config.atomic_interval} {}

  void reset(ShireObserver* observer, bool is_ideal = false) {
    observer_ = observer;
    is_ideal_ = is_ideal;
    next_read_ = 0;
    banks_ = {};
    sub_banks_ = {};
  }

  // Each returns when the work starts. A bank takes a request a cycle, and the shire's own queue behind
  // everything.
  Cycle take(unsigned place, Work work, Cycle now) {
    if (is_ideal_) return now;
    if (work != Work::write) {
      next_read_ = std::max(next_read_, uint64_t{now} * reads_per_cycle_);
      now = next_read_++ / reads_per_cycle_;
    }
    Free& bank = banks_[place % kBanks];
    Free& sub_bank = sub_banks_[place];
    const Cycle granted = std::max(now, bank.for_own);
    const Cycle start = std::max(granted, sub_bank.for_own);
    bank.for_own = granted + 1;
    sub_bank.for_own = start + sub_bank_cycles_[static_cast<unsigned>(work)];
    return noted(place, work, start);
  }

  // Requests from the mesh go first, and push the shire's own back.
  Cycle take_with_priority(unsigned place, Work work, Cycle now) {
    if (is_ideal_) return now;
    const auto claim = [&](Free& free, Cycle time, Cycle cycles) {
      time = std::max(time, free.for_mesh);
      free.for_mesh = time + cycles;
      free.for_own = std::max(free.for_own, now) + cycles;
      return time;
    };
    const Cycle granted = claim(banks_[place % kBanks], now, 1);
    return noted(place, work,
                 claim(sub_banks_[place], granted, sub_bank_cycles_[static_cast<unsigned>(work)]));
  }

  // Until when the mesh's requests so far keep the shire's own from this sub-bank.
  Cycle claimed_until(unsigned place) const { return sub_banks_[place].for_mesh; }

 private:
  struct Free {
    Cycle for_own = 0;
    Cycle for_mesh = 0;
  };

  Cycle noted(unsigned place, Work work, Cycle start) const {
    if (observer_ != nullptr)
      observer_->bank_used(place, start, sub_bank_cycles_[static_cast<unsigned>(work)]);
    return start;
  }

  ShireObserver* observer_ = nullptr;
  bool is_ideal_ = false;
  uint32_t reads_per_cycle_;
  uint64_t next_read_ = 0;  // counted in that many to a cycle
  std::array<Cycle, 4> sub_bank_cycles_;
  std::array<Free, kBanks> banks_{};
  std::array<Free, kBanks * kBanks> sub_banks_{};
};

}  // namespace etsim::soc
