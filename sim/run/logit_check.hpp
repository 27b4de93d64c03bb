// A run on real weights, end to end: the chip's logits against the host's and llama.cpp's.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/reference/workspace.hpp"
#include "workloads/ggml/recorded_contents.hpp"

namespace etsim::sim {

// docs/traces.md has the measurements behind both.
inline constexpr double kLogitNmseLimit = 1e-4;
inline constexpr double kCoarseLogitNmseLimit = 1e-1;  // for kernels that round activations to 8 bits

struct PassLogits {
  struct Other {
    size_t token = 0;  // the one with the largest logit
    double error = 0;  // the chip's NMSE against these logits
  };

  std::string name;
  size_t token = 0;
  Other host;
  Other llama;
};

// `host` holds the results of the whole graph, computed without the chip.
std::vector<PassLogits> check_logits(const runtime::Graph& graph, const runtime::TensorMemory& chip,
                                     runtime::Workspace& host, const workloads::RecordedContents& recorded);

}  // namespace etsim::sim
