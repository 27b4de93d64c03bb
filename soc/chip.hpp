// The ET-SoC-1 as a SystemC module.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <memory>
#include <span>
#include <systemc>
#include <tlm>

#include "soc/config.hpp"
#include "soc/launch.hpp"

namespace etsim::soc {

// A shire or a minion, as a waveform sees it. Its values start from 0 at each timed launch, and change once a
// window.
class UnitModule : public sc_core::sc_module {
 public:
  using Values = std::vector<std::pair<std::string_view, const uint64_t*>>;

  UnitModule(const sc_core::sc_module_name& name, Values values)
      : sc_module(name), values_(std::move(values)) {}

  const Values& values() const { return values_; }
  void trace(sc_core::sc_trace_file* file) const override { sc_trace(file, *this, name()); }

  friend void sc_trace(sc_core::sc_trace_file* file, const UnitModule& unit, const std::string& name) {
    for (const auto& [member, value] : unit.values_)
      sc_core::sc_trace(file, *value, name + '.' + std::string(member));
  }

 private:
  Values values_;
};

// SystemC owns the time, and is woken once a window. The units inside are plain C++ on `threads` host
// threads, which never call SystemC.
class Chip : public sc_core::sc_module {
 public:
  // Throws std::invalid_argument for a configuration that `validate` refuses.
  Chip(const sc_core::sc_module_name& name, const Config& config, unsigned threads = 1);
  ~Chip() override;

  // To DRAM, at the chip's physical addresses. `b_transport` is called, from a thread, for each line that
  // the L3 reads or writes. The L3 keeps no bytes of its own, so the memory
  // must also grant DMI to one 64-byte-aligned range from kUserDramBase that covers the stacks and all that
  // kernels use.
  tlm_utils::simple_initiator_socket<Chip> memory{"memory"};

  // The host's copies to and from DRAM, with their cost, between launches; debug transport at any time. It
  // may be left unbound.
  tlm_utils::simple_target_socket_optional<Chip> host{"host"};

  // Starts a kernel now. `finished` is notified when its last hart has returned, or has failed.
  void start(const Launch& launch);
  const sc_core::sc_event& finished() const { return finished_; }
  // Of the launch that has finished. It throws whatever stopped the model itself.
  const LaunchResult& result() const;

  // Kernels may write only kDramSlack bytes of pages from this address on.
  void limit_use_beyond(uint64_t address);
  void note_host_write(uint64_t address, uint64_t size);
  // Leaves the L3 as if it had seen only these lines. Bit 0 marks a write.
  void set_l3(std::span<const uint64_t> traffic);
  // As a Trail names them. Throws std::out_of_range for any others.
  std::span<std::byte> scratchpad_pages(AddressRange pages);

  // Both throw std::out_of_range for one that the chip lacks.
  const UnitModule& shire(unsigned id) const;
  const UnitModule& minion(unsigned shire, unsigned number) const;

 private:
  struct Model;

  void run_windows();
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned debug_transport(tlm::tlm_generic_payload& payload);

  std::unique_ptr<Model> model_;
  sc_core::sc_event finished_;
};

}  // namespace etsim::soc
