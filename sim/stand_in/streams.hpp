// The order and the simulated time of a program's commands, as the vendor's runtime and firmware define them.
// A stream starts its commands in order. One with a barrier first waits for all before it, and the chip runs
// one kernel at a time. Nothing else orders them, and the host's own work takes no time.
#pragma once

#include <boost/json/object.hpp>
#include <map>

#include "sim/stand_in/command.hpp"
#include "soc/config.hpp"

namespace etsim::sim::stand_in {

class Streams {
 public:
  explicit Streams(const soc::Config& config) : config_(config) {}

  void queue(const std::shared_ptr<Command>& command, uint64_t cycles);
  rt::EventId unused_event() { return static_cast<rt::EventId>(++last_number_); }

  // Those under way that a wait covers, in order.
  Commands covered_by(rt::EventId event) const;
  Commands covered_by(rt::StreamId stream) const;
  void complete(const Commands& commands, const Call& wait);

  bool is_idle(rt::StreamId stream) const { return streams_.at(stream).under_way.empty(); }
  uint64_t now() const { return now_; }
  uint64_t known_to_the_host_at(const Command& command) const;

  void add_waits(boost::json::object& result) const;
  void print_waits() const;

 private:
  struct Stream {
    std::map<uint64_t, std::shared_ptr<Command>> under_way;
    uint64_t last_barrier = 0;
    uint64_t last_launch = 0;
    uint64_t last_start = 0;
    uint64_t last_end = 0;
  };
  struct Waits {
    uint64_t count = 0;
    uint64_t cycles = 0;
    uint64_t longest = 0;
  };

  const soc::Config& config_;
  std::map<rt::StreamId, Stream> streams_;
  std::map<rt::EventId, std::shared_ptr<Command>> by_event_;
  std::array<uint64_t, 3> free_at_{};  // by the kind of command
  uint64_t last_number_ = 0;
  uint64_t now_ = 0;
  std::map<std::pair<std::string_view, std::string>, Waits> waits_;  // by function and source line
};

}  // namespace etsim::sim::stand_in
