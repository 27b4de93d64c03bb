// A run on real weights, end to end: the chip's logits against the host's and llama.cpp's.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/workspace.hpp"
#include "workloads/recorded_contents.hpp"

namespace etsim::sim {

// llama.cpp's CPU back end rounds activations to Q8_0, so it is the noisy side: see docs/capture.md.
inline constexpr double kLogitNmseLimit = 2e-2;

struct PassLogits {
  struct Other {
    size_t token = 0;  // the one with the largest logit
    double error = 0;  // the chip's NMSE against these logits
  };

  std::string name;
  size_t token = 0;
  Other host;
  Other llama;

  bool passed() const { return llama.error <= kLogitNmseLimit; }
};

// `host` holds the results of the whole graph, computed without the chip.
std::vector<PassLogits> check_logits(const runtime::Graph& graph, const runtime::TensorMemory& chip,
                                     runtime::Workspace& host, const workloads::RecordedContents& recorded);

}  // namespace etsim::sim
