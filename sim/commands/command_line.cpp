#include "sim/commands/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <sstream>

#include "sim/commands/commands.hpp"
#include "sim/options/option_table.hpp"
#include "sim/run/run_choices.hpp"

namespace etsim::sim {
namespace {

struct Subcommand {
  const char* name;
  unsigned bit;
  ExitStatus (*run)(const Options&);  // null for the one that takes a compiler's arguments
  const char* meaning;
  const char* examples;
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", kRun, run_command, "Simulate a trace, and check each launch against the host", R"(
  etsim run                               # one token of Llama 3.2 1B
  etsim run qwen3-0.6b-decode --timed     # another model, with every launch timed
  etsim run rms-norm-2048 --kernels generic --profile --json result.json)"},
    {"exec", kExec, exec_command, "Simulate one launch of a kernel ELF", R"(
  etsim exec kernel.elf --shires 0xffffffff
  etsim exec kernel.elf --check --profile    # why it is wrong, and where its cycles go)"},
    {"cc", 0, nullptr, "Build a kernel: cc SOURCE... -o KERNEL.elf [compiler options]", R"(
  etsim cc kernel.c -o kernel.elf    # the start-up code calls: int entry_point(void *params, void *env)
  etsim cc kernel.c -O3 -S -o kernel.s)"},
    {"capture", kCapture, capture_command, "Record a model's graph from llama.cpp as a trace", R"(
  etsim capture model.gguf -o decode.json
  etsim capture model.gguf --batch 32 --graph-only -o prefill.json)"},
    {"compare", kCompare, compare_command, "Compare two results, kernel folders or git revisions", R"(
  etsim compare generic fused --trace rms-norm-2048
  etsim compare before.json after.json --threshold 1 --format markdown)"},
    {"sweep", kSweep, sweep_command, "Run traces x kernel sets x configuration values into one table", R"(
  etsim sweep rms-norm-2048 --kernels generic,fused --set clock.minion_mhz=600,800 -o sweep.csv)"},
    {"report", kReport, report_command, "Turn a result into one self-contained HTML page", R"(
  etsim report result.json -o report.html)"},
    {"calibrate", kCalibrate, calibrate_command, "Measure the model's error against the RTL and the card", R"(
  etsim calibrate --table rtl
  etsim calibrate 'lat.*' 'b_mul*')"},
    {"config", kConfig, config_command, "List the configuration's keys, values and sources", R"(
  etsim config --set clock.minion_mhz=800 --json faster.json    # for --config)"},
    {"traces", 0, traces_command, "List the traces that ship with the program", "\n  etsim traces"},
});

// Leaves out which options exclude which: it drowns the rest, and a refusal says it anyway.
class BriefFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = CLI::Formatter::make_option_opts(option);
    return text.substr(0, text.find(" Excludes:"));
  }
};

void add_option(CLI::App& command, const Option& row, Options& options) {
  const std::string flag(row.flag);
  const std::string help = fmt::format(
      "{}{}", row.help,
      row.value.empty() || row.choices.empty() ? "" : fmt::format(" ({})", fmt::join(row.choices, ", ")));
  const auto set = [&, flag](const std::vector<std::string>& texts) {
    if (row.group == kSimulating || row.group == kRevisions) options.simulation_options.push_back(flag);
    for (const std::string& text : texts) {
      try {
        row.set(options, text);
      } catch (const std::invalid_argument& expected) {
        throw CLI::ValidationError(flag, fmt::format("expected {}, not '{}'", expected.what(), text));
      }
    }
  };
  CLI::Option* const option =
      row.value.empty()
          ? command.add_flag_callback(
                flag, [&, set] { set({std::string(row.choices.empty() ? "1" : row.choices.back())}); }, help)
      : row.is_list() ? command.add_option_function<std::vector<std::string>>(flag, set, help)
                      : command.add_option_function<std::string>(
                            flag, [set](const std::string& text) { set({text}); }, help);
  option->group((row.traits & Option::kHidden) != 0 ? "" : std::string(row.group))
      ->required((row.traits & Option::kRequired) != 0);
  option->type_name(std::string(row.value));
  if (flag.starts_with('-')) option->allow_extra_args(false);
  if ((row.traits & Option::kCommas) != 0) option->delimiter(',');
  std::istringstream excluded{std::string(row.excludes)};
  for (std::string other; excluded >> other;) option->excludes(other);
}

}  // namespace

int dispatch(int argc, char** argv) {
  CLI::App app("etsim: a cycle-level simulator of the ET-SoC-1", "etsim");
  app.set_version_flag("--version", "etsim " ETSIM_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  for (const Subcommand& subcommand : kSubcommands) {
    CLI::App& command = *app.add_subcommand(subcommand.name, subcommand.meaning);
    for (const Option& row : option_table()) {
      if ((row.commands & subcommand.bit) != 0) add_option(command, row, options);
    }
    if (subcommand.run == nullptr) command.prefix_command();
    command.formatter(std::make_shared<BriefFormatter>());
    command.footer((subcommand.bit == kRun ? "Optimisations:\n" + describe_optimisations() + '\n' : "") +
                   "Examples:" + subcommand.examples);
  }
  app.footer(R"(Examples:
  etsim traces
  etsim run qwen3-0.6b-decode
  etsim cc kernel.c -o kernel.elf && etsim exec kernel.elf --check
  etsim run --help    # each command has its own options and examples

Exit status: 0 fine; 1 a wrong result, a finding or a regression; 2 bad usage or input.)");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  for (const Subcommand& subcommand : kSubcommands) {
    const CLI::App* const command = app.get_subcommand(subcommand.name);
    if (command->parsed())
      return subcommand.run != nullptr ? subcommand.run(options) : cc_command(command->remaining());
  }
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

}  // namespace etsim::sim
