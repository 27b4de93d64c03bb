#include "runtime/kernel_launch.hpp"

namespace etsim::runtime {

KernelLaunch BuiltInKernels::launch(const Graph& graph, const PlannedLaunch& planned) {
  std::shared_ptr<const KernelFile>& file = files_[planned.kernel];
  if (!file) {
    const std::string name(kernels::kernel_name(planned.kernel));
    file = std::make_shared<KernelFile>(KernelFile{name, {name, kernels::kernel_elf(planned.kernel)}});
  }
  return {file, planned.nodes, planned.written, planned.fallback,
          [&graph, planned](const AddressOf& address_of, const Upload&) {
            return launch_arguments(graph, planned, address_of);
          }};
}

std::vector<KernelLaunch> BuiltInKernels::launches(const Graph& graph, const Optimisations& optimisations) {
  std::vector<KernelLaunch> all;
  for (const PlannedLaunch& planned : plan(graph, optimisations)) all.push_back(launch(graph, planned));
  return all;
}

}  // namespace etsim::runtime
