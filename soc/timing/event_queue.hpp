// A shire's packets, in the order of their time.
#pragma once

#include <array>
#include <bit>
#include <queue>
#include <stdexcept>
#include <vector>

#include "soc/timing/packet.hpp"

namespace etsim::soc {

// The window is only exact if nothing ever arrives in its receiver's past.
inline void require_not_past(Cycle time, Cycle now) {
  if (time < now) [[unlikely]] {
    throw std::logic_error("a packet arrived in the past: the window is longer than a latency of the model");
  }
}

class EventQueue {
 public:
  void push(Packet& packet) {
    require_not_past(packet.time, now_);
    if (packet.time - now_ >= kSlots) return distant_.push({packet.time, &packet});
    const unsigned slot = packet.time % kSlots;
    insert_sorted<&Packet::order>(slots_[slot], packet);
    ++size_;
    occupied_[slot / 64] |= uint64_t{1} << slot % 64;
  }

  // Hands over, one by one, every packet before `end`, those that are pushed meanwhile included.
  template <class Handler>
  void drain(Cycle end, Handler&& handle) {
    skip_to(std::min(next_time(), end));
    for (; now_ < end; skip_to(now_ + 1)) {
      const unsigned slot = now_ % kSlots;
      while (Packet* packet = slots_[slot]) {
        slots_[slot] = packet->next;
        --size_;
        handle(*packet);
      }
      occupied_[slot / 64] &= ~(uint64_t{1} << slot % 64);
    }
  }

  template <class Visitor>
  void preview(Cycle end, Visitor&& visit) const {
    for (Cycle time = next_time(); time < end; ++time) {
      for (const Packet* packet = slots_[time % kSlots]; packet != nullptr; packet = packet->next)
        visit(*packet);
    }
  }

  Cycle next_time() const {
    for (Cycle time = now_; size_ != 0; time += 64 - time % 64) {
      const uint64_t ahead = occupied_[time % kSlots / 64] >> time % 64;
      if (ahead != 0) return time + std::countr_zero(ahead);
    }
    return distant_.empty() ? kNever : distant_.top().time;
  }

 private:
  static constexpr unsigned kSlots = 2048;

  struct Distant {
    Cycle time;
    Packet* packet;
    bool operator<(const Distant& other) const { return time > other.time; }
  };

  void skip_to(Cycle time) {
    now_ = time;
    if (!distant_.empty() && distant_.top().time - now_ < kSlots) admit_distant();
  }

  void admit_distant() {
    while (!distant_.empty() && distant_.top().time - now_ < kSlots) {
      Packet& packet = *distant_.top().packet;
      distant_.pop();
      push(packet);
    }
  }

  Cycle now_ = 0;
  unsigned size_ = 0;  // in the slots
  std::array<uint64_t, kSlots / 64> occupied_{};
  std::priority_queue<Distant> distant_;
  std::array<Packet*, kSlots> slots_{};
};

}  // namespace etsim::soc
