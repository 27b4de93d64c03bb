#include <fmt/core.h>

#include "sim/commands/commands.hpp"
#include "sim/options/configuration.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {

ExitStatus config_command(const Options& options) {
  const soc::Config config = configure(options);
  // It may update the file that it wrote before, since every value stays in it.
  const ResultFile file({.json = options.json});
  fmt::print("{}", describe(config));
  file.write(kConfigFormat, config, {});
  return kFine;
}

}  // namespace etsim::sim
