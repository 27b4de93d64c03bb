// The mesh between shires, and the way to DRAM. One thread runs it between windows.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "soc/config.hpp"
#include "soc/counters.hpp"
#include "soc/fabric/message.hpp"
#include "soc/timing/calendar.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::soc {

// Whatever stands behind the memory shires. Times are picoseconds since the launch began.
class MemoryPort {
 public:
  virtual ~MemoryPort() = default;
  virtual uint64_t transfer(uint64_t line, bool write, uint64_t arrival, Counters& counters) = 0;
};

class Mesh {
 public:
  static constexpr unsigned kStops = kMasterShire + 1;

  struct Stop {
    std::vector<Message>* outbox;
    std::vector<Arrival>* inbox;
    Cycle first_arrival = kNever;
  };

  Mesh(const Config& config, MemoryPort& memory);

  Cycle shortest_trip() const { return cycles_for_hops_[0]; }

  void reset(LaunchObserver* observer);

  // Carries the messages of the shires in `senders`, all created in [from, from + 64), in the order of their
  // time, source and sequence.
  void carry(std::span<Stop, kStops> stops, uint64_t senders, Cycle from);

  const Counters& counters() const { return counters_; }

 private:
  static constexpr unsigned kNodes = kStops + kMemoryShires;
  static constexpr unsigned kMaxHops = 14;

  struct Path {
    uint8_t hops = 0;
    std::array<uint8_t, kMaxHops> links{};
  };
  struct Sent {
    const Message* message;
    unsigned source;
  };

  static Path path_between(unsigned from, unsigned to, bool x_first);
  Cycle travel(const Path& path, bool carries_data, Cycle departure);
  Cycle round_trip_to_dram(const Message& message, unsigned home);

  const Config config_;
  MemoryPort& memory_;
  LaunchObserver* observer_ = nullptr;
  uint32_t line_time_;
  uint32_t hop_time_;
  uint32_t sequence_ = 0;
  Counters counters_;
  std::array<Cycle, kMaxHops + 1> cycles_for_hops_{};
  std::array<std::array<Path, kNodes>, kNodes> requests_;
  std::array<std::array<Path, kNodes>, kNodes> replies_;
  std::array<std::array<Cycle, kStops>, kStops> last_request_{};
  std::vector<Calendar> links_;
  std::vector<Sent> ordered_;
};

}  // namespace etsim::soc
