// A resource with a fixed rate that can be booked out of order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace etsim::soc {

// Time is cut into periods, each of which holds as much work as it is long. A booking waits behind the work
// already in its period, and moves on to the next when that is full. Only `periods` of them are remembered.
class Calendar {
 public:
  Calendar(unsigned log_period, unsigned periods)
      : log_period_(log_period), mask_(periods - 1), periods_(periods) {}

  // Nothing is booked after `until`.
  void clear(uint64_t until = ~uint64_t{0}) {
    std::fill_n(periods_.begin(), std::min<uint64_t>(until >> log_period_, mask_) + 1, Period{});
    full_from_ = full_until_ = 0;
  }

  // When work of this duration, which is ready at `time`, can begin.
  uint64_t book(uint64_t time, uint32_t duration) {
    const uint32_t length = 1U << log_period_;
    if (uint32_t& taken = used(time >> log_period_); taken + duration <= length) [[likely]] {
      taken += duration;
      return std::max(time, (time & ~uint64_t{length - 1}) + taken - duration);
    }
    return book_behind_queue(time, duration);
  }

 private:
  [[gnu::noinline]] uint64_t book_behind_queue(uint64_t time, uint32_t duration) {
    const uint32_t length = 1U << log_period_;
    const uint64_t first = time >> log_period_;
    uint64_t number = first;
    for (;; ++number) {
      if (number >= full_from_ && number < full_until_) number = full_until_;
      if (used(number) < length) break;
    }
    if (number != first) {
      if (first < full_from_ || first > full_until_) full_from_ = first;
      full_until_ = number;
    }
    const uint64_t start = std::max(time, (number << log_period_) + used(number));
    for (; duration != 0; ++number) {
      uint32_t& taken = used(number);
      const uint32_t part = std::min(duration, length - taken);
      taken += part;
      duration -= part;
    }
    return start;
  }

  struct Period {
    uint32_t number = 0;
    uint32_t used = 0;
  };

  uint32_t& used(uint64_t number) {
    Period& period = periods_[number & mask_];
    if (period.number != static_cast<uint32_t>(number)) period = {static_cast<uint32_t>(number), 0};
    return period.used;
  }

  unsigned log_period_;
  unsigned mask_;
  uint64_t full_from_ = 0;  // a run of periods known to be full, so that a long queue is not searched again
  uint64_t full_until_ = 0;
  std::vector<Period> periods_;
};

}  // namespace etsim::soc
