// What `etsim run` found, and its two presentations.
#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/execute/whole_graph.hpp"
#include "sim/result/launch_summary.hpp"
#include "sim/run/logit_check.hpp"
#include "sim/run/run_choices.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::sim {

struct RunResult {
  const workloads::Trace& trace;
  const soc::Config& config;
  const EnergyModel& energy_model;
  Mode mode = Mode::timed;
  KernelChoice kernels;
  References references;
  std::string trace_sha256;
  bool on_real_weights = false;
  double logit_limit = kLogitNmseLimit;
  std::vector<runtime::LaunchRecord> launches = {};  // never empty; only the last can have failed
  std::optional<runtime::FusedVulkanRun> fused_vulkan = std::nullopt;
  std::vector<PassLogits> logits = {};
  double wall_seconds = 0;

  // What went wrong apart from a launch.
  std::vector<std::string> other_failures() const;
  bool passed() const { return launches.back().passed() && other_failures().empty(); }

  Totals totals() const { return sum_of(launches); }
  Energy energy(const Totals& sum) const;

  // A trace that names no tokens counts as one.
  uint32_t tokens() const { return trace.tokens.value_or(1); }
  double tokens_per_second() const;
};

void print(const RunResult& result);
boost::json::object to_json(const RunResult& result);

}  // namespace etsim::sim
