// The framing of GDB's remote protocol: $TEXT#CHECKSUM, each acknowledged with + or -.
#pragma once

#include <string>

#include "sim/debug/channel.hpp"

namespace etsim::sim::debug {

// All throw ConnectionEnded, also for what is no such packet.
class Packets {
 public:
  static constexpr size_t kMostBytes = 0x4000;

  explicit Packets(Channel& channel) : channel_(channel) {}

  std::string receive();
  void send(std::string_view text);
  bool is_interrupted();  // by Ctrl-C; it does not wait

 private:
  char next_in_packet();

  Channel& channel_;
  std::string last_sent_;
};

}  // namespace etsim::sim::debug
