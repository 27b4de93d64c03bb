#include "runtime/kernel_launch.hpp"

#include <algorithm>

#include "kernels/catalogue.hpp"
#include "runtime/resident/resident_launch.hpp"

namespace etsim::runtime {

std::vector<std::span<const size_t>> KernelLaunch::steps() const {
  std::vector<std::span<const size_t>> parts;
  auto first = nodes.begin();
  for (const size_t last : written) {
    const auto end = std::find(first, nodes.end(), last) + 1;
    parts.emplace_back(first, end);
    first = end;
  }
  return parts;
}

std::vector<TensorId> inputs_of(const Graph& graph, std::span<const size_t> nodes) {
  std::vector<TensorId> computed;
  std::vector<TensorId> inputs;
  for (const size_t index : nodes) {
    for (const TensorId source : graph.nodes[index].read_sources()) {
      const auto is_source = [&](TensorId result) { return graph.same_elements(result, source); };
      if (std::ranges::none_of(computed, is_source)) inputs.push_back(source);
    }
    computed.push_back(graph.nodes[index].result);
  }
  return inputs;
}

KernelLaunch BuiltInKernels::launch(const PlannedLaunch& planned) {
  std::shared_ptr<const KernelFile>& file = files_[planned.kernel];
  if (!file) {
    const std::string name(kernels::kernel_name(planned.kernel));
    file = std::make_shared<KernelFile>(KernelFile{name, {name, kernels::kernel_elf(planned.kernel)}});
  }
  return {file,
          planned.nodes,
          planned.written,
          planned.fallback,
          [arguments = planned.arguments](const AddressOf& address_of, const Upload&) {
            return arguments(address_of);
          },
          planned.rounds_operands ? planned.nodes : std::vector<size_t>()};
}

std::vector<KernelLaunch> BuiltInKernels::launches(const Graph& graph, const Optimisations& optimisations) {
  const std::vector<PlannedLaunch> steps = plan(graph, optimisations);
  if (optimisations.one_launch && !steps.empty())
    return {resident_launch(graph, steps, optimisations.weight_prefetch)};
  std::vector<KernelLaunch> all;
  all.reserve(steps.size());
  for (const PlannedLaunch& planned : steps) all.push_back(launch(planned));
  return all;
}

}  // namespace etsim::runtime
