// How busy the banks, the links and DRAM's channels were, interval by interval.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "soc/config.hpp"
#include "soc/fabric/mesh_map.hpp"
#include "soc/memory_map.hpp"

namespace etsim::sim {

inline constexpr unsigned kShiresWithMaster = soc::kMasterShire + 1;
inline constexpr unsigned kDramChannels = 2 * soc::kMemoryShires;
inline constexpr unsigned kLoadInterval = 1024;  // cycles

// Loads are percentages of what the part can do.
struct Load {
  std::array<uint8_t, kShiresWithMaster> banks{};  // each shire's busiest
  std::array<uint8_t, soc::mesh_map::kLinks> links{};
  std::array<uint8_t, kDramChannels> channels{};
  uint32_t dram_lines = 0;
  uint32_t dram_read_cycles = 0;  // the mean, as the next
  uint32_t mesh_wait_cycles = 0;
};

// On a shire's own thread.
class BankLoad {
 public:
  void add(unsigned place, uint32_t start, uint32_t cycles, bool is_read);
  void move_into(std::vector<Load>& loads, unsigned shire, const soc::Config& config) const;

 private:
  struct Interval {
    std::array<uint16_t, soc::kBanks * soc::kBanks> busy_cycles{};
    std::array<uint16_t, soc::kBanks> requests{};
    uint16_t reads = 0;
  };

  std::vector<Interval> intervals_;
};

class FabricLoad {
 public:
  explicit FabricLoad(const soc::Config& config) : config_(config) {}

  void use_link(unsigned link, unsigned bytes) { open_.link_bytes[link] += bytes; }
  void cross_mesh(uint32_t waited);
  void use_dram(unsigned channel, bool write, uint32_t cycles);
  void advance_to(uint64_t cycle);
  std::vector<Load> finish();

 private:
  struct Sums {
    std::array<uint32_t, soc::mesh_map::kLinks> link_bytes{};
    std::array<double, kDramChannels> channel_lines{};
    uint32_t dram_lines = 0;
    uint64_t reads = 0;
    uint64_t read_cycles = 0;
    uint64_t messages = 0;
    uint64_t waits = 0;
  };

  void close_interval();

  const soc::Config config_;
  Sums open_;
  std::vector<Load> loads_;
};

}  // namespace etsim::sim
