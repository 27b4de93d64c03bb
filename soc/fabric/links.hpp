// The mesh's wires: the ways between its nodes, their latency, and the room for data on each lane.
#pragma once

#include <array>
#include <vector>

#include "soc/config.hpp"
#include "soc/timing/calendar.hpp"
#include "soc/timing/packet.hpp"

namespace etsim::soc {

// Links are booked in fractions of a cycle, since the mesh has a clock of its own.
using Tick = uint64_t;
inline constexpr unsigned kLogTicksPerCycle = 8;

constexpr Tick tick_of(Cycle cycle) { return Tick{cycle} << kLogTicksPerCycle; }

class Links {
 public:
  static constexpr unsigned kStops = kMasterShire + 1;
  static constexpr unsigned kLanes = kBanks;
  static constexpr unsigned kMaxHops = 14;

  struct Path {
    uint8_t hops = 0;
    std::array<uint8_t, kMaxHops> links{};
  };

  explicit Links(const Config& config);

  void reset();

  static unsigned memory_node(uint64_t address) { return kStops + memory_shire_of(address); }
  const Path& outward(unsigned from, unsigned to) const { return x_first_[from][to]; }
  // A reply retraces its request.
  const Path& back(unsigned from, unsigned to) const { return y_first_[from][to]; }

  Tick mesh_cycle() const { return mesh_cycle_; }
  Tick hop() const { return hop_; }
  // When the shire has a packet that is through with its links at `time`.
  Cycle arrival(Tick time) const {
    return static_cast<Cycle>((time + crossing_ + tick_of(1) - 1) >> kLogTicksPerCycle);
  }
  Cycle arrival_unhindered(const Path& path, Cycle departure) const {
    return arrival(tick_of(departure) + path.hops * hop_);
  }

  // When data that is ready at `time` gets onto the link.
  Tick book(unsigned link, unsigned lane, unsigned bytes, Tick time) {
    time = lanes_[link * kLanes + lane].book(time, line_ * bytes / kLineBytes);
    booked_until_ = std::max(booked_until_, time + line_);
    return time;
  }

 private:
  static constexpr unsigned kNodes = kStops + kMemoryShires;

  Tick mesh_cycle_;
  Tick hop_;
  Tick crossing_;
  uint32_t line_;
  Tick booked_until_ = 0;
  std::array<std::array<Path, kNodes>, kNodes> x_first_;
  std::array<std::array<Path, kNodes>, kNodes> y_first_;
  std::vector<Calendar> lanes_;
};

}  // namespace etsim::soc
