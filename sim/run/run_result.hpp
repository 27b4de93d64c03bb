// What `etsim run` found, and its two presentations.
#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/execute/whole_graph.hpp"
#include "sim/run/bench.hpp"
#include "sim/run/logit_check.hpp"
#include "sim/run/program_report.hpp"
#include "sim/run/run_choices.hpp"
#include "workloads/recording/replay.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::sim {

struct RunResult {
  const workloads::Trace& trace;
  const Bench& bench;
  KernelChoice kernels;
  References references;
  std::string trace_sha256;
  bool on_real_weights = false;
  double logit_limit = kLogitNmseLimit;
  std::optional<runtime::FusedVulkanRun> fused_vulkan = std::nullopt;
  std::vector<PassLogits> logits = {};
  double wall_seconds = 0;
  std::optional<std::string> only = {};
  const workloads::Recording* recording = nullptr;  // then the trace has only its name and tokens
  const ProgramReport* program = nullptr;           // of a program's recording that runs whole

  // What went wrong apart from a launch.
  std::vector<Finding> other_failures() const;
  // Only the last launch can have failed.
  bool passed() const { return bench.launches().back().passed() && bench.findings.empty(); }
  bool has_cycles() const { return bench.writer.mode != Mode::untimed; }

  bool counts_tokens() const { return trace.tokens && !only; }
  // A trace that names no tokens counts as one.
  uint32_t tokens() const { return trace.tokens.value_or(1); }
  double tokens_per_second(const Totals& all) const;
};

void print(const RunResult& result);
boost::json::object to_json(const RunResult& result);

}  // namespace etsim::sim
