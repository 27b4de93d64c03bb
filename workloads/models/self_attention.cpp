// A language model's attention over its F16 cache.
#include <numeric>

#include "workloads/models/attention.hpp"
#include "workloads/models/layer.hpp"

namespace etsim::workloads::models {
namespace {

class CachedAttention {
 public:
  explicit CachedAttention(Layer& layer) : layer_(layer), model_(layer.model) {}

  Name of(const Name& x) {
    add_cache("cache_k", 1.5);
    add_cache("cache_v", 0.3);
    // Each head of Qwen3.5's queries is followed by its gate.
    const bool is_gated = model_.family == Family::qwen35;
    const Name projected = heads("Qcur", "attn_q.weight", x, model_.heads * (is_gated ? 2 : 1), 2.7);
    const auto half = [&](const Name& name, int64_t which) {
      return layer_.view(name, projected, {model_.head_size, model_.heads, model_.tokens},
                         {1, 2 * model_.head_size, 2 * model_.attention_width()}, which * model_.head_size);
    };
    const Name q = rotated("Qcur", "attn_q", is_gated ? half("Qcur_reshaped", 0) : projected);
    const Name v = heads("Vcur", "attn_v.weight", x, model_.kv_heads, 0.68);
    store(rotated("Kcur", "attn_k", heads("Kcur", "attn_k.weight", x, model_.kv_heads, 3.6)), v);
    Name attended = attention(layer_, model_, operands(q));
    if (is_gated) {
      const Name gate = layer_.node("gate_reshaped", "CONT", {half("gate_view", 1)},
                                    {model_.attention_width(), model_.tokens});
      attended =
          layer_.node("attn_gated", "MUL", {attended, layer_.function("gate_sigmoid", "sigmoid", gate)});
    }
    return layer_.product("attn_out", {"attn_output.weight", model_.attention_width(), model_.width, 0.68},
                          attended);
  }

 private:
  Name heads(const Name& name, const Name& weights, const Name& x, int64_t count, double gain) {
    const Name row =
        layer_.product(name, {weights, model_.width, count * model_.head_size, gain, name == "Vcur"}, x);
    return layer_.node(name + "_heads", "RESHAPE", {row}, {model_.head_size, count, model_.tokens});
  }

  Name rotated(const Name& name, const Name& stem, const Name& x) {
    const bool is_qwen = model_.family != Family::llama;
    std::vector<Name> sources{
        is_qwen ? layer_.normalised(name + "_normed", stem + "_norm.weight", x, model_.head_size, 1.3) : x,
        "inp_pos"};
    if (!model_.rope_factors.empty()) sources.emplace_back("rope_freqs.weight");
    Name result = layer_.node(name + "_rope", "ROPE", sources);
    layer_.set("mode", is_qwen ? "neox" : "normal");
    layer_.set("freq_base", model_.rope_base);
    if (model_.family != Family::qwen35) return result;
    const auto& sections = model_.rope_sections;
    layer_.set("mode", "imrope");
    layer_.set("n_dims", 2 * std::reduce(sections.begin(), sections.end()));
    size_t section = 0;
    for (const char* key : {"section_time", "section_height", "section_width", "section_extra"})
      layer_.set(key, sections.at(section++));
    return result;
  }

  void add_cache(const Name& name, double deviation) {
    layer_.input(name, runtime::Type::f16, {model_.kv_width(), model_.context}, random_fill(deviation));
    layer_.set("is_output", true);
  }

  void store(const Name& k, const Name& v) {
    const Numbers rows{model_.kv_width(), model_.tokens};
    layer_.node("k_store", "SET_ROWS", {layer_.node("Kcur_row", "VIEW", {k}, rows), "k_idxs", "cache_k"});
    if (model_.flash_attention) {
      layer_.node("v_store", "SET_ROWS", {layer_.node("Vcur_row", "VIEW", {v}, rows), "v_idxs", "cache_v"});
      return;
    }
    const Name row = layer_.node("Vcur_row", "RESHAPE", {v}, rows);
    const Name elements =
        layer_.node("Vcur_elements", "RESHAPE", {row}, {1, model_.kv_width() * model_.tokens});
    const Name cache =
        layer_.node("cache_v_elements", "RESHAPE", {"cache_v"}, {1, model_.kv_width() * model_.context});
    layer_.node("v_store", "SET_ROWS", {elements, "v_idxs", cache});
  }

  Name queries(const Name& rotated) {
    const Name view = layer_.node("q_view", "VIEW", {rotated});
    return by_head(layer_, "q", view, {model_.head_size, model_.heads, model_.tokens}, kFloatBytes);
  }

  Name cached(const Name& name) {
    const Numbers shape{model_.head_size, model_.kv_heads, model_.attended()};
    return by_head(layer_, name, layer_.node(name + "_view", "VIEW", {"cache_" + name}, shape), shape,
                   kHalfBytes);
  }

  Name transposed_values() {
    const int64_t row_bytes = model_.context * kHalfBytes;
    const int64_t head_bytes = model_.head_size * row_bytes;
    const Name view =
        layer_.node("v_view", "VIEW", {"cache_v"}, {model_.attended(), model_.kv_heads, model_.head_size},
                    {kHalfBytes, head_bytes, row_bytes});
    return layer_.node("v", "PERMUTE", {view}, {model_.attended(), model_.head_size, model_.kv_heads},
                       {kHalfBytes, row_bytes, head_bytes});
  }

  AttentionOperands operands(const Name& q) {
    if (!model_.flash_attention) {
      const Name v = transposed_values();
      const Name k = cached("k");
      return {queries(q), k, v, "kq_mask"};
    }
    AttentionOperands operands{queries(q), cached("k"), cached("v"), "kq_mask_f16"};
    if (layer_.number < model_.attention_interval) {
      layer_.node(operands.mask, "CPY", {"kq_mask"});
      layer_.set("type", "F16");
    }
    return operands;
  }

  Layer& layer_;
  const Decoder& model_;
};

}  // namespace

Name self_attention(Layer& layer, const Name& x) { return CachedAttention(layer).of(x); }

}  // namespace etsim::workloads::models
