#include "workloads/trace/op_parameters.hpp"

#include <limits>

namespace etsim::workloads {
namespace {

// Remembers which keys were asked for, so that each parameter is named in one place.
class ParameterReader {
 public:
  ParameterReader(const JsonField& node, std::vector<std::string_view>& known) : node_(node), known_(known) {}

  std::optional<JsonField> find(std::string_view key) {
    known_.push_back(key);
    return node_.find(key);
  }

  void read(std::string_view key, float& value, double minimum) {
    if (const auto field = find(key)) value = field->number(minimum, std::numeric_limits<float>::max());
  }

 private:
  const JsonField& node_;
  std::vector<std::string_view>& known_;
};

runtime::RopeParameters read_rope(ParameterReader& reader, const runtime::Tensor& result) {
  runtime::RopeParameters rope{.n_dims = static_cast<int32_t>(result.ne[0])};
  if (const auto field = reader.find("n_dims"))
    rope.n_dims = field->integer(2, std::numeric_limits<int32_t>::max());
  if (const auto field = reader.find("mode"); field && field->keyword({"normal", "neox"}) == "neox") {
    rope.mode = runtime::RopeMode::neox;
  }
  reader.read("freq_base", rope.freq_base, 1);
  reader.read("freq_scale", rope.freq_scale, 0);
  reader.read("attn_factor", rope.attn_factor, 0);
  if (const auto field = reader.find("n_ctx_orig"))
    rope.n_ctx_orig = field->integer(0, std::numeric_limits<int32_t>::max());
  reader.read("beta_fast", rope.beta_fast, 0);
  reader.read("beta_slow", rope.beta_slow, 0);
  return rope;
}

runtime::Activation read_activation(ParameterReader& reader, std::string_view key,
                                    runtime::Activation absent) {
  const std::optional<JsonField> field = reader.find(key);
  if (!field) return absent;
  return field->keyword({"silu", "gelu"}) == "gelu" ? runtime::Activation::gelu : runtime::Activation::silu;
}

runtime::OpParameters read_for(ParameterReader& reader, std::string_view op, const runtime::Tensor& result) {
  if (op == "ROPE") return read_rope(reader, result);
  if (op == "RMS_NORM" || op == "NORM") {
    runtime::NormParameters norm;
    reader.read("eps", norm.eps, 0);
    return norm;
  }
  if (op == "SOFT_MAX") {
    runtime::SoftMaxParameters soft_max;
    reader.read("scale", soft_max.scale, std::numeric_limits<float>::lowest());
    return soft_max;
  }
  if (op == "GLU") {
    const auto swapped = reader.find("swapped");
    return runtime::GluParameters{
        .swapped = swapped && swapped->boolean(),
        .activation = read_activation(reader, "activation", runtime::Activation::silu)};
  }
  if (op == "UNARY")
    return runtime::UnaryParameters{read_activation(reader, "function", runtime::Activation::gelu)};
  if (op == "CONCAT") {
    runtime::ConcatParameters concat;
    if (const auto field = reader.find("dimension"))
      concat.dimension = field->integer(0, kernels::kDimensions - 1);
    return concat;
  }
  if (op == "FLASH_ATTN_EXT") {
    runtime::FlashAttentionParameters attention;
    reader.read("scale", attention.scale, std::numeric_limits<float>::lowest());
    return attention;
  }
  return {};
}

}  // namespace

runtime::Shape implied_shape(const runtime::Graph& graph, const runtime::Node& node) {
  const runtime::Shape& first = graph.tensors[node.sources.front()].ne;
  if (node.op != "MUL_MAT") return first;
  const runtime::Shape& x = graph.tensors[node.sources.back()].ne;
  return {first[1], x[1], x[2], x[3]};
}

runtime::OpParameters read_parameters(const JsonField& node, std::string_view op,
                                      const runtime::Tensor& result,
                                      std::vector<std::string_view> other_keys) {
  ParameterReader reader(node, other_keys);
  const runtime::OpParameters parameters = read_for(reader, op, result);
  node.allow_only(other_keys);
  return parameters;
}

}  // namespace etsim::workloads
