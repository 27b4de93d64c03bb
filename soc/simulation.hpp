// A chip with its DRAM in a SystemC context of their own, for programs that have no `sc_main`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "soc/config.hpp"
#include "soc/launch.hpp"

namespace etsim::soc {

// Several may exist in a process, but only one may be running at a time.
class Simulation {
 public:
  // Throws std::invalid_argument for a configuration that `validate` refuses.
  Simulation(const Config& config, unsigned threads);
  ~Simulation();
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  // Backs DRAM with host memory, zeroed and touched lazily, up to `end`. kDramSlack says what lies beyond.
  // Throws std::runtime_error when the card or the host has too little.
  void map_dram(uint64_t end);

  // The bytes themselves, at no cost and with no effect on the caches. They never move, and between
  // launches they are up to date. Throws std::out_of_range outside mapped DRAM.
  std::span<std::byte> dram(uint64_t address, uint64_t size);

  // Tells the L3 that the host's DMA has written this range.
  void note_host_write(uint64_t address, uint64_t size);

  // These two as in Chip.
  void set_l3(std::span<const uint64_t> traffic);
  std::span<std::byte> scratchpad_pages(AddressRange pages);

  // Runs one kernel, with the firmware's effects on the caches before and after it.
  // The chip first idles for the host's and the firmware's work, which its cycle counter sees.
  LaunchResult run(const Launch& launch, uint64_t idle_cycles = 0);

 private:
  struct Platform;
  std::unique_ptr<Platform> platform_;
};

}  // namespace etsim::soc
