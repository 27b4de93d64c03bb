// One 16-bit LPDDR4X channel and its controller: a queue, eight banks that keep their rows open, one bus, and
// refresh. In picoseconds.
//
// The chip needs each access's time at once. So the controller plans its work as it comes, and reorders by
// letting an access join what is planned and not yet over: a visit to its row, or a batch of writes.
#pragma once

#include <array>
#include <functional>
#include <queue>
#include <vector>

#include "soc/config.hpp"
#include "soc/timing/calendar.hpp"

namespace etsim::soc {

class DramChannel {
 public:
  struct Result {
    uint64_t done;  // a write is answered once the controller has it
    bool row_was_open;
  };

  // Its refreshes come sooner by `phase`.
  explicit DramChannel(const Config::Dram& config, uint64_t phase = 0);

  Result access(uint64_t address, bool write, uint64_t arrival);

 private:
  struct Visit {
    uint64_t row;
    uint64_t opened_at;
    uint64_t last_column;
  };
  struct Bank {
    std::vector<Visit> visits;  // in their order; the last one's row stays open
    uint64_t closable_at = 0;
  };
  // When each entry's access is through.
  using Queue = std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>>;

  uint64_t admit(Queue& queue, uint64_t arrival);
  Visit* open_visit(Bank& bank, uint64_t row, uint64_t now) const;
  Visit& plan_visit(Bank& bank, uint64_t row, uint64_t now) const;
  uint64_t book_bus(bool write, uint64_t ready, uint64_t now);

  // Everything else counts on a clock that stands still during a refresh.
  uint64_t working_period() const { return config_.refresh_interval_ps - config_.refresh_ps; }
  uint64_t to_working_time(uint64_t time) const;
  uint64_t from_working_time(uint64_t time) const;

  Config::Dram config_;
  uint64_t phase_;
  std::array<Bank, 8> banks_{};
  Queue reads_;
  Queue writes_;
  uint64_t stalled_until_ = 0;
  Calendar bus_;
  uint64_t batch_ends_at_ = 0;
  uint32_t batch_writes_ = 0;
  bool read_since_batch_ = false;
};

}  // namespace etsim::soc
