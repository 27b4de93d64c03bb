// Which of a shire's own requests its banks take, and which have to wait.
//
// A request holds an entry of its bank's queue for as long as it waits for the mesh, for an earlier request
// or for its sub-bank. A few more wait before a full bank. After them, those for the other banks wait too.
#pragma once

#include <algorithm>
#include <array>

#include "soc/shire/shire_ports.hpp"

namespace etsim::soc {

class RequestQueues {
 public:
  explicit RequestQueues(const Config& config)
      : entries_(config.l2.queue_entries), input_entries_(config.buffers.bank_entries) {}

  void reset() {
    banks_ = {};
    shared_ = {};
    starved_ = {};
    waiting_ = 0;
  }

  // If not, the request is kept until `next` hands it back.
  bool admits(Packet& packet) {
    if (shared_.empty() && is_open_to(packet)) return true;
    ++waiting_;
    shared_.push(packet);
    spread();
    return false;
  }

  Packet* next() {
    if (waiting_ == 0) return nullptr;
    PacketFifo* from = !shared_.empty() && is_open_to(shared_.front()) ? &shared_ : nullptr;
    for (Bank& bank : banks_) {
      if (from != nullptr || bank.inputs == 0 || bank.held >= entries_) continue;
      --bank.inputs;
      from = &bank.input;
    }
    if (from == nullptr) return nullptr;
    --waiting_;
    Packet& packet = from->pop();
    if (from != &shared_) spread();
    return &packet;
  }

  void hold(const Packet& packet) { ++bank_of(packet).held; }
  void release(const Packet& packet) { --bank_of(packet).held; }

  // Those that the mesh's requests keep from a sub-bank.
  PacketFifo& starved(unsigned place) { return starved_[place]; }

 private:
  struct Bank {
    unsigned held = 0;
    unsigned inputs = 0;
    PacketFifo input;
  };

  Bank& bank_of(const Packet& packet) { return banks_[l2_place(queued_line(packet)) % kBanks]; }

  bool is_open_to(const Packet& packet) {
    if (packet.request != Request::evict_whole_l2)
      return bank_of(packet).inputs == 0 && bank_of(packet).held < entries_;
    return std::ranges::all_of(banks_, [](const Bank& bank) { return bank.inputs == 0; }) &&
           std::ranges::all_of(starved_, &PacketFifo::empty);
  }

  // Moves requests on to the inputs of their banks.
  void spread() {
    while (!shared_.empty() && shared_.front().request != Request::evict_whole_l2) {
      Bank& bank = bank_of(shared_.front());
      if (bank.inputs == input_entries_) return;
      ++bank.inputs;
      bank.input.push(shared_.pop());
    }
  }

  const unsigned entries_;
  const unsigned input_entries_;
  unsigned waiting_ = 0;
  PacketFifo shared_;
  std::array<Bank, kBanks> banks_{};
  std::array<PacketFifo, kBanks * kBanks> starved_;
};

}  // namespace etsim::soc
