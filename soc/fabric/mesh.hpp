// The mesh between shires, and the way to DRAM. One thread runs it between windows.
#pragma once

#include <array>
#include <vector>

#include "soc/config.hpp"
#include "soc/counters.hpp"
#include "soc/fabric/message.hpp"
#include "soc/fabric/request_network.hpp"
#include "soc/launch.hpp"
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
  static constexpr unsigned kStops = Links::kStops;

  struct Stop {
    std::vector<Message>* outbox;
    std::vector<Arrival>* inbox;
    Cycle first_arrival = kNever;
  };

  Mesh(const Config& config, MemoryPort& memory);

  // Nothing that a shire's cache does shows in another's sooner than this.
  Cycle shortest_trip() const { return lead_ + links_.arrival(0); }

  void reset(LaunchObserver* observer, Ideal ideal = Ideal::nothing);
  Stop& stop(unsigned shire) { return stops_[shire]; }
  const Stop& stop(unsigned shire) const { return stops_[shire]; }

  // Carries the messages of the shires in `senders`, all created in [from, until), in the order of their
  // time, source and sequence. That is 64 cycles at most.
  void carry(uint64_t senders, Cycle from, Cycle until);
  // The latest `from` that the requests under way allow.
  Cycle next_time() const {
    const Cycle next = network_.next_time();
    return next == kNever ? kNever : next - lead_;
  }

  const Counters& counters() const { return counters_; }
  const std::array<AccessCounts, kMemoryShires>& dram_accesses() const { return dram_accesses_; }

 private:
  struct Sent {
    const Message* message;
    unsigned source;
  };

  void put_in_order(uint64_t senders, Cycle from);
  void carry(const Message& message, unsigned source);
  void count(const Links::Path& path, unsigned data_bytes);
  Cycle carry_reply(const Message& message, unsigned home);
  Cycle round_trip_to_dram(const Message& message, unsigned home);
  void deliver(Packet& packet, unsigned shire, Cycle arrival);

  const Config config_;
  const Cycle lead_;  // no message leaves sooner after it was created
  MemoryPort& memory_;
  Ideal ideal_ = Ideal::nothing;
  LaunchObserver* observer_ = nullptr;
  uint32_t sequence_ = 0;
  Counters counters_;
  std::array<AccessCounts, kMemoryShires> dram_accesses_{};
  Links links_;
  RequestNetwork network_;
  std::array<Stop, kStops> stops_{};
  std::vector<Sent> ordered_;
};

}  // namespace etsim::soc
