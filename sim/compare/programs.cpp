#include "sim/compare/programs.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "sim/compare/measurement.hpp"
#include "sim/configuration.hpp"
#include "sim/data_folder.hpp"
#include "sim/printable.hpp"
#include "sim/result_file.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;

fs::path stand_in_folder() {
  fs::path folder = data_folder().parent_path().parent_path() / "lib" / "etsim" / "et-platform";
  if (!fs::is_directory(folder)) {
    throw std::runtime_error(folder.string() + " is missing; build the target etsim_stand_in");
  }
  return folder;
}

std::optional<double> find_perplexity(std::string_view log) {
  constexpr std::string_view kLead = "Final estimate: PPL = ";
  const size_t place = log.rfind(kLead);
  if (place == std::string_view::npos) return std::nullopt;
  double value = NAN;
  std::from_chars(log.data() + place + kLead.size(), log.data() + log.size(), value);
  return value;
}

ProgramRun run_program(const std::string& command, runtime::ProcessOptions where, const BatchOptions& options,
                       const Cache& cache) {
  const Workspace workspace(cache);
  const fs::path result = workspace.path() / "result.json";
  const fs::path config = workspace.path() / "config.json";
  OutputFile(config, {}).write(json_text(to_json(configure(options.config))));
  const auto flag = [](bool on) { return on ? std::optional<std::string>("1") : std::nullopt; };
  where.environment.insert(
      {{"ETSIM_RESULT", result},
       {"ETSIM_CONFIG", config},
       {"ETSIM_SET", std::nullopt},
       {"ETSIM_MODE", options.untimed ? "untimed" : "timed"},
       {"ETSIM_CHECK", flag(options.check)},
       {"ETSIM_PROFILE", flag(options.profile)},
       {"ETSIM_THREADS", std::to_string(options.threads)},
       {"ETSIM_MAX_CYCLES", std::to_string(options.max_cycles.value_or(soc::kDefaultMaxCycles))}});
  where.input = "";
  where.errors_in_output = true;
  const runtime::ProcessResult process = runtime::run_process({"sh", "-c", "--", command}, where);
  const auto excerpt = [&] { return cache.excerpt_of_log(key_of({process.output}), process.output); };
  if (!fs::exists(result)) {
    throw std::runtime_error(
        fmt::format("'{}' ended with status {} and left no result; it must launch kernels through the "
                    "stand-in runtime:\n{}",
                    printable(command), process.status, excerpt()));
  }

  ProgramRun run{read_result(result), process.status == 0};
  json::object& fields = run.result.as_object();
  fields["trace"] = printable(command);
  if (const std::optional<double> perplexity = find_perplexity(process.output)) {
    fields["perplexity"] = std::isfinite(*perplexity) ? json::value(*perplexity) : json::value();
  }
  if (!run.succeeded) {
    const std::string message = fmt::format("the command ended with status {}", process.status);
    fields.at("findings")
        .as_array()
        .push_back(json::object{{"kind", "program-failed"}, {"message", message}});
    fmt::print(stderr, "{}:\n{}\n", message, excerpt());
  }
  return run;
}

}  // namespace etsim::sim
