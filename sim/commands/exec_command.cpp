#include <fmt/format.h>

#include "runtime/link_range.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/configuration.hpp"
#include "sim/run/bench.hpp"
#include "sim/run/exec_inputs.hpp"
#include "sim/text/progress.hpp"
#include "sim/text/text_table.hpp"
#include "workloads/trace/host_memory.hpp"

namespace etsim::sim {
namespace {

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

}  // namespace

ExitStatus exec_command(const Options& given) {
  Options options = given;
  options.mode = given.mode.value_or("timed");
  Bench bench(options, options.input);
  const soc::Config& config = bench.writer.config;
  const auto file = std::make_shared<runtime::KernelFile>(
      runtime::KernelFile{options.input, runtime::ElfFile::read(options.input), options.input});
  workloads::check_mappable(file->name, runtime::link_range(file->elf).end - soc::kStackTop);
  const runtime::LoadedKernel kernel = bench.launcher().device().load_at_link_address(file->elf);
  const ExecInputs inputs(options, bench.launcher().device());
  std::vector<std::string_view> names(inputs.buffers.size());
  std::ranges::transform(inputs.buffers, names.begin(), &runtime::Operand::name);
  bench.require_dumped_among(names);
  runtime::LaunchRequest request{file,
                                 kernel,
                                 file->name,
                                 std::as_bytes(std::span(inputs.arguments)),
                                 options.shire_mask,
                                 options.minion_mask};
  request.tensors = inputs.placed;
  if (!options.dumps.empty()) request.work = std::make_shared<runtime::Work>(runtime::Work{inputs.buffers});
  const Stopwatch stopwatch;
  const runtime::LaunchRecord& record = bench.launcher().launch(request);
  const runtime::LaunchReport& report = record.device;
  const double joules =
      bench.writer.energy_model.estimate(report.counters, seconds_of(report.cycles, config)).joules();

  fmt::print("{} on shires {:#x}, minions {:#x}\n{}", file->name, options.shire_mask, options.minion_mask,
             describe_changes(config));
  if (options.untimed()) {
    fmt::print("Untimed:       results only, no cycles\n");
  } else {
    fmt::print("Cycles:        {} simulated ({}), and {} for the launch\n", grouped(report.cycles),
               with_prefix(seconds_of(report.cycles, config), "s"), grouped(report.launch_cycles));
    fmt::print("Energy:        {} without the launch, an estimate\n", with_prefix(joules, "J"));
  }
  fmt::print("Instructions:  {}, simulated in {}\n", grouped(report.instructions),
             with_prefix(stopwatch.seconds(), "s"));
  for (const runtime::PlacedTensor& buffer : inputs.placed)
    fmt::print("Buffer:        {} at {:#x}, {} bytes\n", buffer.name, buffer.range.begin,
               grouped(buffer.range.size()));
  fmt::print("Returned:      {}\n", returns_text(report));
  std::fflush(stdout);
  bench.print_causes();
  for (const Finding& finding : findings_of(record)) fmt::print(stderr, "{}\n", describe(finding));
  bench.print_instruments();

  boost::json::object returns;
  for (const auto& [value, harts] : report.returns) returns[std::to_string(value)] = harts;
  boost::json::object fields{{"kernel", file->name},
                             {"shires", fmt::format("{:#x}", options.shire_mask)},
                             {"minions", fmt::format("{:#x}", options.minion_mask)},
                             {"returns", returns}};
  // These two leave the launch out, and so stand in place of the totals.
  if (!options.untimed()) fields.insert({{"cycles", report.cycles}, {"estimated_joules", joules}});
  bench.save(kExecFormat, bench.result(fields));
  return bench.passed() ? kFine : kFinding;
}

}  // namespace etsim::sim
