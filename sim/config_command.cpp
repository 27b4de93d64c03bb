#include <fmt/core.h>

#include "sim/commands.hpp"
#include "sim/configuration.hpp"
#include "sim/result_file.hpp"

namespace etsim::sim {

ExitStatus config_command(const CommonOptions& options) {
  const soc::Config config = configure(options.config);
  const ResultFile file(options);
  fmt::print("{}", describe(config));
  file.write(kConfigFormat, config, {});
  return kFine;
}

}  // namespace etsim::sim
