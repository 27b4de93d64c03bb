// What a shire records during a window, for the checks that need the whole chip.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "soc/timing/observer.hpp"

namespace etsim::sim::check {

using Bytes = std::array<std::byte, soc::kLineBytes>;

struct Event {
  enum Type : uint8_t {
    load,   // `number` is 1 for the load of a swap
    store,  // and for the store of an atomic that builds on the old value
    move,
    // `number` is the counter for the next two, and the barrier for the third.
    credit_sent,  // to the hart `operand`
    credit_taken,
    barrier_arrival,   // `operand` is the limit
    message_sent,      // by the tensor unit, to the hart `operand`
    message_received,  // from the hart `operand`
    // `number` is the event of tensor_wait for these two.
    line_sent,  // by a flush, an evict or a tensor store; `operand` is 1 if it goes past the L2
    waited,
  };

  Type type;
  uint8_t number = 0;
  soc::Copy::Place dirties = soc::Copy::home;  // for a store: the cache in which it comes to rest
  uint32_t cycle = 0;
  soc::Site site{};
  uint64_t line = 0;
  uint64_t operand = 0;  // for a load, a store or a move: a bit for each byte
  soc::Copy from{};
  soc::Copy copy{};
  Bytes data{};  // of `copy`, afterwards
};

// The lines that the launch has written, give or take some that it has not. Events on other lines need no
// record, which makes reading weights almost free. It changes only between windows.
class LineFilter {
 public:
  bool may_hold(uint64_t line) const { return bits_[index(line)]; }
  void insert(uint64_t line) { bits_[index(line)] = true; }

 private:
  static constexpr size_t kBits = size_t{1} << 23;

  static size_t index(uint64_t line) { return line / soc::kLineBytes % kBits; }

  std::vector<bool> bits_ = std::vector<bool>(kBits);
};

}  // namespace etsim::sim::check
