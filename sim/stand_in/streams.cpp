#include "sim/stand_in/streams.hpp"

#include <boost/json/value.hpp>

#include "sim/options/configuration.hpp"
#include "sim/text/printable.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim::stand_in {

void Streams::queue(const std::shared_ptr<Command>& command, uint64_t cycles) {
  Stream& stream = streams_[command->stream];
  command->number = ++last_number_;
  if (command->barrier) stream.last_barrier = command->number;
  if (command->kind == Command::launch) stream.last_launch = command->number;
  command->last_barrier = stream.last_barrier;
  command->last_launch = stream.last_launch;
  command->queued_at = now_;
  command->start = stream.last_start =
      std::max({now_, stream.last_start, command->barrier ? stream.last_end : 0, free_at_.at(command->kind)});
  command->end = free_at_.at(command->kind) = command->start + cycles;
  stream.last_end = std::max(stream.last_end, command->end);
  stream.under_way[command->number] = by_event_[command->event()] = command;
}

Commands Streams::covered_by(rt::EventId event) const {
  const auto found = by_event_.find(event);
  if (found == by_event_.end()) return {};
  const Command& awaited = *found->second;
  Commands covered;
  for (const auto& [number, command] : streams_.at(awaited.stream).under_way) {
    if (number >= std::max(awaited.last_barrier, awaited.last_launch)) break;
    if (awaited.follows(*command)) covered.push_back(command);
  }
  covered.push_back(found->second);
  return covered;
}

Commands Streams::covered_by(rt::StreamId stream) const {
  Commands covered;
  if (!streams_.contains(stream)) return covered;
  for (const auto& [number, command] : streams_.at(stream).under_way) covered.push_back(command);
  return covered;
}

uint64_t Streams::known_to_the_host_at(const Command& command) const {
  const uint64_t delay = uint64_t{config_.host.launch_wait_ns} * config_.clock.minion_mhz / 1000;
  return command.end + (command.kind == Command::launch ? delay : 0);
}

void Streams::complete(const Commands& commands, const Call& wait) {
  const uint64_t before = now_;
  for (const std::shared_ptr<Command>& command : commands) {
    command->is_complete = true;
    now_ = std::max(now_, known_to_the_host_at(*command));
    streams_.at(command->stream).under_way.erase(command->number);
    if (const auto found = by_event_.find(command->event());
        found != by_event_.end() && found->second == command)
      by_event_.erase(found);
  }
  if (now_ == before) return;
  Waits& waits = waits_[{wait.function, wait.source}];
  waits = {waits.count + 1, waits.cycles + now_ - before, std::max(waits.longest, now_ - before)};
}

void Streams::add_waits(boost::json::object& result) const {
  boost::json::array& list = result["waits"].emplace_array();
  for (const auto& [call, waits] : waits_) {
    list.push_back(boost::json::object{{"call", call.first},
                                       {"source", valid_utf8(call.second)},
                                       {"count", waits.count},
                                       {"cycles", waits.cycles},
                                       {"seconds", seconds_of(waits.cycles, config_)},
                                       {"longest_cycles", waits.longest}});
  }
}

void Streams::print_waits() const {
  constexpr size_t kMostShown = 4;
  std::vector<std::pair<std::pair<std::string_view, std::string>, Waits>> all(waits_.begin(), waits_.end());
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.second.cycles; });
  for (const auto& [call, waits] : std::span(all).first(std::min(all.size(), kMostShown))) {
    fmt::print("Waited:        {} simulated, in {} x {} at {}\n",
               with_prefix(seconds_of(waits.cycles, config_), "s"), grouped(waits.count), call.first,
               printable(call.second));
  }
}

}  // namespace etsim::sim::stand_in
