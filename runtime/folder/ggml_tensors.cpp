#include "runtime/folder/ggml_tensors.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {
namespace {

using Words = std::vector<int32_t>;

int32_t word(float value) { return std::bit_cast<int32_t>(value); }

// In the order of ggml.c's constructors.
struct ParameterWords {
  Words operator()(std::monostate /*none*/) const { return {}; }
  Words operator()(const NormParameters& norm) const { return {word(norm.eps)}; }
  Words operator()(const SoftMaxParameters& soft_max) const { return {word(soft_max.scale)}; }
  Words operator()(const FlashAttentionParameters& attention) const { return {word(attention.scale)}; }
  Words operator()(const ConcatParameters& concat) const { return {concat.dimension}; }
  Words operator()(const GluParameters& glu) const {
    return {glu.activation == Activation::gelu ? kernels::kGeGlu : kernels::kSwiGlu, glu.swapped ? 1 : 0};
  }
  Words operator()(const UnaryParameters& unary) const {
    return {unary.activation == Activation::gelu ? kernels::kUnaryGelu : kernels::kUnarySilu};
  }
  Words operator()(const RopeParameters& rope) const {
    return {0,
            rope.n_dims,
            static_cast<int32_t>(rope.mode),
            0,
            rope.n_ctx_orig,
            word(rope.freq_base),
            word(rope.freq_scale),
            0,
            word(rope.attn_factor),
            word(rope.beta_fast),
            word(rope.beta_slow)};
  }
};

const std::map<std::string_view, int32_t> kViewNumbers{
    {"RESHAPE", 36}, {"VIEW", 37}, {"PERMUTE", 38}, {"TRANSPOSE", 39}};

}  // namespace

GgmlTensors::GgmlTensors(const Graph& graph) : graph_(graph), producers_(graph.tensors.size()) {
  for (const Node& node : graph.nodes) {
    if (is_known_op(node.op)) producers_[node.result] = &node;
  }
}

kernels::Tensor GgmlTensors::describe(TensorId id, const AddressOf& address_of) const {
  kernels::Tensor tensor = runtime::describe(graph_, id, address_of);
  if (const Node* node = producers_[id]) {
    tensor.op = is_view_op(node->op) ? kViewNumbers.at(node->op) : operation_of(*node).ggml_number;
    std::ranges::copy(std::visit(ParameterWords(), node->parameters), tensor.op_params);
  }
  return tensor;
}

}  // namespace etsim::runtime
