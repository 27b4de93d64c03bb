#include "sim/commands/commands.hpp"

#include "runtime/os/files.hpp"
#include "sim/compare/presentation.hpp"
#include "sim/options/user_output.hpp"
#include "sim/report/comparison_page.hpp"
#include "sim/report/page.hpp"
#include "sim/result/result_fields.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {

ExitStatus report_command(const Options& options) {
  constexpr size_t kMostRows = 40;
  if (!options.output) throw std::invalid_argument("-o is required");
  const runtime::OutputFile file = user_output(options.output.value_or(""), {options.input});
  const workloads::JsonDocument document(options.input,
                                         runtime::read_file(options.input, fields::kMaxResultBytes));
  const workloads::JsonField root = document.root();
  if (root.at("format").text() == kComparisonFormat) {
    workloads::check_version(root.at("version"), kResultVersion);
    file.write(comparison_page(present_comparison(root, kMostRows)).markup);
  } else {
    file.write(report_page(root, options.input).markup);
  }
  return kFine;
}

}  // namespace etsim::sim
