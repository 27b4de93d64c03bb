#include "sim/run_result.hpp"

#include <cmath>

#include "sim/configuration.hpp"

namespace etsim::sim {

Totals& Totals::operator+=(const runtime::LaunchRecord& record) {
  ++launches;
  kernel_cycles += record.device.cycles;
  launch_cycles += record.device.launch_cycles;
  instructions += record.device.instructions;
  counters += record.device.counters;
  if (record.timed) {
    ++timed_launches;
    timed_instructions += record.device.instructions;
  }
  if (record.validated) {
    ++validated_launches;
    host_seconds += record.host_seconds;
    if (std::isnan(record.error) || record.error > worst_error) worst_error = record.error;
  }
  return *this;
}

Totals RunResult::totals() const {
  Totals sum;
  for (const runtime::LaunchRecord& record : launches) sum += record;
  return sum;
}

Energy RunResult::energy(const Totals& sum) const {
  return energy_model.estimate(sum.counters, seconds_of(sum.cycles(), config));
}

std::vector<std::string_view> RunResult::enabled_optimisations() const {
  std::vector<std::string_view> names;
  for (const runtime::OptimisationSwitch& option : runtime::kOptimisationSwitches) {
    if (optimisations.*option.enabled) names.push_back(option.name);
  }
  return names;
}

double RunResult::tokens_per_second() const { return tokens() / seconds_of(totals().cycles(), config); }

}  // namespace etsim::sim
