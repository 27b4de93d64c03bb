// The program's commands. Each prints its report, and throws for bad input.
#pragma once

#include <string>
#include <vector>

#include "sim/options/options.hpp"

namespace etsim::sim {

ExitStatus run_command(const RunOptions& options);
ExitStatus exec_command(const ExecOptions& options);
ExitStatus capture_command(const CaptureOptions& options);
ExitStatus calibrate_command(const CalibrateOptions& options);
ExitStatus config_command(const CommonOptions& options);
ExitStatus traces_command();
ExitStatus cc_command(const std::vector<std::string>& arguments);

// The names that --enable and --disable take, with their meanings.
std::string describe_optimisations();

}  // namespace etsim::sim
