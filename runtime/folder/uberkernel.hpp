// The back end's uberkernel: one ELF that runs a list of its kernels, with a chip barrier before each.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/folder/back_end_rules.hpp"
#include "runtime/plan/kernel_launch.hpp"

namespace etsim::runtime {

bool uberkernel_holds(std::string_view kernel);

KernelLaunch uberkernel_launch(const Graph& graph, std::shared_ptr<const KernelFile> file,
                               const std::vector<BackEndCall>& calls);

}  // namespace etsim::runtime
