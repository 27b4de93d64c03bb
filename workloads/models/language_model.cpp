#include "workloads/models/language_model.hpp"

#include <algorithm>

#include "workloads/models/layer.hpp"

namespace etsim::workloads::models {
namespace {

using runtime::Type;

// Without flash attention the cache of values is transposed, and each element has an index of its own.
void add_value_indices(Entries& entries, const Decoder& model) {
  if (model.flash_attention) {
    entries.input("v_idxs", Type::i64, {model.tokens}, sequence_fill(model.position));
  } else if (model.tokens == 1) {
    entries.input("v_idxs", Type::i64, {model.kv_width()}, sequence_fill(model.position, model.context));
  } else {
    boost::json::array indices;
    for (int64_t token = 0; token < model.tokens; ++token) {
      for (int64_t i = 0; i < model.kv_width(); ++i)
        indices.emplace_back(i * model.context + model.position + token);
    }
    entries.input("v_idxs", Type::i64, {model.tokens * model.kv_width()},
                  {{"kind", "values"}, {"values", std::move(indices)}});
  }
}

void add_inputs(Entries& entries, const Decoder& model) {
  entries.input("embd", Type::f32, {model.width, model.tokens}, random_fill(0.02));
  if (model.family == Family::qwen35) {
    // Text has the same position in each section.
    boost::json::array positions;
    for (int64_t token = 0; token < model.tokens; ++token) positions.emplace_back(model.position + token);
    entries.input("inp_pos", Type::i32, {kernels::kSections * model.tokens},
                  {{"kind", "values"}, {"values", std::move(positions)}});
    entries.input("s_copy", Type::i32, {1}, sequence_fill(0));
  } else {
    entries.input("inp_pos", Type::i32, {model.tokens}, sequence_fill(model.position));
  }
  entries.input("k_idxs", Type::i64, {model.tokens}, sequence_fill(model.position));
  add_value_indices(entries, model);
  entries.input("kq_mask", Type::f32, {model.attended(), model.tokens},
                {{"kind", "causal_mask"}, {"first_position", model.position}});
  entries.input("out_ids", Type::i32, {1}, sequence_fill(model.tokens - 1));
  if (model.rope_factors.empty()) return;
  entries.input("rope_freqs.weight", Type::f32, {model.head_size / 2},
                {{"kind", "values"}, {"values", model.rope_factors}});
}

void add_blocks(Layer& layer, bool is_last) {
  const Decoder& model = layer.model;
  const Name x = layer.normalised("attn_norm", "attn_norm.weight", "embd", model.width, 0.4);
  const Name mixed = model.attends_in(layer.number) ? self_attention(layer, x) : delta_net(layer, x);
  // Only the last token's logits are asked for.
  for (const Name& rows : {mixed, Name("embd")}) {
    if (is_last) layer.node(rows, "GET_ROWS", {rows, "out_ids"}, {model.width});
  }
  const Name residual = layer.node("ffn_inp", "ADD", {mixed, "embd"});
  const Name normed = layer.normalised("ffn_norm", "ffn_norm.weight", residual, model.width, 0.4);
  layer.node("l_out", "ADD", {feed_forward(layer, normed, is_last ? 1 : model.tokens), residual});
}

void add_head(Entries& entries, const Decoder& model) {
  const Name weights = entries.input("output_norm.weight", Type::f32, {model.width}, random_fill(0.3, 2.3));
  const Name head =
      entries.matrix("output.weight", model.type_of(model.width, true), model.width, model.vocabulary, 0.9);
  const Name norm = entries.node("norm", "RMS_NORM", {"l_out"});
  entries.set("eps", model.eps);
  entries.set("view_of", "l_out");
  const Name x = entries.node("result_norm", "MUL", {norm, weights});
  entries.set("view_of", norm.c_str());
  entries.node("result_output", "MUL_MAT", {head, x});
  entries.set("is_output", true);
}

}  // namespace

boost::json::array language_graph(const JsonField& model, Family family, std::optional<uint32_t> max_layers) {
  const Decoder decoder = read_decoder(model, family);
  const int64_t layers = std::min<int64_t>(decoder.layers, max_layers.value_or(decoder.layers));
  Entries entries;
  add_inputs(entries, decoder);
  // The reader refuses a graph that is past the limit.
  size_t tensors = 0;
  for (int64_t number = 0; number < layers && tensors <= runtime::kMaxTensors; ++number) {
    Layer layer(decoder, number);
    add_blocks(layer, number + 1 == layers);
    tensors += layer.size();
    entries.repeat(1, "embd", "l_out", layer.take());
  }
  add_head(entries, decoder);
  return entries.take();
}

}  // namespace etsim::workloads::models
