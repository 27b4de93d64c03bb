#include "soc/fabric/dram_channel.hpp"

#include <algorithm>
#include <utility>

namespace etsim::soc {

DramChannel::DramChannel(const Config::Dram& config, uint64_t phase)
    : config_(config), phase_(phase), bus_(15, 512) {}

uint64_t DramChannel::to_working_time(uint64_t time) const {
  time += phase_;
  return time / config_.refresh_interval_ps * working_period() +
         std::min<uint64_t>(time % config_.refresh_interval_ps, working_period());
}

uint64_t DramChannel::from_working_time(uint64_t time) const {
  return time + time / working_period() * config_.refresh_ps - phase_;
}

// Reads and writes have a queue each, and one way in.
uint64_t DramChannel::admit(Queue& queue, uint64_t arrival) {
  if (queue.size() == config_.queue_entries) {
    stalled_until_ = std::max(stalled_until_, queue.top());
    queue.pop();
  }
  return std::max(arrival, stalled_until_);
}

DramChannel::Visit* DramChannel::open_visit(Bank& bank, uint64_t row, uint64_t now) const {
  std::vector<Visit>& visits = bank.visits;
  if (visits.empty()) return nullptr;
  const auto is_over = [&](const Visit& visit) {
    return std::max(visit.last_column + config_.burst_ps, visit.opened_at + config_.row_open_ps) < now;
  };
  visits.erase(std::remove_if(visits.begin(), visits.end() - 1, is_over), visits.end() - 1);
  const bool refreshed = now / working_period() > visits.back().last_column / working_period();
  if (refreshed && visits.size() == 1) visits.clear();
  const auto found = std::ranges::find(visits, row, &Visit::row);
  return found != visits.end() ? &*found : nullptr;
}

DramChannel::Visit& DramChannel::plan_visit(Bank& bank, uint64_t row, uint64_t now) const {
  const uint64_t opened_at =
      bank.visits.empty() ? now : std::max(now, bank.closable_at) + config_.precharge_ps;
  bank.closable_at = opened_at + config_.row_open_ps;
  return bank.visits.emplace_back(Visit{row, opened_at, opened_at});
}

// The first write of a batch pays for turning the bus round, and back.
uint64_t DramChannel::book_bus(bool write, uint64_t ready, uint64_t now) {
  if (!write) {
    read_since_batch_ = true;
    return bus_.book(ready, config_.line_interval_ps);
  }
  const bool joins = batch_writes_ < config_.batch_lines && now <= batch_ends_at_;
  const bool turns = !joins && std::exchange(read_since_batch_, false);
  const uint64_t column =
      bus_.book(ready, config_.line_interval_ps + (turns ? 2 * config_.turnaround_ps : 0));
  batch_writes_ = joins ? batch_writes_ + 1 : 1;
  batch_ends_at_ = std::max(batch_ends_at_, column + config_.line_interval_ps);
  return column;
}

DramChannel::Result DramChannel::access(uint64_t address, bool write, uint64_t arrival) {
  Queue& queue = write ? writes_ : reads_;
  const uint64_t now = admit(queue, to_working_time(arrival));
  Bank& bank = banks_[address >> 10 & 7];
  const uint64_t row = address >> 18;
  Visit* const open = open_visit(bank, row, now);
  Visit& visit = open != nullptr ? *open : plan_visit(bank, row, now);

  const uint64_t column = book_bus(write, std::max(now, visit.opened_at + config_.activate_ps), now);
  visit.last_column = std::max(visit.last_column, column);
  // The visits planned after this one keep their times, so the next to be planned makes up for it.
  if (&visit != &bank.visits.back()) bank.closable_at += config_.burst_ps;
  bank.closable_at =
      std::max(bank.closable_at, column + (write ? config_.write_recovery_ps : config_.burst_ps));
  queue.push(column);

  const uint64_t done =
      write ? from_working_time(now) : from_working_time(column) + config_.read_ps + config_.burst_ps;
  return {done + config_.controller_ps, open != nullptr};
}

}  // namespace etsim::soc
