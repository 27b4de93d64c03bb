// A gated feed-forward block, alone or as a mixture of experts.
#include "workloads/models/layer.hpp"

namespace etsim::workloads::models {
namespace {

Name gated_products(Layer& layer, const Name& x, const Name& ids = {}) {
  const Decoder& model = layer.model;
  const Name stem = ids.empty() ? "ffn_" : "ffn_moe_";
  const Name ending = ids.empty() ? ".weight" : "_exps.weight";
  const Name gate =
      layer.product(stem + "gate", {"ffn_gate" + ending, model.width, model.feed_forward, 1.13}, x, ids);
  const Name up =
      layer.product(stem + "up", {"ffn_up" + ending, model.width, model.feed_forward, 0.9}, x, ids);
  const Name gated = layer.node(stem + "swiglu", "GLU", {gate, up});
  return layer.product(ids.empty() ? "ffn_out" : "ffn_moe_down",
                       {"ffn_down" + ending, model.feed_forward, model.width, 1.8, true}, gated, ids);
}

struct Route {
  Name ids;
  Name shares;
};

Route route(Layer& layer, const Name& x, int64_t tokens) {
  constexpr double kSmallestNormalHalf = 0x1p-14;
  const Decoder& model = layer.model;
  const Numbers chosen{model.experts_used, tokens};
  const Numbers as_rows{1, model.experts_used, tokens};
  const Name router =
      layer.matrix("ffn_gate_inp.weight", runtime::Type::f32, model.width, model.experts, 2.5);
  const Name chances =
      layer.node("ffn_moe_probs", "SOFT_MAX", {layer.node("ffn_moe_logits", "MUL_MAT", {router, x})});
  const Name table = layer.node("ffn_moe_probs_rows", "RESHAPE", {chances}, {1, model.experts, tokens});
  const Name order = layer.node("ffn_moe_argsort", "ARGSORT", {chances});
  layer.set("order", "descending");
  const Name ids = layer.view("ffn_moe_topk", order, chosen, {1, model.experts});
  const Name rows = layer.node("ffn_moe_weights", "GET_ROWS", {table, ids}, as_rows);
  const Name weights = layer.node("ffn_moe_weights_row", "RESHAPE", {rows}, chosen);
  const Name sum = layer.node("ffn_moe_weights_sum", "SUM_ROWS", {weights});
  const Name clamped = layer.node("ffn_moe_weights_sum_clamped", "CLAMP", {sum});
  layer.set("view_of", sum.c_str());
  layer.set("min", kSmallestNormalHalf);
  const Name shares = layer.node("ffn_moe_weights_norm", "DIV", {weights, clamped});
  return {ids, layer.node("ffn_moe_shares", "RESHAPE", {shares}, as_rows)};
}

}  // namespace

Name feed_forward(Layer& layer, const Name& x, int64_t tokens) {
  const Decoder& model = layer.model;
  if (model.experts == 0) return gated_products(layer, x);
  const auto [ids, shares] = route(layer, x, tokens);
  const Name columns = layer.node("ffn_moe_columns", "RESHAPE", {x}, {model.width, 1, tokens});
  const Name weighted = layer.node("ffn_moe_weighted", "MUL", {gated_products(layer, columns, ids), shares});
  const auto of_choice = [&](int64_t choice) {
    return layer.view("ffn_moe_choice" + std::to_string(choice), weighted, {model.width, tokens},
                      {1, model.width * model.experts_used}, choice * model.width);
  };
  Name sum = of_choice(0);
  for (int64_t choice = 1; choice < model.experts_used; ++choice) {
    const Name name =
        choice + 1 == model.experts_used ? "ffn_moe_out" : "ffn_moe_sum" + std::to_string(choice);
    sum = layer.node(name, "ADD", {sum, of_choice(choice)});
  }
  return sum;
}

}  // namespace etsim::workloads::models
