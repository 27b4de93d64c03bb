// The chains around an RMS norm and a ROPE: ADD, RMS_NORM, MUL, ROPE, SET_ROWS.
#include "runtime/plan/rules.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

kernels::NormMulArguments norm_mul(const Graph& graph, size_t norm, size_t mul, const AddressOf& address_of) {
  const auto alone = arguments_of<kernels::NormArguments>(graph, norm, address_of);
  return {alone.x, describe(graph, norm_weights(graph, norm, mul), address_of),
          describe(graph, graph.nodes[mul].result, address_of), alone.eps};
}

kernels::RopeSetRowsArguments rope_set_rows(const Graph& graph, size_t rope, size_t set_rows,
                                            const AddressOf& address_of) {
  const auto store = arguments_of<kernels::SetRowsArguments>(graph, set_rows, address_of);
  return {arguments_of<kernels::RopeArguments>(graph, rope, address_of), store.indices, store.table};
}

bool takes_two_harts(const Planning& planning, PlannedLaunch& launch, size_t norm, size_t mul) {
  return planning.on.two_hart_norm &&
         !refused(launch, "two-hart norm", refuse_two_harts(planning.graph, norm, mul));
}

bool fuse_norm_rope(const Planning& planning, PlannedLaunch& launch, size_t norm, size_t mul) {
  const Graph& graph = planning.graph;
  const std::optional<size_t> rope = planning.consumer(mul, "ROPE");
  if (!rope ||
      refused(launch, "RMS_NORM+MUL+ROPE fusion", refuse_norm_rope(planning.readers, norm, mul, *rope))) {
    return false;
  }
  const std::optional<size_t> set_rows = planning.consumer(*rope, "SET_ROWS");
  if (set_rows && !refused(launch, "ROPE+SET_ROWS fusion",
                           refuse_norm_rope_set_rows(planning.readers, norm, mul, *rope, *set_rows))) {
    assign(launch, Kernel::rms_norm_mul_rope_set_rows, {norm, mul, *rope, *set_rows},
           [=, &graph](const AddressOf& address_of) {
             return kernels::NormRopeSetRowsArguments{norm_mul(graph, norm, mul, address_of),
                                                      rope_set_rows(graph, *rope, *set_rows, address_of)};
           });
    return true;
  }
  assign(launch, Kernel::rms_norm_mul_rope, {norm, mul, *rope}, [=, &graph](const AddressOf& address_of) {
    return kernels::NormRopeArguments{norm_mul(graph, norm, mul, address_of),
                                      arguments_of<kernels::RopeArguments>(graph, *rope, address_of)};
  });
  return true;
}

void fuse_norm(const Planning& planning, PlannedLaunch& launch, size_t norm) {
  const Graph& graph = planning.graph;
  const std::optional<size_t> mul = planning.consumer(norm, "MUL");
  if (!mul || refused(launch, "RMS_NORM+MUL fusion", refuse_norm_mul(planning.readers, norm, *mul))) return;
  if (planning.on.norm_rope_fusion && fuse_norm_rope(planning, launch, norm, *mul)) return;
  const bool two_harts = takes_two_harts(planning, launch, norm, *mul);
  assign(launch, two_harts ? Kernel::rms_norm_mul_two_harts : Kernel::rms_norm_mul, {norm, *mul},
         [=, &graph](const AddressOf& address_of) { return norm_mul(graph, norm, *mul, address_of); });
}

void fuse_add(const Planning& planning, PlannedLaunch& launch, size_t add) {
  constexpr std::string_view kWhat = "ADD+RMS_NORM+MUL fusion";
  const Graph& graph = planning.graph;
  const std::optional<size_t> norm = planning.consumer(add, "RMS_NORM");
  const std::optional<size_t> mul = norm ? planning.consumer(*norm, "MUL") : std::nullopt;
  if (!mul || refused(launch, kWhat, refuse_norm_mul(planning.readers, *norm, *mul)) ||
      refused(launch, kWhat, refuse_add_norm_mul(graph, add, *norm, *mul))) {
    return;
  }
  const bool two_harts = takes_two_harts(planning, launch, *norm, *mul);
  assign(launch, two_harts ? Kernel::add_rms_norm_mul_two_harts : Kernel::add_rms_norm_mul,
         {add, *norm, *mul}, [=, &graph](const AddressOf& address_of) {
           const auto terms = arguments_of<kernels::ElementMapArguments>(graph, add, address_of);
           return kernels::AddNormMulArguments{terms.a, terms.b, norm_mul(graph, *norm, *mul, address_of)};
         });
  if (!graph.overlap(graph.nodes[add].result, graph.nodes[*mul].result)) launch.written = {add, *mul};
}

void fuse_rope(const Planning& planning, PlannedLaunch& launch, size_t rope) {
  const Graph& graph = planning.graph;
  const std::optional<size_t> set_rows = planning.consumer(rope, "SET_ROWS");
  if (!set_rows ||
      refused(launch, "ROPE+SET_ROWS fusion", refuse_rope_set_rows(planning.readers, rope, *set_rows))) {
    return;
  }
  assign(launch, Kernel::rope_set_rows, {rope, *set_rows}, [=, &graph](const AddressOf& address_of) {
    return rope_set_rows(graph, rope, *set_rows, address_of);
  });
}

}  // namespace

void fuse_chain(const Planning& planning, PlannedLaunch& launch) {
  const size_t first = launch.nodes.front();
  const std::string& op = planning.graph.nodes[first].op;
  if (op == "RMS_NORM") fuse_norm(planning, launch, first);
  if (op == "ADD" && planning.on.add_norm_fusion) fuse_add(planning, launch, first);
  if (op == "ROPE" && planning.on.rope_cache_fusion) fuse_rope(planning, launch, first);
}

}  // namespace etsim::runtime
