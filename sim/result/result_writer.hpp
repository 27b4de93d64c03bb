// What a result says of launches, whoever made them. docs/cli.md lists the fields.
#pragma once

#include <boost/json/object.hpp>

#include "runtime/launch/launcher.hpp"
#include "sim/result/energy.hpp"
#include "sim/result/finding.hpp"

namespace etsim::sim {

using runtime::Mode;

struct Totals {
  explicit Totals(std::span<const runtime::LaunchRecord> records = {});

  uint64_t launches = 0;
  uint64_t validated_launches = 0;
  uint64_t replayed_launches = 0;
  uint64_t kernel_cycles = 0;
  uint64_t launch_cycles = 0;
  uint64_t instructions = 0;
  uint64_t timed_instructions = 0;
  std::vector<runtime::PathCheck> checks;  // by reference: the sum of the seconds, and the worst error
  double worst_error = 0;                  // against a reference or a recording
  soc::Counters counters;

  uint64_t cycles() const { return kernel_cycles + launch_cycles; }
  uint64_t unjudged_launches() const { return launches - validated_launches - replayed_launches; }
  bool has_evidence() const { return unjudged_launches() < launches; }
  Totals& operator+=(const runtime::LaunchRecord& record);
};

struct ResultWriter {
  soc::Config config;
  EnergyModel energy_model;
  Mode mode = Mode::timed;
  std::vector<std::string> references = {};  // "simd" and "vulkan", in the order of each launch's checks
  bool lists_tensors = false;

  Energy energy(const Totals& sum) const;
  void add_costs(boost::json::object& fields, const Totals& sum) const;
  // `findings` are those that belong to no launch.
  void add_launches(boost::json::object& fields, std::span<const runtime::LaunchRecord> launches,
                    std::span<const Finding> findings) const;
};

// Each file once, in the order of first use.
std::vector<const runtime::KernelFile*> kernel_files(std::span<const runtime::LaunchRecord> launches);

// Of what loading the ELF puts on the card, which symbols and source lines are no part of.
std::string loaded_sha256(const runtime::ElfFile& elf);

// An entry of `kernel_files` in a result.
boost::json::object to_json(const runtime::KernelFile& file);

}  // namespace etsim::sim
