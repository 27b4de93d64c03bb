// The tuned kernels of everything but the products. Each takes the arguments of the kernel that it replaces.
#include <fmt/format.h>

#include <array>

#include "kernels/attention.hpp"
#include "runtime/plan/rules.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

constexpr int64_t kFloatsPerLine = soc::kLineBytes / sizeof(float);
constexpr uint64_t kHalfLineBytes = soc::kLineBytes / 2;

// A shire takes one query at a time. With more, flash attention's own way of a hart for each is faster.
constexpr int64_t kMostQueriesOfAShire = 2;

// The nodes of a launch, and the conditions that several kernels set on their tensors.
class Candidate {
 public:
  Candidate(const Planning& planning, const PlannedLaunch& launch)
      : graph_(planning.graph), shires_(planning.shires), launch_(launch) {}

  const Graph& graph() const { return graph_; }
  int64_t shires() const { return shires_; }
  const Tensor& operator[](TensorId id) const { return graph_.tensors[id]; }
  const Node& first() const { return graph_.nodes[launch_.nodes.front()]; }
  const Node& last() const { return graph_.nodes[launch_.nodes.back()]; }

  const Node* find(std::string_view op) const {
    for (const size_t index : launch_.nodes) {
      if (graph_.nodes[index].op == op) return &graph_.nodes[index];
    }
    return nullptr;
  }

  TensorId weights_of_norm() const {
    return norm_weights(graph_, find("RMS_NORM") - graph_.nodes.data(), find("MUL") - graph_.nodes.data());
  }

  Refusal unless(bool holds, TensorId id, std::string_view problem) const {
    return holds ? Refusal() : fmt::format("'{}' {}", (*this)[id].name, problem);
  }

  Refusal unless_type(TensorId id, Type type) const {
    return unless((*this)[id].type == type, id, fmt::format("is not {}", type_name(type)));
  }

  // Dense rows of a multiple of 16 elements, at any alignment.
  Refusal unless_readable(TensorId id) const {
    if (!(*this)[id].has_dense_rows()) return unless(false, id, "has strided rows");
    return unless((*this)[id].ne[0] % kFloatsPerLine == 0, id,
                  "has rows that are no multiple of 16 elements");
  }

  Refusal unless_writable(TensorId id, uint64_t alignment = soc::kLineBytes) const {
    if (Refusal refusal = unless_readable(id)) return refusal;
    return unless(rows_start_on(graph_, id, alignment), id,
                  fmt::format("has rows that do not start on multiples of {} bytes", alignment));
  }

 private:
  const Graph& graph_;
  int64_t shires_;
  const PlannedLaunch& launch_;
};

Refusal first_of(std::initializer_list<Refusal> refusals) {
  for (const Refusal& refusal : refusals) {
    if (refusal) return refusal;
  }
  return std::nullopt;
}

// Reads the first node's sources and writes the last one's result.
Refusal refuse_lines(const Candidate& launch) {
  for (const TensorId source : launch.first().read_sources()) {
    if (Refusal refusal = launch.unless_readable(source)) return refusal;
  }
  return launch.unless_writable(launch.last().result);
}

Refusal refuse_element_map(const Candidate& launch) {
  const std::vector<TensorId>& terms = launch.first().sources;
  return first_of(
      {launch.unless(launch[terms[1]].ne[0] == launch[terms[0]].ne[0], terms[1], "is repeated within a row"),
       refuse_lines(launch)});
}

bool does_not_divide(const Candidate& launch) { return launch.first().op != "DIV"; }

// The fusion has already asked for a sum of whole lines.
Refusal refuse_norm(const Candidate& launch) {
  return first_of({refuse_lines(launch), launch.unless_readable(launch.weights_of_norm())});
}

Refusal refuse_soft_max(const Candidate& launch) {
  return first_of({launch.unless_type(launch.first().sources.back(), Type::f32), refuse_lines(launch)});
}

Refusal refuse_half_lines(const Candidate& launch, TensorId table) {
  return first_of({launch.unless_type(table, Type::f16), launch.unless_writable(table, kHalfLineBytes)});
}

Refusal refuse_rope(const Candidate& launch) {
  const TensorId x = launch.first().sources[0];
  const TensorId result = launch.last().result;
  const auto rotated = parameter<int32_t>(*launch.find("ROPE"), "n_dims");
  const auto mode = parameter<int32_t>(*launch.find("ROPE"), "mode");
  const bool neox = mode == kernels::kRopeNeox;
  return first_of({
      launch.unless((mode & kernels::kRopeSections) == 0, x, "is rotated in sections"),
      launch.unless_readable(x),
      launch.unless(rotated == launch[x].ne[0], x, "is rotated only in part"),
      launch.unless(!neox || rotated % (2 * kFloatsPerLine) == 0, x, "has halves that are not whole lines"),
      launch.find("MUL") != nullptr ? launch.unless_readable(launch.weights_of_norm()) : Refusal(),
      launch.last().op == "SET_ROWS" ? refuse_half_lines(launch, result) : launch.unless_writable(result),
  });
}

Refusal refuse_get_rows(const Candidate& launch) {
  const TensorId table = launch.first().sources[0];
  return first_of({launch.unless_type(table, Type::f32), launch.unless_readable(table),
                   launch.unless_writable(launch.first().result)});
}

bool sets_elements(const Candidate& launch) { return launch[launch.first().result].ne[0] == 1; }

Refusal refuse_set_elements(const Candidate& launch) {
  const TensorId table = launch.first().result;
  return first_of(
      {launch.unless_type(table, Type::f16),
       launch.unless(launch[table].rows() == launch[table].ne[1], table, "has several matrices")});
}

Refusal refuse_set_rows(const Candidate& launch) {
  return first_of(
      {launch.unless_readable(launch.first().sources[0]), refuse_half_lines(launch, launch.first().result)});
}

Refusal refuse_copy_of_floats(const Candidate& launch) {
  const TensorId result = launch.first().result;
  const bool starts_line = launch.graph().storage(result).begin % soc::kLineBytes == 0;
  return first_of({launch.unless_type(launch.first().sources[0], Type::f32),
                   launch.unless(launch[result].is_contiguous(), result, "is not contiguous"),
                   launch.unless(starts_line, result, "does not start on a cache line")});
}

Refusal refuse_line_copy(const Candidate& launch) {
  return first_of({refuse_copy_of_floats(launch), launch.unless_readable(launch.first().sources[0])});
}

bool narrows(const Candidate& launch) { return launch[launch.first().result].type == Type::f16; }

bool transposes(const Candidate& launch) {
  const Tensor& x = launch[launch.first().sources[0]];
  return !x.has_dense_rows() && x.nb[1] == sizeof(float);
}

Refusal refuse_transpose(const Candidate& launch) {
  const TensorId id = launch.first().sources[0];
  const Tensor& x = launch[id];
  bool aligned = launch.graph().storage(id).begin % soc::kLineBytes == 0;
  for (const size_t i : {0, 2, 3}) aligned &= x.ne[i] == 1 || x.nb[i] % soc::kLineBytes == 0;
  return first_of({refuse_copy_of_floats(launch),
                   launch.unless(x.ne[0] % kFloatsPerLine == 0 && x.ne[1] % kFloatsPerLine == 0, id,
                                 "is not whole tiles of 16 by 16"),
                   launch.unless(aligned, id, "has columns that do not start on cache lines")});
}

Refusal refuse_flash_attention(const Candidate& launch) {
  const TensorId q = launch.first().sources[0];
  const TensorId k = launch.first().sources[1];
  const int64_t most = kMostQueriesOfAShire * launch.shires();
  return first_of({launch.unless(launch[q].rows() <= most, q, fmt::format("has more than {} queries", most)),
                   launch.unless(launch[k].ne[1] <= kernels::kMostShirePositions, k,
                                 fmt::format("has more than {} positions", kernels::kMostShirePositions)),
                   launch.unless_writable(launch.first().result, kHalfLineBytes)});
}

// Why two harts could not share a norm is of no interest once a shire does. That reason is the last one
// noted.
void forget_two_hart_refusal(std::string& fallback) {
  constexpr std::string_view kSeparator = "; ";
  const size_t at = fallback.find("no two-hart norm");
  if (at != std::string::npos) fallback.erase(at == 0 ? 0 : at - kSeparator.size());
}

struct Replacement {
  Kernel generic;
  Kernel tuned;
  bool Optimisations::*enabled;
  Refusal (*refuse)(const Candidate&);
  bool (*is_meant)(const Candidate&) = nullptr;  // if not, a later entry is
};

using O = Optimisations;

constexpr auto kReplacements = std::to_array<Replacement>({
    {Kernel::rms_norm_mul, Kernel::shire_norm, &O::shire_norm, refuse_norm},
    {Kernel::rms_norm_mul_two_harts, Kernel::shire_norm, &O::shire_norm, refuse_norm},
    {Kernel::add_rms_norm_mul, Kernel::shire_add_norm, &O::shire_norm, refuse_norm},
    {Kernel::add_rms_norm_mul_two_harts, Kernel::shire_add_norm, &O::shire_norm, refuse_norm},
    {Kernel::element_map, Kernel::line_element_map, &O::line_element_map, refuse_element_map,
     does_not_divide},
    {Kernel::copy, Kernel::line_narrow, &O::vector_cont, refuse_line_copy, narrows},
    {Kernel::copy, Kernel::tile_transpose, &O::vector_cont, refuse_transpose, transposes},
    {Kernel::copy, Kernel::line_copy, &O::vector_cont, refuse_line_copy},
    {Kernel::rope, Kernel::spread_rope, &O::spread_rows, refuse_rope},
    {Kernel::rope_set_rows, Kernel::spread_rope_set_rows, &O::spread_rows, refuse_rope},
    {Kernel::rms_norm_mul_rope, Kernel::spread_norm_rope, &O::spread_rows, refuse_rope},
    {Kernel::rms_norm_mul_rope_set_rows, Kernel::spread_norm_rope_set_rows, &O::spread_rows, refuse_rope},
    {Kernel::soft_max, Kernel::spread_soft_max, &O::spread_rows, refuse_soft_max},
    {Kernel::flash_attention, Kernel::shire_flash_attention, &O::spread_rows, refuse_flash_attention},
    {Kernel::layer_norm, Kernel::spread_layer_norm, &O::spread_rows, refuse_lines},
    {Kernel::glu, Kernel::line_glu, &O::spread_rows, refuse_lines},
    {Kernel::geglu, Kernel::line_glu, &O::spread_rows, refuse_lines},
    {Kernel::unary, Kernel::line_unary, &O::spread_rows, refuse_lines},
    {Kernel::get_rows, Kernel::line_get_rows, &O::spread_rows, refuse_get_rows},
    {Kernel::get_rows_blocks, Kernel::line_get_rows, &O::spread_rows, refuse_get_rows},
    {Kernel::set_rows, Kernel::scatter_elements, &O::spread_rows, refuse_set_elements, sets_elements},
    {Kernel::set_rows, Kernel::line_set_rows, &O::spread_rows, refuse_set_rows},
});

}  // namespace

bool rows_start_on(const Graph& graph, TensorId id, uint64_t bytes) {
  const Tensor& tensor = graph.tensors[id];
  for (size_t i = 1; i < tensor.ne.size(); ++i) {
    if (tensor.ne[i] != 1 && tensor.nb[i] % bytes != 0) return false;
  }
  return graph.storage(id).begin % bytes == 0;
}

bool tune_small_operation(const Planning& planning, PlannedLaunch& launch) {
  const Candidate candidate(planning, launch);
  for (const Replacement& entry : kReplacements) {
    if (entry.generic != launch.kernel || !(planning.on.*entry.enabled)) continue;
    if (entry.is_meant != nullptr && !entry.is_meant(candidate)) continue;
    if (refused(launch, kernels::kernel_name(entry.tuned), entry.refuse(candidate))) return false;
    launch.kernel = entry.tuned;
    forget_two_hart_refusal(launch.fallback);
    return true;
  }
  return false;
}

}  // namespace etsim::runtime
