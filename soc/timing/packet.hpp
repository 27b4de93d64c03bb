// A request, which travels to where it is served and comes back as its own reply.
#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>
#include <utility>

#include "soc/arch/cache_command.hpp"
#include "soc/arch/line.hpp"
#include "soc/isa/instruction.hpp"

namespace etsim::soc {

using Cycle = uint32_t;  // minion cycles since the launch began
inline constexpr Cycle kNever = 0xffff'0000;

// A request leaves its minion no sooner than this after the cycle that caused it.
inline constexpr Cycle kRequestLead = 5;

enum class Request : uint8_t {
  read,
  write,
  write_around,  // a tensor store, which passes the L2 by
  atomic,
  evict,
  flush,
  prefetch,
  copy_to_scratchpad,
  evict_whole_l2,
  flush_l3_slice,
  read_register,
  write_register,
  message,
};

// Who gets the reply.
enum class Client : uint8_t {
  nobody,
  miss_handler,
  bypass,
  cache_operation,
  tensor_load,
  tensor_store,
  partner_ready,
  partner_data,
  credit,
  instruction_cache,
  l2_fill,
  l2_write,
};

enum class Stage : uint8_t {
  leaving,    // the minion
  at_bank,    // of its own shire
  at_home,    // after the mesh
  from_dram,  // back at the home
  returned,   // after the mesh again
  retrying,   // no request: it wakes those that wait for its sub-bank
};

struct Packet {
  Packet* next = nullptr;
  uint64_t address = 0;         // canonical
  uint64_t bytes = 0;           // of the line, that a write or an atomic touches
  uint64_t operand = 0;         // of an atomic or a register; the destination of a copy; a message's minions
  Packet* followers = nullptr;  // the cooperative loads that this one stands for
  Cycle time = 0;
  uint32_t order = 0;    // breaks ties in time, the same way for any window
  uint32_t sharers = 0;  // the minions of a cooperative load
  uint32_t site = 0;     // the low bits of the instruction's address, and the thread in bit 0
  Request request = Request::read;
  Client client = Client::nobody;
  Stage stage = Stage::leaving;
  Level level = Level::l2;  // how far it must go; in a reply, where it was served
  isa::Atomic atomic = isa::Atomic::add;
  uint8_t shire = 0;
  uint8_t minion = 0;
  uint8_t tag = 0;  // the client's own
  Line data;        // a compare and swap brings its expected value here
};

class PacketPool {
 public:
  // Write-backs do not hold their minion up, so a kernel can send them faster than they are served.
  static constexpr size_t kMostInFlight = size_t{1} << 20;

  explicit PacketPool(std::pmr::memory_resource& memory) : packets_(&memory) {}

  Packet& take() {
    if (free_ == nullptr) [[unlikely]] {
      overdrawn_ = packets_.size() >= kMostInFlight;
      return packets_.emplace_back();
    }
    Packet& packet = *free_;
    free_ = packet.next;
    packet.sharers = 0;
    packet.followers = nullptr;
    packet.level = Level::l2;
    return packet;
  }
  void release(Packet& packet) {
    packet.next = free_;
    free_ = &packet;
  }
  void release_all() {
    free_ = nullptr;
    if (std::exchange(overdrawn_, false)) packets_.resize(kMostInFlight);
    for (Packet& packet : packets_) release(packet);
  }
  bool overdrawn() const { return overdrawn_; }

 private:
  std::pmr::deque<Packet> packets_;
  Packet* free_ = nullptr;
  bool overdrawn_ = false;
};

class PacketFifo {
 public:
  bool empty() const { return head_ == nullptr; }
  Packet& front() const { return *head_; }
  void push(Packet& packet) {
    packet.next = nullptr;
    (head_ == nullptr ? head_ : tail_->next) = &packet;
    tail_ = &packet;
  }
  Packet& pop() {
    Packet& packet = *head_;
    head_ = packet.next;
    return packet;
  }

 private:
  Packet* head_ = nullptr;
  Packet* tail_ = nullptr;
};

// Keeps a list sorted by a member, with the newcomer after its equals.
template <auto Key>
void insert_sorted(Packet*& head, Packet& packet) {
  Packet** link = &head;
  while (*link != nullptr && (*link)->*Key <= packet.*Key) link = &(*link)->next;
  packet.next = *link;
  *link = &packet;
}

}  // namespace etsim::soc
