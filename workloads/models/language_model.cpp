#include "workloads/models/language_model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "workloads/models/attention.hpp"

namespace etsim::workloads::models {
namespace {

using runtime::Type;

constexpr int64_t kPositionPadding = 256;       // llama.cpp attends a multiple of this many positions
constexpr int64_t kMaxListedIndices = 1 << 20;  // that a fill of values may hold

struct Decoder : Dimensions {
  Family family = Family::llama;
  int64_t kv_heads = 0;
  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t position = 0;  // of the first token
  double rope_base = 0;
  boost::json::array rope_factors = {};

  int64_t kv_width() const { return kv_heads * head_size; }

  int64_t attended() const {
    return std::min(context,
                    (position + tokens + kPositionPadding - 1) / kPositionPadding * kPositionPadding);
  }
};

Decoder read_decoder(const JsonField& model, Family family) {
  Decoder read{
      read_dimensions(model, {"kv_heads", "vocabulary", "context", "position", "rope_base", "rope_factors"}),
      family};
  if (read.head_size % 2 != 0)
    model.refuse(fmt::format("RoPE needs an even head size, not {}", read.head_size));
  read.kv_heads = dimension_or(model, "kv_heads", read.heads);
  if (read.heads % read.kv_heads != 0) {
    model.at("kv_heads").refuse(fmt::format("{} does not divide the {} heads", read.kv_heads, read.heads));
  }
  read.vocabulary = model.at("vocabulary").integer(1, kMaxDimension);
  read.context = dimension_or(model, "context", kPositionPadding);
  if (read.tokens > read.context) {
    model.at("tokens").refuse(fmt::format("{} tokens do not fit a context of {}", read.tokens, read.context));
  }
  const std::optional<JsonField> position = model.find("position");
  read.position = position ? position->integer(0, read.context - read.tokens) : read.context - read.tokens;
  if (!read.flash_attention && read.tokens > 1 && read.tokens * read.kv_width() > kMaxListedIndices) {
    model.at("tokens").refuse(fmt::format(
        "without flash attention, tokens x kv_heads x head_size may be at most {}", kMaxListedIndices));
  }

  const std::optional<JsonField> base = model.find("rope_base");
  read.rope_base = base ? base->number(1, 1e12) : 10000;
  if (const auto factors = model.find("rope_factors")) {
    for (const JsonField& factor : factors->elements(read.head_size / 2, read.head_size / 2)) {
      read.rope_factors.emplace_back(factor.number(1e-6, 1e6));
    }
  }
  return read;
}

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
  entries.input("inp_pos", Type::i32, {model.tokens}, sequence_fill(model.position));
  entries.input("k_idxs", Type::i64, {model.tokens}, sequence_fill(model.position));
  add_value_indices(entries, model);
  entries.input("kq_mask", Type::f32, {model.attended(), model.tokens},
                {{"kind", "causal_mask"}, {"first_position", model.position}});
  entries.input("out_ids", Type::i32, {1}, sequence_fill(model.tokens - 1));
  if (model.rope_factors.empty()) return;
  entries.input("rope_freqs.weight", Type::f32, {model.head_size / 2},
                {{"kind", "values"}, {"values", model.rope_factors}});
}

// The gains and the norms' weights give queries and keys a deviation near 1.3, and let each layer add
// about 0.2 to that of the residual stream.
class Layer {
 public:
  explicit Layer(const Decoder& model) : model_(model) {}

  Entries build() && {
    const Name attended =
        self_attention(normalised("attn_norm", "attn_norm.weight", "embd", model_.width, 0.4));
    const Name projected =
        product("attn_out", "attn_output.weight", attended, model_.attention_width(), model_.width, 0.68);
    // Only the last token's logits are asked for.
    for (const Name& rows : {projected, Name("embd")}) {
      entries_.node(rows, "GET_ROWS", {rows, "out_ids"}, {model_.width});
      entries_.set("only", "last");
    }
    const Name residual = entries_.node("ffn_inp", "ADD", {projected, "embd"});
    const Name x = normalised("ffn_norm", "ffn_norm.weight", residual, model_.width, 0.4);
    const Name gate = product("ffn_gate", "ffn_gate.weight", x, model_.width, model_.feed_forward, 1.13);
    const Name up = product("ffn_up", "ffn_up.weight", x, model_.width, model_.feed_forward, 0.9);
    const Name gated = entries_.node("ffn_swiglu", "GLU", {gate, up});
    const Name down = product("ffn_out", "ffn_down.weight", gated, model_.feed_forward, model_.width, 1.8);
    entries_.node("l_out", "ADD", {down, residual});
    return std::move(entries_);
  }

 private:
  Name product(const Name& name, const Name& weights, const Name& x, int64_t inputs, int64_t outputs,
               double gain) {
    entries_.matrix(weights, model_.weights, inputs, outputs, gain);
    return entries_.node(name, "MUL_MAT", {weights, x});
  }

  Name normalised(const Name& name, const Name& weights, const Name& x, int64_t length, double mean_weight) {
    entries_.input(weights, Type::f32, {length}, random_fill(mean_weight / 4, mean_weight));
    const Name norm = entries_.node("norm", "RMS_NORM", {x});
    entries_.set("eps", model_.eps);
    return entries_.node(name, "MUL", {norm, weights});
  }

  Name heads(const Name& name, const Name& weights, const Name& x, int64_t count, double gain) {
    const Name row = product(name, weights, x, model_.width, count * model_.head_size, gain);
    return entries_.node(name + "_heads", "RESHAPE", {row}, {model_.head_size, count, model_.tokens});
  }

  Name rotated_heads(const Name& name, const Name& stem, const Name& x, int64_t count, double gain) {
    const bool is_qwen3 = model_.family == Family::qwen3;
    std::vector<Name> sources{heads(name, stem + ".weight", x, count, gain), "inp_pos"};
    if (is_qwen3)
      sources[0] = normalised(name + "_normed", stem + "_norm.weight", sources[0], model_.head_size, 1.3);
    if (!model_.rope_factors.empty()) sources.emplace_back("rope_freqs.weight");
    Name rotated = entries_.node(name + "_rope", "ROPE", sources);
    entries_.set("mode", is_qwen3 ? "neox" : "normal");
    entries_.set("freq_base", model_.rope_base);
    return rotated;
  }

  void add_cache(const Name& name, double deviation) {
    entries_.input(name, Type::f16, {model_.kv_width(), model_.context}, random_fill(deviation));
    entries_.set("is_output", true);
  }

  void store(const Name& k, const Name& v) {
    const Numbers rows{model_.kv_width(), model_.tokens};
    entries_.node("k_store", "SET_ROWS", {entries_.node("Kcur_row", "VIEW", {k}, rows), "k_idxs", "cache_k"});
    if (model_.flash_attention) {
      entries_.node("v_store", "SET_ROWS",
                    {entries_.node("Vcur_row", "VIEW", {v}, rows), "v_idxs", "cache_v"});
      return;
    }
    const Name row = entries_.node("Vcur_row", "RESHAPE", {v}, rows);
    const Name elements =
        entries_.node("Vcur_elements", "RESHAPE", {row}, {1, model_.kv_width() * model_.tokens});
    const Name cache =
        entries_.node("cache_v_elements", "RESHAPE", {"cache_v"}, {1, model_.kv_width() * model_.context});
    entries_.node("v_store", "SET_ROWS", {elements, "v_idxs", cache});
  }

  Name queries(const Name& rotated) {
    const Name view = entries_.node("q_view", "VIEW", {rotated});
    return by_head(entries_, "q", view, {model_.head_size, model_.heads, model_.tokens}, kFloatBytes);
  }

  Name cached(const Name& name) {
    const Numbers shape{model_.head_size, model_.kv_heads, model_.attended()};
    return by_head(entries_, name, entries_.node(name + "_view", "VIEW", {"cache_" + name}, shape), shape,
                   kHalfBytes);
  }

  Name transposed_values() {
    const int64_t row_bytes = model_.context * kHalfBytes;
    const int64_t head_bytes = model_.head_size * row_bytes;
    const Name view =
        entries_.node("v_view", "VIEW", {"cache_v"}, {model_.attended(), model_.kv_heads, model_.head_size},
                      {kHalfBytes, head_bytes, row_bytes});
    return entries_.node("v", "PERMUTE", {view}, {model_.attended(), model_.head_size, model_.kv_heads},
                         {kHalfBytes, row_bytes, head_bytes});
  }

  Name self_attention(const Name& x) {
    add_cache("cache_k", 1.5);
    add_cache("cache_v", 0.3);
    const Name q = rotated_heads("Qcur", "attn_q", x, model_.heads, 2.7);
    const Name v = heads("Vcur", "attn_v.weight", x, model_.kv_heads, 0.68);
    store(rotated_heads("Kcur", "attn_k", x, model_.kv_heads, 3.6), v);

    AttentionOperands operands;
    if (model_.flash_attention) {
      operands = {queries(q), cached("k"), cached("v"), entries_.node("kq_mask_f16", "CPY", {"kq_mask"})};
      entries_.set("type", "F16");
      entries_.set("only", "first");
    } else {
      operands.v = transposed_values();
      operands.k = cached("k");
      operands.q = queries(q);
      operands.mask = "kq_mask";
    }
    return attention(entries_, model_, operands);
  }

  const Decoder& model_;
  Entries entries_;
};

void add_head(Entries& entries, const Decoder& model) {
  const Name weights = entries.input("output_norm.weight", Type::f32, {model.width}, random_fill(0.3, 2.3));
  const Name head = entries.matrix("output.weight", model.weights, model.width, model.vocabulary, 0.9);
  const Name norm = entries.node("norm", "RMS_NORM", {"l_out"});
  entries.set("eps", model.eps);
  entries.set("view_of", "l_out");
  const Name x = entries.node("result_norm", "MUL", {norm, weights});
  entries.set("view_of", norm.c_str());
  entries.node("result_output", "MUL_MAT", {head, x});
  entries.set("is_output", true);
}

}  // namespace

boost::json::array language_graph(const JsonField& model, Family family) {
  const Decoder decoder = read_decoder(model, family);
  Entries entries;
  add_inputs(entries, decoder);
  entries.repeat(decoder.layers, "embd", "l_out", Layer(decoder).build());
  add_head(entries, decoder);
  return entries.take();
}

}  // namespace etsim::workloads::models
