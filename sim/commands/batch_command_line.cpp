#include "sim/commands/batch_command_line.hpp"

#include <charconv>
#include <cmath>
#include <memory>

#include "sim/commands/command_line.hpp"
#include "sim/options/batch_options.hpp"

namespace etsim::sim {
namespace {

constexpr const char* kSimulating = "Simulating";
constexpr const char* kRevisions = "Revisions";

CLI::Validator percentage() {
  const auto check = [](std::string& text) -> std::string {
    if (text.ends_with('%')) text.pop_back();
    double value = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    const bool good = error == std::errc{} && stop == end && std::isfinite(value) && value >= 0;
    return good ? "" : fmt::format("expected a percentage of 0 or more, not '{}'", text);
  };
  return {check, ""};
}

CLI::Validator one_of(const std::vector<std::string>& words) {
  return CLI::IsMember(words, CLI::ignore_case);
}

template <class Value>
CLI::Option* add_value(CLI::App& command, const char* name, Value& value, const char* type,
                       const char* meaning) {
  return command.add_option(name, value, meaning)->type_name(type)->allow_extra_args(false);
}

// Returns --untimed.
CLI::Option* add_batch_options(CLI::App& command, BatchOptions& options) {
  add_value(command, "--config", options.config.file, "FILE",
            "Configuration, or a result whose configuration to use");
  add_list(command, "--enable", options.enable, "Switch on one optimisation of a built-in set");
  add_list(command, "--disable", options.disable, "Switch off one");
  command.add_flag("--fill-in", options.fill_in, "Use our kernel where a folder lacks one");
  command.add_flag("--uberkernel", options.uberkernel, "Batch a folder's launches with its uberkernel");
  add_value(command, "--weights", options.weights, "MODEL.gguf", "Fill the traces' tensors from this model");
  add_value(command, "--ggml", options.ggml_version, "VERSION",
            "Of the ggml that wrote a list of operations");
  add_value(command, "--layers", options.layers, "N", "Run at most so many repeats of a trace's layer")
      ->transform(from_one_to(kLargest32));
  add_value(command, "--max-cycles", options.max_cycles, "N", "End a launch that runs for longer")
      ->transform(from_one_to(soc::kLargestMaxCycles));
  CLI::Option* const untimed = command.add_flag("--untimed", options.untimed, "Results only, with no cycles");
  command.add_flag("--sample", options.sample, "Time only the first of launches that repeat")
      ->excludes(untimed);
  return untimed;
}

void add_host_options(CLI::App& command, BatchOptions& options) {
  add_threads_option(command, options.threads);
  add_value(command, "-j,--jobs", options.jobs, "N", "Runs at a time (default: as cores and memory allow)")
      ->transform(from_one_to(kMostThreads));
  add_value(command, "--cache", options.cache, "FOLDER", "Default: $ETSIM_CACHE, or ~/.cache/etsim");
  command.add_flag("--no-cache", options.no_cache, "Simulate again what the cache has");
}

void add_revision_options(CLI::App& command, CompareOptions& options) {
  add_value(command, "--repo", options.repository, "FOLDER", "The git repository (default: the current one)");
  add_value(command, "--build", options.build, "COMMAND", "Builds a revision, at the top of its worktree");
  add_value(command, "--kernel-dir", options.kernel_folder, "FOLDER",
            "Where in the worktree the build leaves its ELFs")
      ->check([](const std::string& path) {
        return path.starts_with('/') ? "expected a path within the worktree" : "";
      });
  add_value(command, "--kernels", options.kernel_set, "SET",
            "The built-in set, for revisions of etsim itself");
  add_value(command, "--run", options.programs, "COMMAND", "Run each side's own program; may be repeated")
      ->excludes("--sample");
  add_value(command, "--input", options.inputs, "PATH",
            "Something outside git that must stay the same for both sides");
  command.add_flag("--each", options.each, "Give each commit from the merge base its share");
  command.add_flag("--incremental", options.incremental, "Build each revision over the one before");
}

void group_the_rest(CLI::App& command, const char* group, size_t first) {
  const std::vector<CLI::Option*> all = command.get_options();
  for (size_t i = first; i < all.size(); ++i) all[i]->group(group);
}

void add_compare(CLI::App& app, ExitStatus& status) {
  const auto options = std::make_shared<CompareOptions>();
  CLI::App& command = *app.add_subcommand("compare", "Compare two results, kernel folders or git revisions");
  command.add_option("base", options->base, "A result, a folder or set of kernels, or a revision")
      ->required();
  command.add_option("head", options->head, "The same; without it, the working tree");
  add_value(command, "--threshold", options->threshold, "PERCENT",
            "The rise in a trace's cycles that passes (default: the spread)")
      ->transform(percentage());
  add_value(command, "--perplexity-threshold", options->perplexity_threshold, "PERCENT",
            "The same for perplexity (default: 1)")
      ->transform(percentage());
  command.add_flag("--allow-lower-precision", options->allow_lower_precision,
                   "Pass a head whose error has grown, while it validates");
  command.add_flag("--allow-mismatch", options->allow_mismatch,
                   "Compare results that differ in more than their kernels");
  add_value(command, "--format", options->format, "", "Of the standard output")
      ->transform(one_of({"table", "markdown", "json"}));
  add_value(command, "--rows", options->rows, "N", "Kernels and nodes to show for a trace (default: 12)")
      ->transform(from_one_to(kLargest32));
  add_value(command, "--json", options->json, "FILE", "Also write the comparison to this file");
  add_value(command, "--keep", options->keep, "FOLDER", "Save both sides' results there");
  add_host_options(command, *options);

  const size_t first_simulating = command.get_options().size();
  add_value(command, "--trace", options->traces, "TRACE",
            "A trace file, or a shipped one's name; may be repeated");
  add_value(command, "--set", options->config.settings, "KEY=VALUE",
            "Change one configuration value; may be repeated");
  add_batch_options(command, *options);
  options->check = options->profile = true;
  command.add_flag("--check,!--no-check", options->check,
                   "Look for stale reads and lost writes (the default)");
  command.add_flag("--profile,!--no-profile", options->profile, "Compare stall causes (the default)");
  group_the_rest(command, kSimulating, first_simulating);
  const size_t first_for_revisions = command.get_options().size();
  add_revision_options(command, *options);
  group_the_rest(command, kRevisions, first_for_revisions);

  command.callback([options, &command, &status, first_simulating] {
    const std::vector<CLI::Option*> all = command.get_options();
    for (size_t i = first_simulating; i < all.size(); ++i) {
      if (all[i]->count() > 0) options->simulation_options.push_back(all[i]->get_name());
    }
    if (options->untimed && ((options->check && command.count("--check") > 0) ||
                             (options->profile && command.count("--profile") > 0))) {
      throw CLI::ExcludesError("--untimed", "--check and --profile");
    }
    if (options->untimed) options->check = options->profile = false;
    status = compare_command(*options);
  });
}

void add_sweep(CLI::App& app, ExitStatus& status) {
  const auto options = std::make_shared<SweepOptions>();
  CLI::App& command =
      *app.add_subcommand("sweep", "Run traces x kernel sets x configuration values into one table");
  command.add_option("traces,--trace", options->traces, "Trace files, or shipped ones' names")
      ->type_name("TRACE");
  add_value(command, "--kernels", options->kernel_sets, "SET,...",
            "Built-in sets or folders; may be repeated");
  add_list(command, "--stack", options->stack, "Switches to add to each built-in set, one more for each run");
  add_value(command, "--set", options->config.settings, "KEY=VALUE,...",
            "The values of one key; may be repeated");
  add_value(command, "-o,--output", options->output, "FILE",
            "Write the table there, not to the standard output");
  add_value(command, "--format", options->format, "", "Default: json for a .json file, else csv")
      ->transform(one_of({"csv", "json"}));
  add_list(command, "--columns", options->columns, "Only these columns");
  add_host_options(command, *options);
  CLI::Option* const slurm =
      command.add_flag("--slurm", options->slurm, "Submit the runs as a job array, and wait for it");
  add_value(command, "--sbatch", options->sbatch_options, "OPTION",
            "For sbatch, as in --sbatch=--time=30; may be repeated")
      ->needs(slurm);
  add_value(command, "--task", options->task_folder, "FOLDER", "")
      ->group("");  // hidden: the array's tasks use it

  const size_t first_simulating = command.get_options().size();
  CLI::Option* const untimed = add_batch_options(command, *options);
  command
      .add_flag("--allow-lower-precision", options->allow_lower_precision,
                "Accept the logits of kernels that round activations to 8 bits")
      ->needs("--weights");
  command.add_flag("--check", options->check, "Look for stale reads and lost writes")->excludes(untimed);
  command.add_flag("--profile", options->profile, "Add a profile to each result")->excludes(untimed);
  group_the_rest(command, kSimulating, first_simulating);
  command.callback([options, &status] { status = sweep_command(*options); });
}

}  // namespace

void add_comparing_commands(CLI::App& app, ExitStatus& status) {
  add_compare(app, status);
  add_sweep(app, status);
}

}  // namespace etsim::sim
