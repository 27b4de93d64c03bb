// `etsim report`: from a JSON result to a page for the browser.
#pragma once

#include <string>

#include "sim/options/options.hpp"

namespace etsim::sim {

struct ReportOptions {
  std::string result;
  std::string page;
};

ExitStatus report_command(const ReportOptions& options);

}  // namespace etsim::sim
