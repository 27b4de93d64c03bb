// The counters and the profile of a result, which only the report's pictures need.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/profile/cause_cycles.hpp"
#include "sim/profile/mesh_links.hpp"
#include "soc/config.hpp"
#include "soc/counters.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::sim {

struct ChipUse {
  struct ProfiledKernel {
    std::string name;
    uint64_t cycles = 0;
    double idle_shires = 0;
    CauseCycles causes;
    soc::Counters counters;
  };

  struct Shire {
    uint64_t busy_cycles = 0;
    uint64_t bank_bytes = 0;
  };

  struct Profile {
    uint64_t cycles = 0;
    std::vector<unsigned> chosen_harts;   // empty for all
    std::vector<ProfiledKernel> kernels;  // the costliest first
    std::vector<Shire> shires;
    std::vector<LinkLoad> links;
    std::vector<uint64_t> channel_bytes;
  };

  soc::Config config;  // only the clock, the shires and the DRAM's rate are read
  soc::Counters counters;
  std::optional<Profile> profile;
};

// Throws std::invalid_argument, with the file, the place and the cause.
ChipUse read_chip_use(const workloads::JsonField& root);

}  // namespace etsim::sim
