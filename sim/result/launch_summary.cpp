#include "sim/result/launch_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/value.hpp>

#include "runtime/os/hash.hpp"
#include "runtime/code_map.hpp"
#include "sim/options/configuration.hpp"

namespace etsim::sim {

std::string_view mode_name(Mode mode) {
  if (mode == Mode::timed) return "timed";
  return mode == Mode::sampled ? "sampled" : "untimed";
}

void LaunchCost::add(const runtime::LaunchReport& report) {
  kernel_cycles += report.cycles;
  launch_cycles += report.launch_cycles;
  instructions += report.instructions;
}

double LaunchCost::joules(const soc::Counters& counters, const soc::Config& config,
                          const EnergyModel& energy) const {
  return energy.estimate(counters, seconds_of(cycles(), config)).joules();
}

double Totals::worst_error() const {
  return checks.empty() ? 0 : std::ranges::max(checks, {}, &runtime::PathCheck::error).error;
}

Totals& Totals::operator+=(const runtime::LaunchRecord& record) {
  ++launches;
  add(record.device);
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

void add_cycles(boost::json::object& fields, const LaunchCost& cost) {
  fields["cycles"] = cost.cycles();
  fields["kernel_cycles"] = cost.kernel_cycles;
  fields["launch_cycles"] = cost.launch_cycles;
}

void add_cycles(boost::json::object& fields, const Totals& sum, const soc::Config& config,
                const EnergyModel& energy) {
  add_cycles(fields, sum);
  fields["estimated_joules"] = sum.joules(sum.counters, config, energy);
}

std::vector<const runtime::KernelFile*> kernel_files(std::span<const runtime::LaunchRecord> launches) {
  std::vector<const runtime::KernelFile*> files;
  for (const runtime::LaunchRecord& record : launches) {
    if (std::ranges::count(files, record.file.get()) == 0) files.push_back(record.file.get());
  }
  return files;
}

std::string loaded_sha256(const runtime::ElfFile& elf) {
  std::string text = fmt::format("{} {} {} {}\n", elf.entry(), elf.code().begin, elf.code().end,
                                 fmt::join(elf.absolute_pointers(), " "));
  for (const runtime::ElfFile::Segment& segment : elf.segments()) {
    text += fmt::format("{} {} {}\n", segment.address, segment.memory_size,
                        runtime::sha256(elf.image().subspan(segment.file_offset, segment.file_size)));
  }
  return runtime::sha256(text);
}

boost::json::object kernel_file_json(std::string_view name, std::string_view origin,
                                     const runtime::ElfFile& elf) {
  return {{"name", name},
          {"origin", origin},
          {"sha256", runtime::sha256(elf.image())},
          {"loaded_sha256", loaded_sha256(elf)},
          {"compiler", elf.compiler()}};
}

boost::json::object to_json(const runtime::KernelFile& file) {
  if (file.built_in) return kernel_file_json(file.name, "built in", file.elf);
  boost::json::object fields = kernel_file_json(file.name, file.elf.name(), file.elf);
  fields["names_sha256"] = CodeMap(file.elf).names_sha256();
  return fields;
}

}  // namespace etsim::sim
