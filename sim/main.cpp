// The command line: options in, exit status out.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <limits>
#include <new>

#include "sim/calibration.hpp"
#include "sim/commands.hpp"
#include "sim/report/report_command.hpp"
#include "soc/memory_map.hpp"

namespace etsim::sim {
namespace {

constexpr uint64_t kMostThreads = 1024;
constexpr uint64_t kMostCycles = uint64_t{1} << 48;
constexpr uint64_t kLargest32 = std::numeric_limits<uint32_t>::max();

// CLI11 alone would read 010 as octal, and -1 as a huge number.
CLI::Validator between(uint64_t minimum, uint64_t maximum) {
  const auto to_decimal = [minimum, maximum](std::string& text) -> std::string {
    const std::optional<uint64_t> number = parse_unsigned(text);
    if (!number || *number < minimum || *number > maximum) {
      return fmt::format("expected a number from {0} to {1} ({1:#x}), not '{2}'", minimum, maximum, text);
    }
    text = std::to_string(*number);
    return {};
  };
  return {to_decimal, ""};
}

CLI::Validator from_one_to(uint64_t maximum) { return between(1, maximum); }

void add_config_options(CLI::App& command, CommonOptions& options) {
  command
      .add_option("--config", options.config.file, "Configuration, or a result whose configuration to use")
      ->type_name("FILE");
  command.add_option("--set", options.config.settings, "Change one configuration value; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--json", options.json, "Also write the result to this file")->type_name("FILE");
}

void add_common_options(CLI::App& command, CommonOptions& options) {
  command
      .add_option("--threads", options.threads, "Host cores to use (default: all); no result depends on it")
      ->type_name("N")
      ->transform(from_one_to(kMostThreads));
  add_config_options(command, options);
}

void add_profile_options(CLI::App& command, ProfileOptions& options, CLI::Option* untimed) {
  const auto add = [&](CLI::Option* option) { return option->group("Profiling")->excludes(untimed); };
  const auto add_file = [&](const char* name, std::optional<std::string>& path, const char* meaning) {
    add(command.add_option(name, path, meaning))->type_name("FILE");
  };
  add(command.add_flag("--profile", options.enabled, "Show where the cycles go, and add that to the result"));
  add(command.add_option("--harts", options.harts, "The harts to profile (default: all) and to follow"))
      ->type_name("N,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(between(0, soc::kShires * soc::kHartsPerShire - 1));
  add_file("--callgrind", options.callgrind, "Write each instruction's cycles, by cause");
  add_file("--log", options.log, "Write the first hart's instructions");
  add_file("--timeline", options.timeline, "Write the launches and the harts' minions, for Perfetto");
  add_file("--vcd", options.vcd, "Write a waveform of the first hart's minion");
}

void add_simulation_options(CLI::App& command, SimulationOptions& options) {
  CLI::Option* untimed =
      command.add_flag("--untimed", options.untimed, "Results only, as fast as possible, with no cycles");
  command.add_flag("--check", options.check, "Find stale reads, lost writes and other silent mistakes")
      ->excludes(untimed);
  command.add_option("--max-cycles", options.max_cycles, "End a launch that runs for longer")
      ->type_name("N")
      ->capture_default_str()
      ->transform(from_one_to(kMostCycles));
  add_common_options(command, options);
  add_profile_options(command, options.profile, untimed);
}

void add_list(CLI::App& command, const std::string& name, std::vector<std::string>& list,
              const std::string& meaning) {
  command.add_option(name, list, meaning)->type_name("NAME")->delimiter(',')->allow_extra_args(false);
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App& run = *app.add_subcommand("run", "Simulate a trace, and check each launch against the host");
  run.add_option("trace", options.trace, "A trace file, or the name of one that ships with etsim")
      ->capture_default_str();
  run.add_option("--kernels", options.kernels, "generic or fused")->type_name("SET")->capture_default_str();
  add_list(run, "--enable", options.enable, "Switch on one optimisation of those below");
  add_list(run, "--disable", options.disable, "Switch off one optimisation");
  run.add_option("--layers", options.layers, "Run at most so many repeats of the trace's layer")
      ->type_name("N")
      ->transform(from_one_to(kLargest32));
  add_list(run, "--reference", options.references, "What to check against: simd (default) or none");
  CLI::Option* sample =
      run.add_flag("--sample", options.sample, "Time only the first of launches that repeat");
  add_simulation_options(run, options);
  sample->excludes("--untimed");
  run.footer("Optimisations:\n" + describe_optimisations());
  return &run;
}

CLI::App* add_exec(CLI::App& app, ExecOptions& options) {
  CLI::App& exec = *app.add_subcommand("exec", "Simulate one launch of a kernel ELF");
  exec.add_option("kernel", options.kernel, "The ELF file; it is loaded at its link address")->required();
  exec.add_option("--shires", options.shire_mask, "The shires to run on (default: 0x1)")
      ->type_name("MASK")
      ->transform(from_one_to(kLargest32));
  exec.add_option("--minions", options.minion_mask, "The minions of each shire (default: 0xffffffff)")
      ->type_name("MASK")
      ->transform(from_one_to(kLargest32));
  add_simulation_options(exec, options);
  return &exec;
}

CLI::App* add_calibrate(CLI::App& app, CalibrateOptions& options) {
  CLI::App& calibrate =
      *app.add_subcommand("calibrate", "Measure the model's error against the RTL and the card");
  calibrate.add_option("patterns", options.patterns, "Only the probes whose names match, such as 'lat.*'");
  calibrate.add_option("--table", options.table, "Only the probes of this table")
      ->check(CLI::IsMember(std::vector<std::string>(kProbeTables.begin(), kProbeTables.end())));
  add_common_options(calibrate, options);
  return &calibrate;
}

CLI::App* add_config(CLI::App& app, CommonOptions& options) {
  CLI::App& config = *app.add_subcommand("config", "List the configuration's keys, values and sources");
  add_config_options(config, options);
  return &config;
}

CLI::App* add_report(CLI::App& app, ReportOptions& options) {
  CLI::App& report = *app.add_subcommand("report", "Turn a result into one self-contained HTML page");
  report.add_option("result", options.result, "What run or exec wrote with --json")->required();
  report.add_option("-o", options.page, "The page to write")->type_name("FILE")->required();
  return &report;
}

CLI::App* add_cc(CLI::App& app) {
  CLI::App& cc = *app.add_subcommand("cc", "Build a kernel: cc SOURCE... -o KERNEL.elf [compiler options]");
  cc.prefix_command();
  cc.footer("The start-up code calls: int entry_point(void *params, void *env)");
  return &cc;
}

int dispatch(int argc, char** argv) {
  CLI::App app("etsim: a cycle-level simulator of the ET-SoC-1", "etsim");
  app.set_version_flag("--version", "etsim " ETSIM_VERSION);
  app.require_subcommand(0, 1);

  RunOptions run_options;
  ExecOptions exec_options;
  CalibrateOptions calibrate_options;
  CommonOptions config_options;
  ReportOptions report_options;
  const CLI::App* run = add_run(app, run_options);
  const CLI::App* exec = add_exec(app, exec_options);
  const CLI::App* cc = add_cc(app);
  const CLI::App* report = add_report(app, report_options);
  const CLI::App* calibrate = add_calibrate(app, calibrate_options);
  const CLI::App* config = add_config(app, config_options);
  app.footer(
      "Examples:\n"
      "  etsim run --sample\n"
      "  etsim run rms-norm-2048 --kernels generic --set clock.minion_mhz=800\n"
      "  etsim exec kernel.elf --shires 0xffffffff --json result.json\n"
      "Exit status: 0 fine; 1 a wrong result or a finding; 2 bad usage or input.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  run_options.profile.input = run_options.trace;
  exec_options.profile.input = exec_options.kernel;
  if (run->parsed()) return run_command(run_options);
  if (exec->parsed()) return exec_command(exec_options);
  if (cc->parsed()) return cc_command(cc->remaining());
  if (report->parsed()) return report_command(report_options);
  if (calibrate->parsed()) return calibrate_command(calibrate_options);
  if (config->parsed()) return config_command(config_options);
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

}  // namespace
}  // namespace etsim::sim

int main(int argc, char** argv) {
  try {
    return etsim::sim::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("etsim: the host is out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "etsim: %s\n", error.what());
  }
  return etsim::sim::kBadInput;
}
