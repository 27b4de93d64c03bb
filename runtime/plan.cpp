#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/fusion.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

Kernel generic_kernel(const Graph& graph, const Node& node) {
  const std::string& op = node.op;
  if (op == "ADD" || op == "SUB" || op == "MUL") return Kernel::element_map;
  if (op == "RMS_NORM") return Kernel::rms_norm;
  if (op == "ROPE") return Kernel::rope;
  if (op == "SOFT_MAX") return Kernel::soft_max;
  if (op == "GLU") return Kernel::glu;
  if (op == "GET_ROWS") return Kernel::get_rows;
  if (op == "SET_ROWS") return Kernel::set_rows;
  if (op == "CONT" || op == "CPY") return Kernel::copy;
  if (op != "MUL_MAT") throw std::invalid_argument(fmt::format("there is no kernel for {}", op));
  switch (graph.tensors[node.sources[0]].type) {
    case Type::q8_0: return Kernel::mul_mat_q8_0;
    case Type::f16: return Kernel::mul_mat_f16;
    default: return Kernel::mul_mat_f32;
  }
}

// Fuses only nodes that follow each other, views aside, so no node ever changes its place in the order.
class Planner {
 public:
  Planner(const Graph& graph, const Optimisations& optimisations)
      : graph_(graph), optimisations_(optimisations) {}

  PlannedLaunch launch_from(size_t first) const {
    const Node& node = graph_.nodes[first];
    PlannedLaunch launch{generic_kernel(graph_, node), {first}, {}};
    if (node.op == "RMS_NORM") fuse_norm(launch, first);
    if (node.op == "ADD" && optimisations_.add_norm_fusion) fuse_add(launch, first);
    if (node.op == "ROPE" && optimisations_.rope_cache_fusion) fuse_rope(launch, first);
    return launch;
  }

  size_t next_with_work(size_t from) const {
    while (from < graph_.nodes.size() && graph_.has_no_work(graph_.nodes[from])) ++from;
    return from;
  }

 private:
  // The next node, if it has this operation and reads what `producer` wrote.
  std::optional<size_t> consumer(size_t producer, std::string_view op) const {
    const size_t next = next_with_work(producer + 1);
    if (next == graph_.nodes.size() || graph_.nodes[next].op != op) return std::nullopt;
    const auto is_produced = [&](TensorId id) { return graph_.overlap(id, graph_.nodes[producer].result); };
    if (std::ranges::none_of(graph_.nodes[next].read_sources(), is_produced)) return std::nullopt;
    return next;
  }

  static bool refused(PlannedLaunch& launch, std::string_view what, const Refusal& refusal) {
    if (refusal) launch.fallback = fmt::format("no {}: {}", what, *refusal);
    return refusal.has_value();
  }

  bool takes_two_harts(PlannedLaunch& launch, size_t norm, size_t mul) const {
    return optimisations_.two_hart_norm &&
           !refused(launch, "two-hart norm", refuse_two_harts(graph_, norm, mul));
  }

  void fuse_norm(PlannedLaunch& launch, size_t norm) const {
    const std::optional<size_t> mul = consumer(norm, "MUL");
    if (!mul || refused(launch, "RMS_NORM+MUL fusion", refuse_norm_mul(graph_, norm, *mul))) return;
    launch.nodes = {norm, *mul};
    launch.kernel =
        takes_two_harts(launch, norm, *mul) ? Kernel::rms_norm_mul_two_harts : Kernel::rms_norm_mul;
  }

  void fuse_add(PlannedLaunch& launch, size_t add) const {
    constexpr std::string_view kWhat = "ADD+RMS_NORM+MUL fusion";
    const std::optional<size_t> norm = consumer(add, "RMS_NORM");
    const std::optional<size_t> mul = norm ? consumer(*norm, "MUL") : std::nullopt;
    if (!mul || refused(launch, kWhat, refuse_norm_mul(graph_, *norm, *mul)) ||
        refused(launch, kWhat, refuse_add_norm_mul(graph_, add, *norm, *mul))) {
      return;
    }
    launch.nodes = {add, *norm, *mul};
    launch.kernel =
        takes_two_harts(launch, *norm, *mul) ? Kernel::add_rms_norm_mul_two_harts : Kernel::add_rms_norm_mul;
  }

  void fuse_rope(PlannedLaunch& launch, size_t rope) const {
    const std::optional<size_t> set_rows = consumer(rope, "SET_ROWS");
    if (!set_rows || refused(launch, "ROPE+SET_ROWS fusion", refuse_rope_set_rows(graph_, rope, *set_rows)))
      return;
    launch.nodes = {rope, *set_rows};
    launch.kernel = Kernel::rope_set_rows;
  }

  const Graph& graph_;
  const Optimisations& optimisations_;
};

}  // namespace

std::optional<Optimisations> find_kernel_set(std::string_view name) {
  if (name != "generic" && name != "fused") return std::nullopt;
  Optimisations optimisations;
  for (const OptimisationSwitch& option : kOptimisationSwitches)
    optimisations.*option.enabled = name == "fused";
  return optimisations;
}

std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations) {
  const Planner planner(graph, optimisations);
  std::vector<PlannedLaunch> launches;
  size_t first = planner.next_with_work(0);
  while (first < graph.nodes.size()) {
    launches.push_back(planner.launch_from(first));
    first = planner.next_with_work(launches.back().nodes.back() + 1);
  }
  return launches;
}

}  // namespace etsim::runtime
