#include <fmt/core.h>

#include "sim/batch/runs.hpp"
#include "sim/commands/commands.hpp"
#include "sim/compare/comparison.hpp"
#include "sim/compare/presentation.hpp"
#include "sim/options/user_output.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

void keep_results(const Side& side, std::string_view name, const fs::path& folder,
                  const std::vector<fs::path>& in_use) {
  for (size_t i = 0; i < side.documents.size(); ++i) {
    for (size_t program = 0; program < side.documents[i].size(); ++program) {
      const std::string number =
          fmt::format("{}{}", i + 1, program > 0 ? fmt::format("-{}", program + 1) : "");
      user_output(folder / fmt::format("{}-{}.json", name, number), in_use)
          .write(json_text(side.documents[i][program]));
    }
  }
}

}  // namespace

ExitStatus compare_command(const Options& given) {
  constexpr size_t kLevelsToNodes = 4;
  if (given.kernel_folder.value_or("").starts_with('/'))
    throw std::invalid_argument("--kernel-dir: expected a path within the worktree");
  Options options = given;
  options.check |= !given.untimed() && !given.no_check;
  options.no_what_if = true;
  options.profile |= !given.untimed() && !given.no_profile;
  std::vector<fs::path> in_use = files_read(options);
  in_use.insert(in_use.end(), {options.base, options.head});
  std::optional<runtime::OutputFile> file;
  if (options.json) file = user_output(*options.json, in_use);
  if (options.keep) fs::create_directories(*options.keep);

  const Sides sides = measure_sides(options);
  const Comparison comparison = compare(sides, options);
  const boost::json::value fields = comparison.fields;
  if (options.format == "json") {
    runtime::print_whole(json_text(fields, kLevelsToNodes));
  } else {
    const Document document = present_comparison({fields, "the comparison", ""}, options.rows);
    runtime::print_whole(options.format == "markdown" ? as_markdown(document) : as_text(document));
  }
  for (const Side& step : sides.steps) {
    if (step.failure) fmt::print(stderr, "{}\n", *step.failure);
  }
  if (file) file->write(json_text(fields, kLevelsToNodes));
  if (options.keep) {
    keep_results(sides.base, "base", *options.keep, in_use);
    keep_results(sides.head, "head", *options.keep, in_use);
  }
  return comparison.status;
}

}  // namespace etsim::sim
