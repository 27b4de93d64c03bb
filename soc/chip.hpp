// The ET-SoC-1 as a SystemC module.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <memory>
#include <systemc>
#include <tlm>

#include "soc/config.hpp"
#include "soc/launch.hpp"

namespace etsim::soc {

// SystemC owns the time, and is woken once a window. The units inside are plain C++ on `threads` host
// threads, which never call SystemC.
class Chip : public sc_core::sc_module {
 public:
  // Throws std::invalid_argument for a configuration that `validate` refuses.
  Chip(const sc_core::sc_module_name& name, const Config& config, unsigned threads = 1);
  ~Chip() override;

  // To DRAM, at the chip's physical addresses. `b_transport` is called for each line that the L3 reads or
  // writes, and must annotate its delay rather than wait. The L3 keeps no bytes of its own, so the memory
  // must also grant DMI to one 64-byte-aligned range from kUserDramBase that covers the stacks and all that
  // kernels use.
  tlm_utils::simple_initiator_socket<Chip> memory{"memory"};

  // The host's copies to and from DRAM, with their cost, between launches. It may be left unbound.
  tlm_utils::simple_target_socket_optional<Chip> host{"host"};

  // Starts a kernel now. `finished` is notified when its last hart has returned, or has failed.
  void start(const Launch& launch);
  const sc_core::sc_event& finished() const { return finished_; }
  // Of the launch that has finished. It throws whatever stopped the model itself.
  const LaunchResult& result() const;

  void note_host_write(uint64_t address, uint64_t size);

 private:
  SC_HAS_PROCESS(Chip);
  struct Model;

  void run_window();
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  std::unique_ptr<Model> model_;
  sc_core::sc_event next_window_;
  sc_core::sc_event finished_;
};

}  // namespace etsim::soc
