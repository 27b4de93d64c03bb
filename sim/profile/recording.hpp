// What is kept of one timed launch. Addresses are link addresses.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/profile/cause_cycles.hpp"
#include "sim/profile/critical_path.hpp"

namespace etsim::sim {

inline constexpr unsigned kBanksPerShire = 4;

// In bytes, at a line for each use.
struct Traffic {
  std::array<uint64_t, kShiresWithMaster * kBanksPerShire> banks{};
  std::array<uint64_t, soc::mesh_map::kLinks> links{};
  std::array<uint64_t, kDramChannels> dram_reads{};
  std::array<uint64_t, kDramChannels> dram_writes{};
};

// A hart issued the instruction at `pc`, or waited in front of it.
struct Step {
  uint64_t pc;
  uint32_t from;
  uint32_t until;
  soc::Cause cause;
  uint8_t result_slot = 0;  // as in a scoreboard, or 0
  bool is_packed = false;
  uint64_t result = 0;  // of a float register, its place in the history's `vectors`
};

// A cache, barrier, credit or tensor operation that a hart started.
struct Command {
  std::string_view name;
  uint32_t cycle;
  uint64_t value;
};

struct HartHistory {
  std::vector<Step> steps;  // from cycle 0, without a gap
  std::vector<std::array<uint32_t, isa::kLanes>> vectors;
  std::vector<Command> commands;
  bool cut_short = false;
};

struct Recording {
  std::map<unsigned, CauseCycles> harts;                  // all that were started
  std::map<uint64_t, CauseCycles> instructions;           // of the chosen harts
  std::map<unsigned, HartHistory> histories;              // of the followed harts that were started
  std::array<uint64_t, kShiresWithMaster> busy_cycles{};  // until each shire's last hart returned
  Traffic traffic;
  std::vector<Load> loads;  // for each kLoadInterval
  CriticalPath path;
  std::map<Limiter, uint64_t> ideal_cycles;  // of repeats without that limit
};

}  // namespace etsim::sim
