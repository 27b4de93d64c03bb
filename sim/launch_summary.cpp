#include "sim/launch_summary.hpp"

#include <algorithm>
#include <boost/json/value.hpp>

#include "runtime/hash.hpp"
#include "sim/configuration.hpp"

namespace etsim::sim {

std::string_view mode_name(Mode mode) {
  if (mode == Mode::timed) return "timed";
  return mode == Mode::sampled ? "sampled" : "untimed";
}

double Totals::worst_error() const {
  return checks.empty() ? 0 : std::ranges::max(checks, {}, &runtime::PathCheck::error).error;
}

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
  if (record.validated) ++validated_launches;
  checks.resize(std::max(checks.size(), record.checks.size()));
  for (size_t path = 0; path < record.checks.size(); ++path) {
    checks[path].seconds += record.checks[path].seconds;
    checks[path].error = std::max(checks[path].error, record.checks[path].error);
  }
  return *this;
}

Totals sum_of(std::span<const runtime::LaunchRecord> launches) {
  Totals sum;
  for (const runtime::LaunchRecord& record : launches) sum += record;
  return sum;
}

void add_cycles(boost::json::object& fields, const Totals& sum, const soc::Config& config,
                const EnergyModel& energy) {
  fields["cycles"] = sum.cycles();
  fields["kernel_cycles"] = sum.kernel_cycles;
  fields["launch_cycles"] = sum.launch_cycles;
  fields["estimated_joules"] = energy.estimate(sum.counters, seconds_of(sum.cycles(), config)).joules();
}

std::vector<const runtime::KernelFile*> kernel_files(std::span<const runtime::LaunchRecord> launches) {
  std::vector<const runtime::KernelFile*> files;
  for (const runtime::LaunchRecord& record : launches) {
    if (std::ranges::count(files, record.file.get()) == 0) files.push_back(record.file.get());
  }
  return files;
}

boost::json::object to_json(const runtime::KernelFile& file) {
  return {{"name", file.name},
          {"origin", file.built_in ? "built in" : file.elf.name()},
          {"sha256", runtime::sha256(file.elf.image())},
          {"compiler", file.elf.compiler()}};
}

}  // namespace etsim::sim
