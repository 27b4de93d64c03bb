// A user's own kernels: a folder of ELFs, named, chosen and fused as llama.cpp's ET back end does.
#pragma once

#include <filesystem>
#include <vector>

#include "runtime/plan/plan.hpp"

namespace etsim::runtime {

struct KernelFolder {
  std::filesystem::path path;
  bool fill_in = false;     // our kernel runs where the folder or that back end has none
  bool uberkernel = false;  // runs of nodes go through uberkernel.elf, in one launch each
};

// Throws std::invalid_argument, naming every missing file and the first node that the back end would not
// take. The graph must outlive the launches.
std::vector<KernelLaunch> folder_launches(const Graph& graph, const KernelFolder& folder,
                                          const soc::Config& config);

}  // namespace etsim::runtime
