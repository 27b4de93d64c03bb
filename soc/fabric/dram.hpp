// The card's memory as a TLM-2.0 target: eight memory shires of two channels each.
#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <span>
#include <systemc>
#include <tlm>

#include "soc/config.hpp"
#include "soc/memory_map.hpp"
#include "soc/zero_pages.hpp"

namespace etsim::soc {

// A memory may attach this to tell the chip's counters about its rows.
struct RowHit : tlm::tlm_extension<RowHit> {
  tlm::tlm_extension_base* clone() const override { return new RowHit(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    hit = static_cast<const RowHit&>(other).hit;
  }

  bool hit = false;
};

// The chip attaches this, so that a memory can start every launch in the same state, whatever went before.
struct LaunchStart : tlm::tlm_extension<LaunchStart> {
  tlm::tlm_extension_base* clone() const override { return new LaunchStart(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const LaunchStart&>(other);
  }

  uint64_t number = 0;  // from 1
  uint64_t picoseconds = 0;
};

class MemoryShire;

class Dram : public sc_core::sc_module {
 public:
  Dram(const sc_core::sc_module_name& name, const Config& config);
  ~Dram() override;

  // Backs the addresses from kUserDramBase to `end` with zeroed host memory.
  void map(uint64_t end);
  // And all the rest, in small pages, unless the host limits what a process maps.
  void map_the_rest() { bytes_.grow_fully(); }
  std::span<std::byte> bytes() { return {bytes_.data(), bytes_.size()}; }

  tlm_utils::simple_target_socket<Dram> socket{"socket"};

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned debug_transport(tlm::tlm_generic_payload& payload);
  bool grant_direct_access(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi);

  ZeroPages bytes_;
  LaunchStart launch_;
  sc_core::sc_vector<MemoryShire> shires_;
};

}  // namespace etsim::soc
