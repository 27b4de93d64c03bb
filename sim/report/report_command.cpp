#include "sim/report/report_command.hpp"

#include "sim/output_file.hpp"
#include "sim/report/page.hpp"

namespace etsim::sim {

ExitStatus report_command(const ReportOptions& options) {
  const OutputFile file(options.page, {options.result});
  file.write(report_page(read_summary(options.result)).markup);
  return kFine;
}

}  // namespace etsim::sim
