#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/fusion.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

// Up to this size, chunks of 64 elements give no hart of the chip a second one.
constexpr int64_t kMostElementsInChunks = int64_t{64} * 2048;

Kernel get_rows_kernel(const Tensor& result, const Optimisations& optimisations) {
  if (!optimisations.get_rows_split) return Kernel::get_rows_unsplit;
  return result.elements() > kMostElementsInChunks ? Kernel::get_rows_blocks : Kernel::get_rows;
}

Kernel kernel_of_one_node(const Graph& graph, const Node& node, const Optimisations& optimisations) {
  const std::string& op = node.op;
  if (op == "ADD" || op == "SUB" || op == "MUL") return Kernel::element_map;
  if (op == "RMS_NORM") return Kernel::rms_norm;
  if (op == "NORM") return Kernel::layer_norm;
  if (op == "ROPE") return Kernel::rope;
  if (op == "SOFT_MAX") return Kernel::soft_max;
  if (op == "FLASH_ATTN_EXT") return Kernel::flash_attention;
  if (op == "UNARY") return Kernel::unary;
  if (op == "GLU") {
    return std::get<GluParameters>(node.parameters).activation == Activation::gelu ? Kernel::geglu
                                                                                   : Kernel::glu;
  }
  if (op == "CONCAT") return optimisations.concat_split ? Kernel::concat : Kernel::concat_unsplit;
  if (op == "GET_ROWS") return get_rows_kernel(graph.tensors[node.result], optimisations);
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
      : graph_(graph), readers_(graph), optimisations_(optimisations) {}

  PlannedLaunch launch_from(size_t first) const {
    const Node& node = graph_.nodes[first];
    PlannedLaunch launch{kernel_of_one_node(graph_, node, optimisations_), {first}, {}, {}};
    if (node.op == "RMS_NORM") fuse_norm(launch, first);
    if (node.op == "ADD" && optimisations_.add_norm_fusion) fuse_add(launch, first);
    if (node.op == "ROPE" && optimisations_.rope_cache_fusion) fuse_rope(launch, first);
    launch.written.push_back(launch.nodes.back());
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
    if (!refusal) return false;
    launch.fallback += fmt::format("{}no {}: {}", launch.fallback.empty() ? "" : "; ", what, *refusal);
    return true;
  }

  bool takes_two_harts(PlannedLaunch& launch, size_t norm, size_t mul) const {
    return optimisations_.two_hart_norm &&
           !refused(launch, "two-hart norm", refuse_two_harts(graph_, norm, mul));
  }

  void fuse_norm(PlannedLaunch& launch, size_t norm) const {
    const std::optional<size_t> mul = consumer(norm, "MUL");
    if (!mul || refused(launch, "RMS_NORM+MUL fusion", refuse_norm_mul(readers_, norm, *mul))) return;
    if (optimisations_.norm_rope_fusion && fuse_norm_rope(launch, norm, *mul)) return;
    launch.nodes = {norm, *mul};
    launch.kernel =
        takes_two_harts(launch, norm, *mul) ? Kernel::rms_norm_mul_two_harts : Kernel::rms_norm_mul;
  }

  bool fuse_norm_rope(PlannedLaunch& launch, size_t norm, size_t mul) const {
    const std::optional<size_t> rope = consumer(mul, "ROPE");
    if (!rope || refused(launch, "RMS_NORM+MUL+ROPE fusion", refuse_norm_rope(readers_, norm, mul, *rope))) {
      return false;
    }
    launch.nodes = {norm, mul, *rope};
    launch.kernel = Kernel::rms_norm_mul_rope;
    const std::optional<size_t> set_rows = consumer(*rope, "SET_ROWS");
    if (set_rows && !refused(launch, "ROPE+SET_ROWS fusion",
                             refuse_norm_rope_set_rows(readers_, norm, mul, *rope, *set_rows))) {
      launch.nodes.push_back(*set_rows);
      launch.kernel = Kernel::rms_norm_mul_rope_set_rows;
    }
    return true;
  }

  void fuse_add(PlannedLaunch& launch, size_t add) const {
    constexpr std::string_view kWhat = "ADD+RMS_NORM+MUL fusion";
    const std::optional<size_t> norm = consumer(add, "RMS_NORM");
    const std::optional<size_t> mul = norm ? consumer(*norm, "MUL") : std::nullopt;
    if (!mul || refused(launch, kWhat, refuse_norm_mul(readers_, *norm, *mul)) ||
        refused(launch, kWhat, refuse_add_norm_mul(graph_, add, *norm, *mul))) {
      return;
    }
    launch.nodes = {add, *norm, *mul};
    if (!graph_.overlap(graph_.nodes[add].result, graph_.nodes[*mul].result)) launch.written = {add};
    launch.kernel =
        takes_two_harts(launch, *norm, *mul) ? Kernel::add_rms_norm_mul_two_harts : Kernel::add_rms_norm_mul;
  }

  void fuse_rope(PlannedLaunch& launch, size_t rope) const {
    const std::optional<size_t> set_rows = consumer(rope, "SET_ROWS");
    if (!set_rows || refused(launch, "ROPE+SET_ROWS fusion", refuse_rope_set_rows(readers_, rope, *set_rows)))
      return;
    launch.nodes = {rope, *set_rows};
    launch.kernel = Kernel::rope_set_rows;
  }

  const Graph& graph_;
  Readers readers_;
  const Optimisations& optimisations_;
};

}  // namespace

std::optional<Optimisations> find_kernel_set(std::string_view name) {
  if (name == "generic") return Optimisations{};
  if (name != "fused") return std::nullopt;
  Optimisations optimisations;
  for (const OptimisationSwitch& option : kOptimisationSwitches) optimisations.*option.enabled = true;
  return optimisations;
}

PlannedLaunch launch_alone(const Graph& graph, size_t node) {
  return {kernel_of_one_node(graph, graph.nodes[node], {}), {node}, {node}, {}};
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
