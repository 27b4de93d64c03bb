// The program's commands. Each prints its report, and throws for bad input.
#pragma once

#include <string>
#include <vector>

#include "sim/options/options.hpp"

namespace etsim::sim {

ExitStatus run_command(const Options& options);
ExitStatus exec_command(const Options& given);
ExitStatus capture_command(const Options& options);
ExitStatus calibrate_command(const Options& options);
ExitStatus config_command(const Options& options);
ExitStatus compare_command(const Options& given);
ExitStatus sweep_command(const Options& options);
ExitStatus report_command(const Options& options);
ExitStatus traces_command(const Options& options);
ExitStatus cc_command(const std::vector<std::string>& arguments);

}  // namespace etsim::sim
