#include "sim/revisions/programs.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <set>
#include <stdexcept>

#include "sim/options/configuration.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/options/option_table.hpp"
#include "sim/result/result.hpp"
#include "sim/result/result_file.hpp"
#include "sim/text/printable.hpp"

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

std::vector<double> find_perplexities(std::string_view log) {
  constexpr std::string_view kLead = "Final estimate: PPL = ";
  std::vector<double> values;
  for (size_t place = log.find(kLead); place != std::string_view::npos; place = log.find(kLead, place + 1)) {
    std::from_chars(log.data() + place + kLead.size(), log.data() + log.size(), values.emplace_back(NAN));
  }
  return values;
}

std::vector<json::value> run_programs(const std::string& command, runtime::ProcessOptions where,
                                      const Options& options, const Cache& cache) {
  const Workspace workspace(cache);
  const fs::path folder = workspace.path() / "results";
  fs::create_directory(folder);
  const fs::path config = workspace.path() / "config.json";
  runtime::OutputFile(config).write(json_text(to_json(configure(options))));
  Options program = options;
  program.json = workspace.path() / "result.json";
  program.results_folder = folder;
  program.exit_code = 0;  // the findings are judged against the base's
  program.config = config;
  program.settings.clear();
  where.environment.merge(environment_of(program));
  where.input = "";
  where.errors_in_output = true;
  const runtime::ProcessResult process = runtime::run_process({"sh", "-c", "--", command}, where);
  const auto excerpt = [&] { return cache.excerpt_of_log(key_of({process.output}), process.output); };

  std::vector<json::value> results;
  std::vector<std::string> failures;
  if (process.status != 0)
    failures.push_back(fmt::format("the command ended with status {}", process.status));
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (file.extension() == kUnsavedSuffix)
      failures.emplace_back("a program ended before it had saved its result");
    if (file.extension() != ".json") continue;
    json::object& fields = results.emplace_back(read_document(file)).as_object();
    // A pipe or a later program may have hidden this.
    if (const json::value* status = fields.if_contains("exit_status"); status != nullptr && *status != 0) {
      failures.push_back(fmt::format("{} ended with status {}", printable(fields.at("trace").as_string()),
                                     status->as_int64()));
    }
    fields["trace"] = printable(command);
  }
  if (results.empty()) {
    throw std::runtime_error(
        fmt::format("'{}' ended with status {} and left no result; it must launch kernels through the "
                    "stand-in runtime:\n{}",
                    printable(command), process.status, excerpt()));
  }

  json::object& last = results.back().as_object();
  for (const double perplexity : find_perplexities(process.output)) {
    if (last.contains("perplexity")) {
      json::array& earlier = last.emplace("earlier_perplexities", json::array()).first->value().as_array();
      earlier.push_back(last["perplexity"]);
    }
    last["perplexity"] = std::isfinite(perplexity) ? json::value(perplexity) : json::value();
  }
  if (!failures.empty()) {
    last.at("findings").as_array().push_back(to_json(Finding{"program-failed", "", "", failures.front()}));
    fmt::print(stderr, "{}:\n{}\n", failures.front(), excerpt());
  }
  return results;
}

}  // namespace etsim::sim
