// One 16-bit LPDDR4X channel: eight banks that keep their rows open, one bus, and refresh. In picoseconds.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "soc/config.hpp"
#include "soc/timing/calendar.hpp"

namespace etsim::soc {

// The controller reorders, so an access waits only for its own bank and for room on the bus.
class DramChannel {
 public:
  struct Result {
    uint64_t done;
    bool row_was_open;
  };

  explicit DramChannel(const Config::Dram& config) : config_(config), bus_(15, 4096) {}

  Result access(uint64_t address, bool write, uint64_t arrival) {
    Bank& bank = banks_[address >> 10 & 7];
    const uint64_t row = address >> 18;
    const uint64_t start = std::max(to_working_time(arrival), bank.free_at);
    const bool refreshed = start / working_period() != bank.free_at / working_period();
    const bool hit = bank.row == row && !refreshed;
    uint64_t column = start;
    if (!hit) {
      const bool closed = refreshed || bank.row == kClosed;
      bank.opened_at =
          closed ? start : std::max(start, bank.opened_at + config_.row_open_ps) + config_.precharge_ps;
      bank.row = row;
      column = bank.opened_at + config_.activate_ps;
    }
    const uint32_t turnaround = std::exchange(writing_, write) != write ? config_.turnaround_ps : 0;
    column = bus_.book(column, config_.line_interval_ps + turnaround);
    bank.free_at = column;
    return {from_working_time(column) + config_.read_ps + config_.burst_ps + config_.controller_ps, hit};
  }

 private:
  static constexpr uint64_t kClosed = ~uint64_t{0};

  struct Bank {
    uint64_t row = kClosed;
    uint64_t opened_at = 0;
    uint64_t free_at = 0;
  };

  // Banks and bus count on a clock that stands still during a refresh.
  uint64_t working_period() const { return config_.refresh_interval_ps - config_.refresh_ps; }
  uint64_t to_working_time(uint64_t time) const {
    return time / config_.refresh_interval_ps * working_period() +
           std::min<uint64_t>(time % config_.refresh_interval_ps, working_period());
  }
  uint64_t from_working_time(uint64_t time) const {
    return time + time / working_period() * config_.refresh_ps;
  }

  Config::Dram config_;
  std::array<Bank, 8> banks_{};
  Calendar bus_;
  bool writing_ = false;
};

}  // namespace etsim::soc
