// Sums over launches, and what a result says of them, whoever made the launches.
#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/execute/executor.hpp"
#include "sim/result/energy.hpp"
#include "soc/config.hpp"

namespace etsim::sim {

using runtime::Mode;

std::string_view mode_name(Mode mode);

struct LaunchCost {
  uint64_t kernel_cycles = 0;
  uint64_t launch_cycles = 0;
  uint64_t instructions = 0;

  uint64_t cycles() const { return kernel_cycles + launch_cycles; }
  void add(const runtime::LaunchReport& report);
  double joules(const soc::Counters& counters, const soc::Config& config, const EnergyModel& energy) const;
};

struct Totals : LaunchCost {
  uint64_t launches = 0;
  uint64_t timed_launches = 0;
  uint64_t validated_launches = 0;
  uint64_t timed_instructions = 0;
  std::vector<runtime::PathCheck> checks;  // by reference: the sum of the seconds, and the worst error
  soc::Counters counters;

  double worst_error() const;
  Totals& operator+=(const runtime::LaunchRecord& record);
};

Totals sum_of(std::span<const runtime::LaunchRecord> launches);

// The fields `cycles`, `kernel_cycles` and `launch_cycles`.
void add_cycles(boost::json::object& fields, const LaunchCost& cost);

// Those, and `estimated_joules`.
void add_cycles(boost::json::object& fields, const Totals& sum, const soc::Config& config,
                const EnergyModel& energy);

// Each file once, in the order of first use.
std::vector<const runtime::KernelFile*> kernel_files(std::span<const runtime::LaunchRecord> launches);

// Of what loading the ELF puts on the card, which symbols and source lines are no part of.
std::string loaded_sha256(const runtime::ElfFile& elf);

// An entry of `kernel_files` in a result.
boost::json::object kernel_file_json(std::string_view name, std::string_view origin,
                                     const runtime::ElfFile& elf);
boost::json::object to_json(const runtime::KernelFile& file);

}  // namespace etsim::sim
