#include "runtime/plan/plan.hpp"

#include <fmt/core.h>

#include "kernels/resident_arguments.hpp"
#include "runtime/plan/resident_launch.hpp"
#include "runtime/plan/rules.hpp"

namespace etsim::runtime {
namespace {

PlannedLaunch generic_launch(const Graph& graph, size_t node, const Optimisations& optimisations,
                             int64_t shires) {
  return {operation_of(graph.nodes[node]).generic_kernel({graph, graph.nodes[node]}, optimisations, shires),
          {node},
          {node},
          [&graph, node](const AddressOf& address_of) {
            return std::visit([](const auto& arguments) { return argument_bytes(arguments); },
                              node_arguments(graph, graph.nodes[node], address_of));
          }};
}

using Rule = bool (*)(const Planning&, PlannedLaunch&);
const std::initializer_list<Rule> kRules = {fuse_attention, take_dense_product, plan_stream,
                                            tune_small_operation};

std::vector<PlannedLaunch> apply_rules(const Graph& graph, const Optimisations& optimisations,
                                       int64_t shires) {
  const Readers readers(graph);
  const Planning planning{graph, readers, optimisations, shires};
  std::vector<PlannedLaunch> launches;
  size_t first = planning.next_with_work(0);
  while (first < graph.nodes.size()) {
    PlannedLaunch& launch = launches.emplace_back(generic_launch(graph, first, optimisations, shires));
    fuse_chain(planning, launch);
    for (const Rule rule : kRules) {
      if (rule(planning, launch)) break;
    }
    first = planning.next_with_work(launch.nodes.back() + 1);
  }
  return launches;
}

}  // namespace

PlannedLaunch launch_alone(const Graph& graph, size_t node, const soc::Config& config) {
  return generic_launch(graph, node, {}, config.chip.shires);
}

std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations,
                                const soc::Config& config) {
  constexpr uint64_t kTunedScratchpadKib = kernels::kTunedScratchpadBytes / 1024 + 1;
  if (config.l2.scratchpad_kib >= kTunedScratchpadKib)
    return apply_rules(graph, optimisations, config.chip.shires);

  const std::string cause = fmt::format("l2.scratchpad_kib is below {}", kTunedScratchpadKib);
  if (optimisations.one_launch) throw std::invalid_argument("the resident kernel cannot run: " + cause);
  const Optimisations possible{.two_hart_norm = optimisations.two_hart_norm,
                               .rope_cache_fusion = optimisations.rope_cache_fusion,
                               .add_norm_fusion = optimisations.add_norm_fusion,
                               .norm_rope_fusion = optimisations.norm_rope_fusion,
                               .get_rows_split = optimisations.get_rows_split,
                               .concat_split = optimisations.concat_split};
  std::vector<PlannedLaunch> all = apply_rules(graph, possible, config.chip.shires);
  for (PlannedLaunch& launch : all)
    refused(launch, "tuned kernel", possible == optimisations ? Refusal() : cause);
  return all;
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

std::vector<KernelLaunch> BuiltInKernels::launches(const Graph& graph, const Optimisations& optimisations,
                                                   const soc::Config& config) {
  const std::vector<PlannedLaunch> steps = plan(graph, optimisations, config);
  if (optimisations.one_launch && !steps.empty())
    return {resident_launch(graph, steps, optimisations.weight_prefetch)};
  std::vector<KernelLaunch> all;
  all.reserve(steps.size());
  for (const PlannedLaunch& planned : steps) all.push_back(launch(planned));
  return all;
}

}  // namespace etsim::runtime
