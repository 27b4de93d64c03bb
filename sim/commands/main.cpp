// The command line: options in, exit status out.
#include <fmt/core.h>

#include <cstdio>
#include <new>
#include <system_error>

#include "runtime/os/interruption.hpp"
#include "sim/batch/calibration.hpp"
#include "sim/commands/command_line.hpp"
#include "sim/commands/commands.hpp"
#include "sim/commands/batch_command_line.hpp"
#include "sim/commands/help.hpp"
#include "runtime/os/output_file.hpp"
#include "sim/commands/report_command.hpp"
#include "sim/text/terminal.hpp"
#include "soc/memory_map.hpp"

namespace etsim::sim {
namespace {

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
  command
      .add_option("--max-cycles", options.max_cycles,
                  "End a launch that runs for longer (default: 100000000)")
      ->type_name("N")
      ->transform(from_one_to(soc::kLargestMaxCycles));
  add_common_options(command, options);
  add_profile_options(command, options.profile, untimed);
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App& run = *app.add_subcommand("run", "Simulate a trace, and check each launch against the host");
  run.add_option("trace", options.trace, "A file, a name from `etsim traces`, or a list for test-backend-ops")
      ->capture_default_str();
  run.add_option("--kernels", options.kernels,
                 "generic, fused, resident, or a folder of ELFs for llama.cpp's ET back end")
      ->type_name("SET")
      ->capture_default_str();
  run.add_flag("--fill-in", options.fill_in, "Run etsim's kernel where the folder has none");
  run.add_flag("--uberkernel", options.uberkernel, "Run the folder's kernels through its uberkernel.elf");
  run.add_option("--weights", options.weights, "Run a captured trace on its model, and check the logits")
      ->type_name("GGUF");
  run.add_flag("--allow-lower-precision", options.allow_lower_precision,
               "Accept the logits of kernels that round activations to 8 bits");
  run.add_option("--ggml", options.ggml_version, "The version whose numbers a list of operations holds")
      ->type_name("VERSION");
  add_list(run, "--enable", options.enable, "Switch on one optimisation of those below");
  add_list(run, "--disable", options.disable, "Switch off one optimisation");
  run.add_option("--layers", options.layers, "Run at most so many repeats of the trace's layer")
      ->type_name("N")
      ->transform(from_one_to(kLargest32));
  add_list(run, "--reference", options.references,
           "What to check against: simd, vulkan or none (default: simd,vulkan)");
  run.add_flag("--tune-vulkan", options.tune_vulkan, "Search for each Vulkan shader's fastest variant");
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

CLI::App* add_capture(CLI::App& app, CaptureOptions& options) {
  constexpr uint64_t kMostTokens = 1 << 20;
  CLI::App& capture = *app.add_subcommand("capture", "Record a model's graph from llama.cpp as a trace");
  const auto add_count = [&](const char* name, auto& count, uint64_t least, const char* meaning) {
    capture.add_option(name, count, meaning)->type_name("N")->transform(between(least, kMostTokens));
  };
  capture.add_option("model", options.model, "The GGUF file")->required();
  capture.add_option("-o", options.trace, "The trace to write (default: the model's name, with .json)")
      ->type_name("FILE");
  add_count("--batch", options.batch, 1, "The tokens of the recorded pass: 1 (default) is a decode step");
  add_count("--context", options.context, 1,
            "Those and the cached ones (default: 256 to decode, else the batch)");
  add_count("--steps", options.steps, 0, "Further decode steps, each on the token that llama.cpp chose");
  capture.add_option("--flash-attention", options.flash_attention, "Default: off")->type_name("on|off");
  CLI::Option* prompt =
      capture.add_option("--prompt", options.prompt, "The text that fills the context")->type_name("FILE");
  capture
      .add_flag("--graph-only", options.graph_only,
                "Compute nothing; the trace then runs on seeded data only")
      ->excludes(prompt);
  add_threads_option(capture, options.threads);
  return &capture;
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
  CaptureOptions capture_options;
  CalibrateOptions calibrate_options;
  CommonOptions config_options;
  ReportOptions report_options;
  const CLI::App* run = add_run(app, run_options);
  const CLI::App* exec = add_exec(app, exec_options);
  const CLI::App* cc = add_cc(app);
  const CLI::App* capture = add_capture(app, capture_options);
  ExitStatus status = kFine;
  add_comparing_commands(app, status);
  const CLI::App* report = add_report(app, report_options);
  const CLI::App* calibrate = add_calibrate(app, calibrate_options);
  const CLI::App* config = add_config(app, config_options);
  const CLI::App* traces = app.add_subcommand("traces", "List the traces that ship with the program");
  finish_help(app);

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
  if (capture->parsed()) return capture_command(capture_options);
  if (report->parsed()) return report_command(report_options);
  if (calibrate->parsed()) return calibrate_command(calibrate_options);
  if (config->parsed()) return config_command(config_options);
  if (traces->parsed()) return traces_command();
  if (!app.get_subcommands().empty()) return status;
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

void complain(const char* message) {
  std::fprintf(stderr, "%s %s\n", coloured(stderr, Colour::red, "etsim:").c_str(), message);
}

}  // namespace
}  // namespace etsim::sim

int main(int argc, char** argv) {
  etsim::runtime::clear_up_on_interruption();
  try {
    const int status = etsim::sim::dispatch(argc, argv);
    etsim::sim::print_whole("");  // a report that was cut short must not pass for a success
    return status;
  } catch (const std::bad_alloc&) {
    etsim::sim::complain(
        "the host is out of memory; fewer --layers take less, and so does a run without --check");
  } catch (const std::system_error& error) {
    etsim::sim::complain(
        error.code() == std::errc::resource_unavailable_try_again
            ? "the host cannot start another thread or process; lower --threads, or raise its limits"
            : error.what());
  } catch (const std::exception& error) {
    etsim::sim::complain(error.what());
  }
  return etsim::sim::kBadInput;
}
