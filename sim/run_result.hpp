// What `etsim run` found, and its two presentations.
#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/executor.hpp"
#include "sim/energy.hpp"
#include "soc/config.hpp"
#include "workloads/trace.hpp"

namespace etsim::sim {

enum class Mode : uint8_t { timed, sampled, untimed };

// A sum over some launches.
struct Totals {
  uint64_t launches = 0;
  uint64_t timed_launches = 0;
  uint64_t validated_launches = 0;
  uint64_t kernel_cycles = 0;
  uint64_t launch_cycles = 0;
  uint64_t instructions = 0;
  uint64_t timed_instructions = 0;
  double host_seconds = 0;
  double worst_error = 0;
  soc::Counters counters;

  uint64_t cycles() const { return kernel_cycles + launch_cycles; }
  Totals& operator+=(const runtime::LaunchRecord& record);
};

struct RunResult {
  const workloads::Trace& trace;
  const soc::Config& config;
  const EnergyModel& energy_model;
  Mode mode = Mode::timed;
  std::string kernel_set;
  runtime::Optimisations optimisations;
  bool reference = true;
  std::vector<runtime::LaunchRecord> launches;  // never empty; only the last can have failed
  double wall_seconds = 0;

  bool passed() const { return launches.back().passed(); }
  Totals totals() const;
  Energy energy(const Totals& sum) const;
  std::vector<std::string_view> enabled_optimisations() const;

  // A trace that names no tokens counts as one.
  uint32_t tokens() const { return trace.tokens.value_or(1); }
  double tokens_per_second() const;
};

void print(const RunResult& result);
boost::json::object to_json(const RunResult& result);

}  // namespace etsim::sim
