#include "sim/run/run_result.hpp"

#include <fmt/core.h>

#include "sim/options/configuration.hpp"

namespace etsim::sim {

std::vector<std::string> RunResult::other_failures() const {
  std::vector<std::string> failures;
  if (fused_vulkan && !fused_vulkan->failure.empty()) failures.push_back(fused_vulkan->failure);
  for (const PassLogits& pass : logits) {
    const bool host_differs = pass.host.error > logit_limit;
    if (!host_differs && (!trace.recording->unrounded || pass.llama.error <= logit_limit)) continue;
    failures.push_back(fmt::format("the logits '{}' differ from {}: NMSE {:.2g}, limit {:.2g}", pass.name,
                                   host_differs ? "the host's" : "llama.cpp's",
                                   (host_differs ? pass.host : pass.llama).error, logit_limit));
  }
  return failures;
}

Energy RunResult::energy(const Totals& sum) const {
  return energy_model.estimate(sum.counters, seconds_of(sum.cycles(), config));
}

double RunResult::tokens_per_second() const { return tokens() / seconds_of(totals().cycles(), config); }

}  // namespace etsim::sim
