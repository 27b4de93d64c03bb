#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "runtime/device.hpp"
#include "runtime/link_range.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/result/energy.hpp"
#include "sim/result/findings.hpp"
#include "sim/instrument/instrument.hpp"
#include "sim/result/launch_summary.hpp"
#include "sim/text/progress.hpp"
#include "sim/result/result_file.hpp"
#include "sim/text/text_table.hpp"
#include "workloads/trace/host_memory.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

struct Execution {
  const ExecOptions& options;
  const soc::Config& config;
  const runtime::ElfFile& elf;
  runtime::LaunchReport report;
  Energy energy;
  double host_seconds;
};

std::string returns_text(const runtime::LaunchReport& report) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> parts;
  for (const auto& [value, harts] : report.returns) {
    if (parts.size() == kMostShown) {
      parts.push_back(fmt::format("and {} more values", report.returns.size() - kMostShown));
      break;
    }
    parts.push_back(fmt::format("{} from {} hart{}", value, harts, harts == 1 ? "" : "s"));
  }
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

void print(const Execution& execution) {
  const auto& [options, config, elf, report, energy, host_seconds] = execution;
  fmt::print("{} on shires {:#x}, minions {:#x}\n", elf.name(), options.shire_mask, options.minion_mask);
  fmt::print("{}", describe_changes(config));
  if (options.untimed) {
    fmt::print("Untimed:       results only, no cycles\n");
  } else {
    fmt::print("Cycles:        {} simulated ({}), and {} for the launch\n", grouped(report.cycles),
               with_prefix(seconds_of(report.cycles, config), "s"), grouped(report.launch_cycles));
    fmt::print("Energy:        {} without the launch, an estimate\n", with_prefix(energy.joules(), "J"));
  }
  fmt::print("Instructions:  {}, simulated in {}\n", grouped(report.instructions),
             with_prefix(host_seconds, "s"));
  fmt::print("Returned:      {}\n", returns_text(report));
  std::fflush(stdout);
  for (const soc::Finding& finding : report.findings) fmt::print(stderr, "{}\n", describe(finding, elf));
}

json::object to_json(const Execution& execution) {
  const auto& [options, config, elf, report, energy, host_seconds] = execution;
  json::object fields{{"kernel", elf.name()},
                      {"mode", mode_name(options.untimed ? Mode::untimed : Mode::timed)},
                      {"shires", fmt::format("{:#x}", options.shire_mask)},
                      {"minions", fmt::format("{:#x}", options.minion_mask)},
                      {"instructions", report.instructions}};
  if (!options.untimed) {
    fields.insert({{"cycles", report.cycles},
                   {"launch_cycles", report.launch_cycles},
                   {"estimated_joules", energy.joules()},
                   {"counters", sim::to_json(report.counters)}});
  }
  json::object returns;
  for (const auto& [value, harts] : report.returns) returns[std::to_string(value)] = harts;
  fields["returns"] = returns;
  json::array findings;
  for (const soc::Finding& finding : report.findings) findings.push_back(sim::to_json(finding, elf));
  fields["findings"] = findings;
  return fields;
}

}  // namespace

ExitStatus exec_command(const ExecOptions& options) {
  const soc::Config config = configure(options.config);
  const ResultFile file(options, options.kernel);
  const auto elf = runtime::ElfFile::read(options.kernel);
  const EnergyModel energy_model(data_folder() / "probes");
  Instruments instruments = make_instruments(options, config);
  workloads::check_mappable(elf.name(), runtime::link_range(elf).end - soc::kStackTop);

  runtime::Device device(config, options.threads);
  const runtime::LoadedKernel kernel = device.load_at_link_address(elf);
  const runtime::WatchedLaunch launch{.device = device,
                                      .elf = elf,
                                      .kernel = kernel,
                                      .name = elf.name(),
                                      .kernel_name = elf.name(),
                                      .shire_mask = options.shire_mask,
                                      .minion_mask = options.minion_mask,
                                      .timed = !options.untimed};
  const Stopwatch stopwatch;
  const runtime::LaunchReport report =
      runtime::launch_watched(launch, {}, options.max_cycles.value_or(soc::kDefaultMaxCycles), &instruments);
  const Energy energy = energy_model.estimate(report.counters, seconds_of(report.cycles, config));
  const Execution execution{options, config, elf, report, energy, stopwatch.seconds()};
  print(execution);
  instruments.print();
  json::object fields = to_json(execution);
  instruments.add_to(fields);
  file.write(kExecFormat, config, fields);
  instruments.write_files();
  return report.succeeded() && !instruments.found_errors() ? kFine : kFinding;
}

}  // namespace etsim::sim
