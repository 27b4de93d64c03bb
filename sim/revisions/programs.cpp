#include "sim/revisions/programs.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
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

std::vector<std::string> labels_of(const std::vector<std::string>& commands) {
  constexpr size_t kLongest = 32;
  std::vector<std::string> labels;
  for (const std::string& command : commands) {
    std::vector<std::string> words;
    boost::split(words, boost::trim_copy(command), boost::is_any_of(" \t\n\"'"), boost::token_compress_on);
    const auto is_model = [](const std::string& word) { return word.ends_with(".gguf"); };
    const auto model = std::ranges::find_if(words, is_model);
    // The program is the last word before any option that sets no variable.
    std::string program = words.front();
    for (auto word = words.begin(); word != model && !word->starts_with('-'); ++word) {
      if (word->find('=') == std::string::npos &&
          (program.find('=') != std::string::npos || word->find("llama") != std::string::npos))
        program = *word;
    }
    std::string label = fs::path(program).filename().string() +
                        (model != words.end() ? ' ' + fs::path(*model).stem().string() : "");
    if (command.size() <= kLongest) label = command;
    if (const size_t comment = command.rfind(" # "); comment != std::string::npos)
      label = boost::trim_copy(command.substr(comment + 3));
    labels.push_back(printable(label));
  }
  const std::vector<std::string> plain = labels;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (std::ranges::count(plain, plain[i]) > 1) labels[i] += fmt::format(" ({})", i + 1);
  }
  return labels;
}

ProgramResults run_programs(const std::string& command, runtime::ProcessOptions where, const Options& options,
                            const Cache& cache) {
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
  program.cache = options.no_cache ? workspace.path() : cache.root();
  where.environment.merge(environment_of(program));
  where.input = "";
  where.errors_in_output = true;
  const runtime::ProcessResult process = runtime::run_process({"sh", "-c", "--", command}, where);
  const auto excerpt = [&] { return cache.excerpt_of_log(key_of({process.output}), process.output); };

  std::vector<json::value> results;
  const auto values = std::make_shared<workloads::Values>();
  size_t launches = 0;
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
    if (fields.contains("signal")) failures.emplace_back("a program was interrupted");
    fields["trace"] = printable(command);
    // A program that was built against an older etsim has none.
    if (const json::value* name = fields.if_contains("values"))
      values->append(folder / std::string(name->as_string()), launches);
    fields.erase("values");
    launches += fields.at("launches").as_array().size();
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
  return {results, values};
}

}  // namespace etsim::sim
