#include "sim/run/run_result.hpp"

#include <fmt/core.h>

#include "sim/options/configuration.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {

std::vector<Finding> RunResult::other_failures() const {
  std::vector<Finding> failures;
  if (fused_vulkan && !fused_vulkan->failure.empty())
    failures.push_back({"wrong-result", "", "", fused_vulkan->failure});
  for (const PassLogits& pass : logits) {
    const bool host_differs = pass.host.error > logit_limit;
    if (!host_differs &&
        (!trace.recording->unrounded || !trace.is_whole() || pass.llama.error <= logit_limit))
      continue;
    failures.push_back({"wrong-result", "", "",
                        fmt::format("the logits '{}' differ from {}: NMSE {:.2g}, limit {:.2g}", pass.name,
                                    host_differs ? "the host's" : "llama.cpp's",
                                    (host_differs ? pass.host : pass.llama).error, logit_limit)});
  }
  return failures;
}

double RunResult::tokens_per_second(const Totals& all) const {
  return tokens() / seconds_of(all.cycles(), bench.writer.config);
}

boost::json::object to_json(const RunResult& result) {
  const std::vector<std::string> enabled =
      result.recording != nullptr ? std::vector<std::string>() : result.kernels.changes_from("generic");
  boost::json::object fields{{"trace", result.trace.name},
                             {"seed", result.trace.seed},
                             {"layers", result.trace.layers},
                             {"layers_in_trace", result.trace.layers_in_file},
                             {"kernels", result.kernels.name},
                             {"optimisations", boost::json::array(enabled.begin(), enabled.end())},
                             {"trace_sha256", result.trace_sha256}};
  if (result.on_real_weights) fields["model_sha256"] = result.trace.recording->model_sha256;
  if (result.only) fields["only"] = printable(*result.only);
  if (result.program != nullptr && result.passed()) result.program->add_to(fields);
  const bool is_program = result.recording != nullptr && result.recording->is_program;
  if (result.has_cycles() && result.passed() && !result.only && !is_program) {
    const Totals all(result.bench.launches());
    fields["tokens_per_second"] = result.tokens_per_second(all);
    fields["estimated_joules_per_token"] = result.bench.writer.energy(all).joules() / result.tokens();
  }
  if (const auto& vulkan = result.references.vulkan) {
    fields["vulkan"] = {{"device", vulkan->backend().device_name()}, {"is_cpu", vulkan->backend().is_cpu()}};
  }
  if (const auto& fused = result.fused_vulkan) {
    fields["vulkan"].as_object().insert({{"fused_dispatches", fused->dispatches},
                                         {"fused_seconds", fused->seconds},
                                         {"fused_error", fused->worst_error}});
  }
  if (!result.logits.empty()) fields["logits"].emplace_array();
  for (const PassLogits& pass : result.logits) {
    boost::json::object entry{{"name", pass.name},
                              {"token", pass.token},
                              {"host_token", pass.host.token},
                              {"host_error", pass.host.error}};
    if (result.trace.is_whole())
      entry.insert({{"llama_token", pass.llama.token}, {"llama_error", pass.llama.error}});
    fields["logits"].as_array().push_back(std::move(entry));
  }
  return result.bench.result(fields);
}

}  // namespace etsim::sim
