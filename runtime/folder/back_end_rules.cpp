#include "runtime/folder/back_end_rules.hpp"

#include <algorithm>

#include "runtime/graph/fusion.hpp"
#include "runtime/graph/operations.hpp"

namespace etsim::runtime {
namespace {

constexpr int64_t kLineFloats = 16;
constexpr int64_t kMostHeadSize = 512;

struct Choice {
  std::string_view kernel;
  bool takes = true;
  std::string_view needs = {};
};

// Rows may lie apart, but at one stride throughout.
bool has_even_rows(const Tensor& tensor) {
  return tensor.has_dense_rows() && (tensor.ne[2] == 1 || tensor.nb[2] == tensor.nb[1] * tensor.ne[1]) &&
         (tensor.ne[3] == 1 || tensor.nb[3] == tensor.nb[1] * tensor.ne[1] * tensor.ne[2]);
}

bool is_in_order(const Tensor& result) {
  bool in_order = result.has_dense_rows();
  for (size_t i = 0; i + 1 < result.ne.size(); ++i) {
    in_order &= result.ne[i] == 1 || result.ne[i + 1] == 1 || result.nb[i] <= result.nb[i + 1];
  }
  return in_order;
}

Choice element_map(const Operands& in) {
  const Tensor& result = in.result();
  return {"el_map_f32",
          result.has_dense_rows() && result.nb[1] == result.ne[0] * sizeof(float) && in[0].has_dense_rows() &&
              (in[1].has_dense_rows() || in[1].ne[0] == 1),
          "dense rows, and a result without gaps"};
}

Choice mul_mat(const Operands& in) {
  const Tensor& weights = in[0];
  const bool in_tiles = weights.ne[0] % 16 == 0 && weights.ne[1] % 16 == 0;
  std::string_view kernel;
  if (weights.type == Type::f32) kernel = in_tiles ? "mul_mat_f32_matrix_engine" : "mul_mat_f32";
  if (weights.type == Type::f16) kernel = "mul_mat_f16";
  if (weights.type == Type::q8_0) kernel = "mul_mat_Q8_0";
  if (weights.type == Type::q4_0)
    kernel = in_tiles && in[1].ne[1] >= 53 ? "mul_mat_Q4_0_matrix_engine" : "mul_mat_Q4_0";
  return {kernel, is_in_order(in.result()) && !kernel.empty(),
          "a result that is not permuted, and F32, F16, Q8_0 or Q4_0 weights"};
}

Choice mul_mat_id(const Operands& in) {
  const Type type = in[0].type;
  const Tensor& result = in.result();
  return {type == Type::q8_0   ? "mul_mat_id_Q8_0"
          : type == Type::q4_0 ? "mul_mat_id_Q4_0"
                               : "mul_mat_id_f32",
          (type == Type::q8_0 || type == Type::q4_0 || !kernels::is_quantised(type)) &&
              in[2].has_dense_rows() && is_in_order(result),
          "a result that is not permuted, and F32, F16, Q8_0 or Q4_0 weights"};
}

Choice rope(const Operands& in, const std::vector<bool>& is_offset_view) {
  const auto rotated = parameter<int32_t>(in.node, "n_dims");
  return {"rope_f32",
          in.result().is_contiguous() && in[0].has_dense_rows() && !is_offset_view[in.node.sources[0]] &&
              rotated <= kMostHeadSize && parameter(in.node, "mode") != kernels::kRopeSections &&
              (parameter(in.node, "mode") == kernels::kRopeNormal || rotated % kLineFloats == 0),
          "dense rows at the start of their tensor, and n_dims up to 512, for NeoX and interleaved sections "
          "a multiple of 16"};
}

Choice norm(const Operands& in) {
  return {in.node.op == "NORM"      ? "norm_f32"
          : in.node.op == "L2_NORM" ? "l2_norm_f32"
                                    : "rms_norm_f32",
          in[0].ne[0] % kLineFloats == 0 && in[0].has_dense_rows() && in.result().is_contiguous(),
          "dense rows of a multiple of 16 elements"};
}

Choice soft_max(const Operands& in) {
  return {"softmax_f32",
          in[0].is_contiguous() && in.result().is_contiguous() && in[0].ne[0] > 1 &&
              (!in.has(1) || (in[1].type == Type::f32 && in[1].is_contiguous())),
          "contiguous rows of more than one element, and an F32 mask"};
}

Choice glu(const Operands& in) {
  return {"glu_f32",
          in.result().elements() % kLineFloats == 0 && has_even_rows(in.result()) && has_even_rows(in[0]) &&
              (!in.has(1) || has_even_rows(in[1])),
          "evenly spaced dense rows, and a multiple of 16 elements"};
}

Choice unary(const Operands& in) {
  return {"unary_f32",
          in.result().elements() % kLineFloats == 0 && in.result().has_dense_rows() && in[0].has_dense_rows(),
          "dense rows, and a multiple of 16 elements"};
}

Choice scale(const Operands& in) {
  return {"scale_f32",
          in[0].is_contiguous() && in.result().is_contiguous() && in[0].elements() % kLineFloats == 0,
          "contiguous tensors of a multiple of 16 elements"};
}

Choice concat(const Operands& in) {
  const auto is_whole_lines = [](const Tensor& x) { return x.is_contiguous() && x.ne[0] % kLineFloats == 0; };
  return {"concat_f32",
          in.result().type == Type::f32 && in.result().is_contiguous() &&
              (parameter(in.node, "dimension") == 0 || (is_whole_lines(in[0]) && is_whole_lines(in[1]))),
          "a contiguous F32 result, and past dimension 0 contiguous rows of a multiple of 16 elements"};
}

Choice flash_attention(const Operands& in) {
  return {"flash_attn_ext_f16_me",
          in[0].ne[0] % 32 == 0 && std::max(in[0].ne[0], in[2].ne[0]) <= kMostHeadSize &&
              in[0].ne[3] == in[1].ne[3],
          "heads of up to 512 elements, the keys' a multiple of 32"};
}

Choice get_rows(const Operands& in) {
  const Type type = in[0].type;
  return {
      "get_rows_f32",
      in[0].is_contiguous() && in[1].is_contiguous() && in.result().is_contiguous() &&
          (!kernels::is_quantised(type) || type == Type::q8_0 || type == Type::q4_0 || type == Type::q4_k),
      "contiguous tensors, and a table of F32, F16, Q8_0, Q4_0 or Q4_K"};
}

Choice sum_rows(const Operands& in) {
  return {"sum_rows_f32", in[0].is_contiguous() && in[0].ne[0] % kLineFloats == 0,
          "contiguous rows of a multiple of 16 elements"};
}

Choice clamp(const Operands& in) {
  return {"clamp_f32", in[0].is_contiguous() && in.result().is_contiguous(), "contiguous tensors"};
}

Choice ssm_conv(const Operands& in) {
  const auto has_no_gaps = [](const Tensor& x) {
    return x.has_dense_rows() && x.nb[1] == x.ne[0] * sizeof(float);
  };
  return {"ssm_conv_f32", has_no_gaps(in[0]) && has_no_gaps(in[1]) && in.result().is_contiguous(),
          "matrices without gaps"};
}

Choice delta_net(const Operands& in) {
  return {"gated_delta_net_f32",
          in[2].ne[0] % 8 == 0 && in[0].has_dense_rows() && in[1].has_dense_rows() &&
              in[2].has_dense_rows() && in[3].is_contiguous() && in[4].is_contiguous(),
          "dense heads of a multiple of 8 elements, and contiguous gates"};
}

Choice set_rows(const Operands& in) {
  return {"set_rows_f32",
          in[1].type == Type::i64 && in[1].is_contiguous() && in[0].has_dense_rows() &&
              in.result().has_dense_rows(),
          "dense rows and contiguous I64 indices"};
}

Choice copy(const Operands& in) {
  const Type from = in[0].type;
  const Type to = in.result().type;
  const bool narrows = from == Type::f32 && to == Type::f16 && in.node.op == "CPY";
  std::string_view kernel = to == Type::f16 ? "cont_f16" : "cont_f32";
  if (narrows) kernel = "cpy_f32_f16";
  return {kernel,
          (narrows || (from == to && to != Type::i32)) && in.result().is_contiguous() &&
              !in.graph.overlap(in.node.sources[0], in.node.result),
          "a contiguous result elsewhere, of the same float type or, for CPY, from F32 to F16"};
}

Choice choose(const Operands& in, const std::vector<bool>& is_offset_view) {
  const std::string& op = in.node.op;
  if (op == "ADD" || op == "SUB" || op == "MUL") return element_map(in);
  if (op == "RMS_NORM" || op == "NORM" || op == "L2_NORM") return norm(in);
  if (op == "CONT" || op == "CPY") return copy(in);
  if (op == "MUL_MAT") return mul_mat(in);
  if (op == "ROPE") return rope(in, is_offset_view);
  if (op == "SOFT_MAX") return soft_max(in);
  if (op == "GLU") return glu(in);
  if (op == "UNARY") return unary(in);
  if (op == "SCALE") return scale(in);
  if (op == "CONCAT") return concat(in);
  if (op == "FLASH_ATTN_EXT") return flash_attention(in);
  if (op == "GET_ROWS") return get_rows(in);
  if (op == "SET_ROWS") return set_rows(in);
  if (op == "MUL_MAT_ID") return mul_mat_id(in);
  if (op == "SUM_ROWS") return sum_rows(in);
  if (op == "CLAMP") return clamp(in);
  if (op == "SSM_CONV") return ssm_conv(in);
  if (op == "GATED_DELTA_NET") return delta_net(in);
  return {{}, false};
}

TensorId other_source(const Node& node, TensorId known) {
  return node.sources[node.sources[0] == known ? 1 : 0];
}

}  // namespace

BackEndRules::BackEndRules(const Graph& graph)
    : graph_(graph), readers_(graph), uses_(graph.tensors.size()), is_offset_view_(graph.tensors.size()) {
  for (const Node& node : graph.nodes) {
    for (const TensorId source : node.sources) ++uses_[source];
    // Any other node's offset is the allocator's doing, which the back end does not see as a view.
    is_offset_view_[node.result] =
        is_view_op(node.op) && (graph.tensors[node.result].offset != 0 || is_offset_view_[node.sources[0]]);
  }
}

std::optional<TensorId> BackEndRules::partner(size_t first, std::string_view op) const {
  const TensorId intermediate = graph_.nodes[first].result;
  if (first + 1 == graph_.nodes.size() || uses_[intermediate] != 1) return std::nullopt;
  const Node& next = graph_.nodes[first + 1];
  if (next.op != op || std::ranges::count(next.sources, intermediate) == 0 ||
      graph_.tensors[next.result].ne != graph_.tensors[intermediate].ne ||
      !choose({graph_, next}, is_offset_view_).takes || refuse_to_skip(readers_, first, first + 1)) {
    return std::nullopt;
  }
  return other_source(next, intermediate);
}

BackEndCall BackEndRules::call_from(size_t first) const {
  const Operands in{graph_, graph_.nodes[first]};
  const Choice choice = choose(in, is_offset_view_);
  if (!choice.takes) return {{}, choice.needs, {first}};
  if (choice.kernel == "rms_norm_f32" && in[0].is_contiguous()) {
    const std::optional<TensorId> weights = partner(first, "MUL");
    if (weights && graph_.tensors[*weights].ne[0] == in[0].ne[0])
      return {"rms_norm_mul_f32", {}, {first, first + 1}};
  }
  if (choice.kernel == "mul_mat_Q8_0" && in.result().is_contiguous()) {
    const std::optional<TensorId> bias = partner(first, "ADD");
    if (bias && graph_.tensors[*bias].ne == in.result().ne && graph_.tensors[*bias].is_contiguous() &&
        graph_.tensors[graph_.nodes[first + 1].result].is_contiguous()) {
      return {choice.kernel, {}, {first, first + 1}};
    }
  }
  return {choice.kernel, {}, {first}};
}

std::vector<std::byte> back_end_arguments(const Graph& graph, const BackEndCall& call,
                                          const AddressOf& address_of) {
  const Node& first = graph.nodes[call.nodes.front()];
  const auto describe = [&](TensorId id) { return call.tensors->describe(id, address_of); };
  const NodeArguments alone = operation_of(first).arguments({first, describe});
  if (call.nodes.size() == 1)
    return std::visit([](const auto& typed) { return argument_bytes(typed); }, alone);

  const Node& last = graph.nodes[call.nodes.back()];
  const kernels::Tensor result = describe(last.result);
  const kernels::Tensor other = describe(other_source(last, first.result));
  if (const auto* product = std::get_if<kernels::MulMatArguments>(&alone)) {
    return argument_bytes(kernels::MulMatArguments{product->weights, product->x, result, other});
  }
  const auto& rms = std::get<kernels::NormArguments>(alone);
  return argument_bytes(kernels::NormMulArguments{rms.x, other, result, rms.eps});
}

}  // namespace etsim::runtime
