// The chip inside somebody else's SystemC model: their sc_main, their memory and their host.
#include <array>
#include <iostream>

#include "soc/chip.hpp"
#include "soc/memory_map.hpp"
#include "soc/zero_pages.hpp"

namespace {

namespace soc = etsim::soc;
using sc_core::SC_NS;
using sc_core::sc_time;

// Answers every access after the same time.
class Memory : public sc_core::sc_module {
 public:
  explicit Memory(const sc_core::sc_module_name& name) : sc_module(name), bytes_(kBytes) {
    bytes_.grow(kBytes);
    socket.register_b_transport(this, &Memory::transport);
    socket.register_get_direct_mem_ptr(this, &Memory::grant);
  }

  tlm_utils::simple_target_socket<Memory> socket{"socket"};
  sc_time latency;

 private:
  static constexpr uint64_t kBytes = 32 << 20;

  // The chip moves the bytes through DMI, so only the time is left to give.
  void transport(tlm::tlm_generic_payload& payload, sc_time& delay) {
    delay += latency;
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  bool grant(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
    dmi.allow_read_write();
    dmi.set_dmi_ptr(reinterpret_cast<unsigned char*>(bytes_.data()));
    dmi.set_start_address(soc::kUserDramBase);
    dmi.set_end_address(soc::kUserDramBase + kBytes - 1);
    return true;
  }

  soc::ZeroPages bytes_;
};

class Board : public sc_core::sc_module {
 public:
  explicit Board(const sc_core::sc_module_name& name) : sc_module(name) {
    chip_.memory.bind(memory_.socket);
    host_.bind(chip_.host);
    SC_THREAD(run);
  }

  bool passed = false;

 private:
  SC_HAS_PROCESS(Board);
  static constexpr unsigned kLoads = 100;

  void run() {
    copy_kernel();
    // Each launch reads lines that no cache has seen.
    const uint64_t quick = launch(sc_time(50, SC_NS), soc::kHeapBase + 0x10000);
    const uint64_t slow = launch(sc_time(150, SC_NS), soc::kHeapBase + 0x20000);
    const double added_ns = 1000.0 * (slow - quick) / kLoads / config_.clock.minion_mhz;
    std::cout << "each load took " << added_ns << " ns longer\n";
    passed = added_ns > 97 && added_ns < 103;
  }

  void copy_kernel() {
    tlm::tlm_generic_payload payload;
    payload.set_write();
    payload.set_address(soc::kHeapBase);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(kernel_.data()));
    payload.set_data_length(sizeof kernel_);
    payload.set_streaming_width(sizeof kernel_);
    sc_time delay;
    host_->b_transport(payload, delay);
    if (payload.is_response_error()) SC_REPORT_ERROR("board", payload.get_response_string().c_str());
    wait(delay);
  }

  uint64_t launch(const sc_time& latency, uint64_t data) {
    memory_.latency = latency;
    chip_.start({.code = {soc::kHeapBase, soc::kHeapBase + sizeof kernel_},
                 .entry = soc::kHeapBase,
                 .arguments = data,
                 .minion_mask = 1});
    wait(chip_.finished());
    const soc::LaunchResult& result = chip_.result();
    if (!result.succeeded()) SC_REPORT_ERROR("board", result.findings.front().message.c_str());
    std::cout << "memory of " << latency << ": " << result.cycles << " cycles\n";
    return result.cycles;
  }

  std::array<uint32_t, 9> kernel_{
      0x00000293 | kLoads << 20,  //    li   t0, kLoads
      0x00053303,                 // 1: ld   t1, 0(a0)
      0x00650533,                 //    add  a0, a0, t1    so that the next load waits for this one
      0x04050513,                 //    addi a0, a0, 64
      0xfff28293,                 //    addi t0, t0, -1
      0xfe0298e3,                 //    bnez t0, 1b
      0x00000593,                 //    li   a1, 0
      0x00800513,                 //    li   a0, 8         return
      0x00000073,                 //    ecall
  };
  soc::Config config_;
  soc::Chip chip_{"chip", config_};
  Memory memory_{"memory"};
  tlm_utils::simple_initiator_socket<Board> host_{"host"};
};

}  // namespace

int sc_main(int /*argc*/, char** /*argv*/) {
  Board board("board");
  sc_core::sc_start();
  return board.passed ? 0 : 1;
}
