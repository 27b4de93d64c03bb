#include "sim/commands/report_command.hpp"

#include "runtime/os/files.hpp"
#include "sim/compare/presentation.hpp"
#include "sim/result/result_fields.hpp"
#include "runtime/os/output_file.hpp"
#include "sim/report/comparison_page.hpp"
#include "sim/report/page.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {

ExitStatus report_command(const ReportOptions& options) {
  constexpr size_t kMostRows = 40;
  const OutputFile file(options.page, {options.result});
  const workloads::JsonDocument document(options.result,
                                         runtime::read_file(options.result, fields::kMaxResultBytes));
  const workloads::JsonField root = document.root();
  if (root.at("format").text() == kComparisonFormat) {
    workloads::check_version(root.at("version"), kResultVersion);
    file.write(comparison_page(present_comparison(root, kMostRows)).markup);
  } else {
    file.write(report_page(read_summary(root)).markup);
  }
  return kFine;
}

}  // namespace etsim::sim
