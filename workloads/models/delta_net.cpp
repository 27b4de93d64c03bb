// Qwen3.5's linear attention: a short convolution, and then a gated delta net. Both keep a state in a cache.
#include "workloads/models/layer.hpp"

namespace etsim::workloads::models {
namespace {

using runtime::Type;

Name recalled(Layer& layer, const Name& name, const Name& cache, int64_t elements, double deviation) {
  layer.input(cache, Type::f32, {elements}, random_fill(deviation));
  layer.set("is_output", true);
  return layer.node(name, "GET_ROWS", {cache, "s_copy"});
}

Name convolved(Layer& layer, const Name& x, int64_t channels) {
  const Decoder& model = layer.model;
  const int64_t kept = model.taps - 1;
  const Name row = recalled(layer, "conv_states", "cache_r", kept * channels, 1);
  const Name earlier = layer.node("conv_states_reshaped", "RESHAPE", {row}, {kept, channels});
  const Name mixed = layer.product("qkv_mixed", {"attn_qkv.weight", model.width, channels, 2.5, true}, x);
  const Name turned = layer.node("qkv_mixed_transposed", "TRANSPOSE", {mixed}, {model.tokens, channels},
                                 {channels * kFloatBytes, kFloatBytes});
  const Name all = layer.node("conv_input", "CONCAT", {earlier, turned}, {kept + model.tokens, channels});
  const Name last =
      layer.view("last_conv_states", all, {kept, channels}, {1, kept + model.tokens}, model.tokens);
  layer.node("conv_store", "CPY", {last, "cache_r"});
  const Name taps = layer.matrix("ssm_conv1d.weight", Type::f32, model.taps, channels, 1);
  return layer.function("conv_output_silu", "silu", layer.node("conv_output_raw", "SSM_CONV", {all, taps}));
}

Name decay_gate(Layer& layer, const Name& x) {
  const Decoder& model = layer.model;
  const Name alpha = layer.product("alpha", {"ssm_alpha.weight", model.width, model.value_heads, 2.5}, x);
  const Name bias = layer.input("ssm_dt.bias", Type::f32, {model.value_heads}, random_fill(0.5));
  const Name rates = layer.input("ssm_a", Type::f32, {model.value_heads}, random_fill(0.05, -0.2));
  const Name step =
      layer.function("a_softplus", "softplus", layer.node("alpha_biased", "ADD", {alpha, bias}));
  return layer.node("gate", "MUL", {step, rates});
}

}  // namespace

Name delta_net(Layer& layer, const Name& x) {
  const Decoder& model = layer.model;
  const int64_t size = model.state_size;
  const int64_t key_width = size * model.key_heads;
  const int64_t value_width = size * model.value_heads;
  const int64_t channels = 2 * key_width + value_width;
  const Numbers by_head{size, model.value_heads, model.tokens};
  const Name mixed = convolved(layer, x, channels);
  const auto heads = [&](const Name& name, int64_t count, int64_t first) {
    return layer.view(name, mixed, {size, count, model.tokens}, {1, size, channels}, first);
  };
  const auto unit_heads = [&](const Name& name, int64_t first) {
    Name unit = layer.node(name + "_predelta", "L2_NORM", {heads(name, model.key_heads, first)});
    layer.set("eps", model.eps);
    return unit;
  };
  const auto of_heads = [&](const Name& row) {
    return layer.node(row + "_heads", "RESHAPE", {row}, {1, model.value_heads, model.tokens});
  };
  const Name all = layer.node(
      "delta_net", "GATED_DELTA_NET",
      {unit_heads("q_conv", 0), unit_heads("k_conv", key_width),
       heads("v_conv", model.value_heads, 2 * key_width), of_heads(decay_gate(layer, x)),
       layer.function(
           "beta_sigmoid", "sigmoid",
           of_heads(layer.product("beta", {"ssm_beta.weight", model.width, model.value_heads, 2.5}, x))),
       recalled(layer, "state_predelta", "cache_s", size * value_width, 0.1)});
  const Name state =
      layer.view("new_state", all, {size, size, model.value_heads}, {}, value_width * model.tokens);
  layer.node("state_store", "CPY", {state, "cache_s"});
  const Name normed = layer.normalised("attn_normed", "ssm_norm.weight",
                                       layer.view("attn_output", all, by_head, {}), size, 1);
  const Name z = layer.product("z", {"attn_gate.weight", model.width, value_width, 2.5}, x);
  const Name gate = layer.function("z_silu", "silu", layer.node("z_heads", "RESHAPE", {z}, by_head));
  const Name rows = layer.node("final_output", "RESHAPE", {layer.node("attn_gated", "MUL", {normed, gate})},
                               {value_width, model.tokens});
  return layer.product("attn_out", {"ssm_out.weight", value_width, model.width, 0.3}, rows);
}

}  // namespace etsim::workloads::models
