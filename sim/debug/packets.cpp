#include "sim/debug/packets.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>
#include <numeric>

namespace etsim::sim::debug {
namespace {

constexpr char kInterrupt = 3;

std::string checksum_of(std::string_view text) {
  return fmt::format("{:02x}", std::accumulate(text.begin(), text.end(), 0U) % 256);
}

}  // namespace

char Packets::next_in_packet() {
  const std::optional<char> letter = channel_.get(std::chrono::seconds(5));
  if (!letter) throw ConnectionEnded("a packet from GDB broke off");
  return *letter;
}

std::string Packets::receive() {
  constexpr unsigned kMostTries = 3;
  for (unsigned tries = 0; tries < kMostTries;) {
    const char first = channel_.get(std::nullopt).value_or('+');
    if (first == '-') channel_.put(last_sent_);
    if (first == '+' || first == '-' || first == kInterrupt) continue;
    if (first != '$') throw ConnectionEnded("what came over the connection is not GDB's protocol");
    std::string text;
    for (char letter = next_in_packet(); letter != '#'; letter = next_in_packet()) {
      if (text.size() == kMostBytes) throw ConnectionEnded("a packet from GDB is too long");
      text += letter;
    }
    const bool is_sound = boost::iequals(std::string{next_in_packet(), next_in_packet()}, checksum_of(text));
    channel_.put(is_sound ? "+" : "-");
    if (is_sound) return text;
    ++tries;
  }
  throw ConnectionEnded("GDB's packets have wrong checksums");
}

void Packets::send(std::string_view text) {
  last_sent_ = fmt::format("${}#{}", text, checksum_of(text));
  channel_.put(last_sent_);
}

bool Packets::is_interrupted() {
  for (std::optional<char> letter; (letter = channel_.get(std::chrono::milliseconds(0)));) {
    if (*letter == kInterrupt) return true;
  }
  return false;
}

}  // namespace etsim::sim::debug
