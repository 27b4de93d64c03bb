#include "sim/options/option_table.hpp"

#include "soc/launch.hpp"
#include "soc/memory_map.hpp"

namespace etsim::sim {

std::span<const Option> option_table() {
  using O = Options;
  using enum Option::Trait;
  constexpr unsigned kLaunching = kRun | kExec;
  constexpr unsigned kBatches = kCompare | kSweep;
  constexpr unsigned kTracing = kRun | kBatches;
  constexpr unsigned kChip = kLaunching | kBatches;
  constexpr uint64_t kMostTokens = 1 << 20;
  const auto in_group = [](std::string_view group, std::vector<Option> options) {
    for (Option& option : options) option.group = group;
    return options;
  };
  // clang-format off
  static const std::vector<std::vector<Option>> kGroups{in_group("Options", {
    {"trace", &O::trace, kRun, "TRACE",
     "A trace, a recording, a name from `etsim traces` (default: llama32-1b-decode), or a list of operations",
     {}, {}, kContents},
    {"kernel", &O::input, kExec, "ELF", "It is loaded at its link address", {}, {}, kRequired},
    {"model", &O::input, kCapture, "GGUF", "The model's file, or the first of its parts", {}, {}, kRequired},
    {"result", &O::input, kReport, "JSON", "What run, exec or compare wrote with --json", {}, {}, kRequired},
    {"base", &O::base, kCompare, "BASE", "A result, a folder or set of kernels, or a revision",
     {}, {}, kRequired},
    {"head", &O::head, kCompare, "HEAD", "The same; without it, the working tree"},
    {"traces,--trace", &O::traces, kSweep, "TRACE", "Trace files, or shipped ones' names"},
    {"patterns", &O::patterns, kCalibrate, "PATTERN", "Only the probes whose names match, such as 'lat.*'"},
    {"--kernels", &O::kernels, kRun, "SET",
     "generic, fused (default), resident, or a folder of ELFs for llama.cpp's ET back end"},
    {"--kernels", &O::kernel_sets, kSweep, "SET,...", "Built-in sets or folders; may be repeated"},
    {"--stack", &O::stack, kSweep, "NAME", "Switches to add to each built-in set, one more for each run",
     {}, {}, kCommas},
    {"--reference", &O::references, kRun | kCompare, "NAME",
     "What to check against: simd, vulkan or none (default: simd, and for a trace's run vulkan)",
     {}, {}, kCommas, "ETSIM_REFERENCE"},
    {"--tune-vulkan", &O::tune_vulkan, kRun, "", "Search for each Vulkan shader's fastest variant"},
    {"--allow-lower-precision", &O::allow_lower_precision, kTracing, "",
     "Accept the logits of kernels that round to 8 bits, and a head whose error has grown"},
    {"--shires", &O::shire_mask, kExec, "MASK", "The shires to run on (default: 0x1)",
     {1, (uint64_t{2} << soc::kMasterShire) - 1}},
    {"--minions", &O::minion_mask, kExec, "MASK", "The minions of each shire (default: 0xffffffff)"},
    {"--buffer", &O::buffers, kExec, "NAME=BYTES|@FILE", "Allocate zeros, or a file's bytes; may be repeated"},
    {"--arg", &O::arguments, kExec, "NAME|NUMBER", "Append eight bytes to the arguments: an address or a number"},
    {"--args", &O::argument_file, kExec, "FILE", "The arguments as a whole", {}, {}, 0, nullptr, "--arg"},
    {"--dump", &O::dumps, kLaunching, "NAME=FILE", "Write a buffer or a tensor, raw or as .npy; may be repeated"},
    {"--batch", &O::batch, kCapture, "N", "The tokens of the recorded pass: 1 (default) is a decode step",
     {1, kMostTokens}},
    {"--context", &O::context, kCapture, "N",
     "Those and the cached ones (default: 256 to decode, else the batch)", {1, kMostTokens}},
    {"--steps", &O::steps, kCapture, "N", "Further decode steps, each on the token that llama.cpp chose",
     {0, kMostTokens}},
    {"--flash-attention", &O::flash_attention, kCapture, "on|off", "Default: off"},
    {"--prompt", &O::prompt, kCapture, "FILE", "The text that fills the context"},
    {"--graph-only", &O::graph_only, kCapture, "", "Compute nothing; the trace then runs on seeded data only",
     {}, {}, 0, nullptr, "--prompt"},
    {"--table", &O::table, kCalibrate, "NAME", "Only the probes of this table",
     {}, {"rtl", "hardware", "added", "loaded"}},
    {"--threshold", &O::threshold, kCompare, "PERCENT",
     "The rise in a trace's cycles that passes (default: the spread)"},
    {"--perplexity-threshold", &O::perplexity_threshold, kCompare, "PERCENT",
     "The same for perplexity (default: 1)"},
    {"--allow-mismatch", &O::allow_mismatch, kCompare, "",
     "Compare sides that differ in more than their kernels, as in their inputs"},
    {"--format", &O::format, kCompare, "NAME", "Of the standard output", {}, {"table", "markdown", "json"}},
    {"--format", &O::format, kSweep, "NAME", "Default: json for a .json file, else csv", {}, {"csv", "json"}},
    {"--rows", &O::rows, kCompare, "N", "Kernels and nodes to show for a trace (default: 12)"},
    {"--columns", &O::columns, kSweep, "NAME", "Only these columns", {}, {}, kCommas},
    {"--keep", &O::keep, kCompare, "FOLDER", "Save both sides' results there"},
    {"-o,--output", &O::output, kCapture | kReport | kSweep, "FILE",
     "Where the trace, the page or the table goes"},
    {"--json", &O::json, kLaunching | kCompare | kCalibrate | kConfig, "FILE",
     "Also write the result to this file", {}, {}, kHostOnly, "ETSIM_RESULT"},
    {"--threads", &O::threads, kChip | kCapture | kCalibrate, "N",
     "Host cores to use (default: all); no result depends on it", {1, 1024}, {}, kHostOnly, "ETSIM_THREADS"},
    {"-j,--jobs", &O::jobs, kTracing, "N", "Runs or tasks at a time (default: as cores and memory allow)",
     {1, 1024}, {}, kHostOnly},
    {"--cache", &O::cache, kTracing, "FOLDER", "Default: $ETSIM_CACHE, or ~/.cache/etsim",
     {}, {}, kHostOnly, "ETSIM_CACHE"},
    {"--no-cache", &O::no_cache, kTracing, "", "Simulate again what the cache has", {}, {}, kHostOnly},
    {"--slurm", &O::slurm, kSweep | kRun, "", "Submit the work as a job array, and wait for it",
     {}, {}, kHostOnly},
    {"--sbatch", &O::sbatch_options, kSweep | kRun, "OPTION",
     "For sbatch, as in --sbatch=--time=30; may be repeated", {}, {}, kHostOnly},
    {"--share", &O::share, kRun, "I/N", "For a task of a run's array", {}, {}, kHidden},
    {"--task", &O::task_folder, kSweep, "FOLDER", "For the tasks of that array", {}, {}, kHidden},
    {"", &O::exit_code, 0, "N", "What an exit status of 0 becomes after a finding",
     {0, UINT8_MAX}, {}, 0, "ETSIM_EXIT_CODE"},
    {"", &O::results_folder, 0, "FOLDER", "Where compare collects a result from each program",
     {}, {}, 0, "ETSIM_RESULTS_FOLDER"},
  }), in_group(kSimulating, {
    {"--trace", &O::traces, kCompare, "TRACE", "A trace or a recording; may be repeated"},
    {"--config", &O::config, kChip | kCalibrate | kConfig, "FILE",
     "Configuration, or a result whose configuration to use", {}, {}, kContents, "ETSIM_CONFIG"},
    {"--set", &O::settings, kChip | kCalibrate | kConfig, "KEY=VALUE",
     "Change one configuration value; may be repeated. A sweep takes KEY=VALUE,VALUE",
     {}, {}, 0, "ETSIM_SET"},
    {"--enable", &O::enable, kTracing, "NAME", "Switch on one optimisation of a built-in set",
     {}, {}, kCommas},
    {"--disable", &O::disable, kTracing, "NAME", "Switch off one", {}, {}, kCommas},
    {"--fill-in", &O::fill_in, kTracing, "", "Run etsim's kernel where the folder has none"},
    {"--uberkernel", &O::uberkernel, kTracing, "", "Run the folder's kernels through its uberkernel.elf"},
    {"--weights", &O::weights, kTracing, "GGUF", "Run a captured trace on its model, and check the logits",
     {}, {}, kContents},
    {"--ggml", &O::ggml_version, kTracing, "VERSION", "The version whose numbers a list of operations holds"},
    {"--layers", &O::layers, kTracing, "N", "Run at most so many repeats of a trace's layer"},
    {"--only", &O::only, kTracing, "PATTERN", "Run just the launches whose name or kernel matches",
     {}, {}, 0, nullptr, "--weights"},
    {"--record", &O::record, kRun, "FILE", "Write a recording, which runs without the trace or the program",
     {}, {}, kHostOnly, "ETSIM_RECORD", "--only"},
    {"--max-cycles", &O::max_cycles, kChip, "N", "End a launch that runs for longer (default: 100000000)",
     {1, soc::kLargestMaxCycles}, {}, 0, "ETSIM_MAX_CYCLES"},
    {"", &O::mode, 0, "MODE", "For a program", {}, {"timed", "sampled", "untimed"}, 0, "ETSIM_MODE"},
    {"--untimed", &O::mode, kChip, "", "Results only, as fast as possible, with no cycles", {}, {"untimed"}},
    {"--timed", &O::mode, kChip, "", "Time every launch, in one chain", {}, {"timed"}, 0, nullptr, "--untimed"},
    {"--sample", &O::mode, kChip, "", "Execute every launch, and time one of each kind (default, but for exec)",
     {}, {"sampled"}, 0, nullptr, "--untimed --timed"},
    {"--check", &O::check, kChip, "", "Find stale reads, lost writes and other silent mistakes",
     {}, {}, 0, "ETSIM_CHECK", "--untimed"},
    {"--profile", &O::profile, kChip, "", "Show where the cycles go and what to change, and add that to the result",
     {}, {}, 0, "ETSIM_PROFILE", "--untimed"},
    {"--no-what-if", &O::no_what_if, kChip, "", "Take the advice's gains from the critical path, and repeat no launch",
     {}, {}, 0, "ETSIM_NO_WHAT_IF"},
    {"--gdb", &O::gdb_port, kLaunching, "PORT", "Wait for GDB on 127.0.0.1 before the first launch; 0 takes any port",
     {0, UINT16_MAX}, {}, 0, "ETSIM_GDB", "--untimed"},
    {"", &O::gdb_launch, 0, "PATTERN", "A program's launch that waits", {}, {}, 0, "ETSIM_GDB_LAUNCH"},
    {"--no-check", &O::no_check, kCompare, "", "A comparison checks unless told not to"},
    {"--no-profile", &O::no_profile, kCompare, "", "It compares stall causes too"},
  }), in_group("Profiling", {
    {"--harts", &O::harts, kLaunching, "N,...", "The harts to profile (default: all) and to follow",
     {0, soc::kHartIds - 1}, {}, kCommas, "ETSIM_HARTS", "--untimed"},
    {"--callgrind", &O::callgrind, kLaunching, "FILE", "Write each instruction's cycles, by cause",
     {}, {}, 0, "ETSIM_CALLGRIND", "--untimed"},
    {"--log", &O::log, kLaunching, "FILE", "Write the first hart's instructions",
     {}, {}, 0, "ETSIM_LOG", "--untimed"},
    {"--timeline", &O::timeline, kLaunching, "FILE",
     "Write the launches and the harts' minions, for Perfetto", {}, {}, 0, "ETSIM_TIMELINE", "--untimed"},
    {"--vcd", &O::vcd, kLaunching, "FILE", "Write a waveform of the first hart's minion",
     {}, {}, 0, "ETSIM_VCD", "--untimed"},
  }), in_group(kRevisions, {
    {"--repo", &O::repository, kCompare, "FOLDER", "The git repository (default: the current one)"},
    {"--build", &O::build, kCompare, "COMMAND", "Builds a revision, at the top of its worktree"},
    {"--kernel-dir", &O::kernel_folder, kCompare, "FOLDER",
     "Where in the worktree the build leaves its ELFs"},
    {"--kernels", &O::kernel_set, kCompare, "SET", "The built-in set, for revisions of etsim itself"},
    {"--run", &O::programs, kCompare, "COMMAND", "Run each side's own program; may be repeated"},
    {"--input", &O::inputs, kCompare, "PATH", "Something outside git that must stay the same for both sides"},
    {"--each", &O::each, kCompare, "", "Give each commit from the merge base its share"},
    {"--incremental", &O::incremental, kCompare, "", "Build each revision over the one before"},
  })};
  // clang-format on
  static const std::vector<Option> kAll = [] {
    std::vector<Option> all;
    for (const std::vector<Option>& group : kGroups) all.insert(all.end(), group.begin(), group.end());
    return all;
  }();
  return kAll;
}

}  // namespace etsim::sim
