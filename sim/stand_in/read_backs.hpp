// The copies from the card that no wait has covered yet. On a card their bytes arrive at some time before
// that wait returns. When they are held back here, they arrive at the last moment.
#pragma once

#include <runtime/Types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace etsim::sim::stand_in {

class ReadBacks {
 public:
  // For each command. One with a barrier waits for all before it in its stream.
  rt::EventId queue(rt::StreamId stream, bool barrier);

  // Returns the bytes to fill, which reach `destination` at the first wait that covers the event.
  std::span<std::byte> hold_back(rt::EventId event, std::span<std::byte> destination);

  void wait(rt::EventId event);
  void wait(rt::StreamId stream);

  size_t unawaited() const { return held_.size(); }

 private:
  using Position = std::pair<rt::StreamId, uint64_t>;  // and the command's number

  struct Command {
    Position position;
    uint64_t barrier;  // the number of the last one in its stream, which may be its own
  };
  struct Held {
    std::byte* destination;
    std::vector<std::byte> bytes;
  };

  void deliver(Position first, Position end);

  uint64_t commands_queued_ = 0;
  std::map<rt::StreamId, uint64_t> last_barriers_;
  std::map<rt::EventId, Command> commands_;  // events are 16 bits wide, and come round again
  std::map<Position, Held> held_;
};

}  // namespace etsim::sim::stand_in
