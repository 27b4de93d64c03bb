#include "sim/stand_in/read_backs.hpp"

#include <algorithm>

namespace etsim::sim::stand_in {

rt::EventId ReadBacks::queue(rt::StreamId stream, bool barrier) {
  const uint64_t number = commands_queued_++;
  if (barrier) last_barriers_[stream] = number;
  const auto event = static_cast<rt::EventId>(number);
  commands_[event] = {{stream, number}, last_barriers_[stream]};
  return event;
}

std::span<std::byte> ReadBacks::hold_back(rt::EventId event, std::span<std::byte> destination) {
  Held& held = held_[commands_.at(event).position];
  held = {destination.data(), std::vector<std::byte>(destination.size())};
  return held.bytes;
}

void ReadBacks::wait(rt::EventId event) {
  const auto command = commands_.find(event);
  if (command == commands_.end()) return;
  const auto [stream, number] = command->second.position;
  deliver({stream, 0}, {stream, command->second.barrier});
  deliver({stream, number}, {stream, number + 1});
}

void ReadBacks::wait(rt::StreamId stream) { deliver({stream, 0}, {stream, commands_queued_}); }

void ReadBacks::deliver(Position first, Position end) {
  for (auto held = held_.lower_bound(first); held != held_.end() && held->first < end;
       held = held_.erase(held)) {
    std::ranges::copy(held->second.bytes, held->second.destination);
  }
}

}  // namespace etsim::sim::stand_in
