// What a shire serves to the mesh: its slice of the L3, and its scratchpad.
//
// The L3 is where the chip is coherent, so it needs only tags: its bytes are those of DRAM, and only a line's
// home touches them.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "soc/shire/bank_timing.hpp"
#include "soc/shire/shire_ports.hpp"
#include "soc/timing/tag_array.hpp"

namespace etsim::soc {

class Home {
 public:
  Home(ShirePorts& ports, BankTiming& timing);

  void request(Packet& packet, Cycle now);
  void from_dram(Packet& packet, Cycle now);
  void clean_slice(Packet& packet, unsigned banks, bool evicts, Cycle now);

  // Leaves the tags as an access would, in no time.
  void note_use(uint64_t line, bool written);
  TagArray& tags() { return tags_; }
  void forget_lines() { tags_.clear(); }
  void prefetch_tags(uint64_t line) const { tags_.prefetch(line); }
  void reset();

 private:
  unsigned& waiting_at(uint64_t address) { return waiting_[home_bank(address)]; }
  void serve(Packet& packet, Cycle now);
  void clean(Packet& packet, unsigned entry, Cycle now);
  void hold_for_write(Packet& packet, uint64_t line, Cycle now, Cycle departure);

  ShirePorts& ports_;
  ShireContext& shire_;
  const Config::L3& config_;
  BankTiming& timing_;
  std::array<unsigned, kBanks> waiting_{};  // entries of each bank's queue that are held by misses
  std::array<PacketFifo, kBanks> blocked_;  // between the mesh and a full bank
  TagArray tags_;
  boost::unordered_flat_map<uint64_t, PacketFifo> misses_;  // those behind the one that went to DRAM
};

}  // namespace etsim::soc
