// The buffers and the argument block that `exec` gives its kernel.
#pragma once

#include "runtime/launch/work.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

struct ExecInputs {
  // Allocates and fills the buffers. Throws std::invalid_argument, with the flag, for what is not one.
  ExecInputs(const Options& options, runtime::Device& device);

  runtime::WorkStep buffers;
  std::vector<runtime::PlacedTensor> placed;
  std::string arguments;
};

}  // namespace etsim::sim
