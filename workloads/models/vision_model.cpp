#include "workloads/models/vision_model.hpp"

#include "workloads/models/attention.hpp"

namespace etsim::workloads::models {
namespace {

using runtime::Type;

// Queries, keys and the GELU's input have a deviation near 1.3. Each layer adds about 0.4 to that of the
// residual stream.
class VisionLayer {
 public:
  explicit VisionLayer(const Dimensions& model) : model_(model) {}

  Entries build() && {
    const Name attended = self_attention(normalised("ln1", "embd"));
    const Name projected = affine("attn_out", attended, model_.attention_width(), model_.width, 0.5);
    const Name residual = entries_.node("ffn_inp", "ADD", {projected, "embd"});
    const Name up = affine("ffn_up", normalised("ln2", residual), model_.width, model_.feed_forward, 1.3);
    const Name activated = entries_.node("ffn_gelu", "UNARY", {up});
    entries_.set("function", "gelu");
    const Name down = affine("ffn_down", activated, model_.feed_forward, model_.width, 0.4);
    entries_.node("layer_out", "ADD", {residual, down});
    entries_.set("is_output", true);
    return std::move(entries_);
  }

 private:
  Name biased(const Name& stem, const Name& x, int64_t length) {
    const Name bias = entries_.input(stem + ".bias", Type::f32, {length}, random_fill(0.1));
    return entries_.node(stem + "_b", "ADD", {x, bias});
  }

  Name affine(const Name& stem, const Name& x, int64_t inputs, int64_t outputs, double gain) {
    const Name weights = entries_.matrix(stem + ".weight", model_.weights, inputs, outputs, gain);
    return biased(stem, entries_.node(stem, "MUL_MAT", {weights, x}), outputs);
  }

  Name normalised(const Name& stem, const Name& x) {
    const Name weights = entries_.input(stem + ".weight", Type::f32, {model_.width}, random_fill(0.2, 1));
    const Name norm = entries_.node(stem, "NORM", {x});
    entries_.set("eps", model_.eps);
    return biased(stem, entries_.node(stem + "_w", "MUL", {norm, weights}), model_.width);
  }

  Numbers head_shape() const { return {model_.head_size, model_.heads, model_.tokens}; }

  Name heads(const Name& name, const Name& stem, const Name& x, double gain) {
    return entries_.node(name, "RESHAPE", {affine(stem, x, model_.width, model_.attention_width(), gain)},
                         head_shape());
  }

  Name permuted(const Name& name, const Name& x) {
    return by_head(entries_, name, x, head_shape(), kFloatBytes);
  }

  Name narrowed(const Name& name, const Name& x) {
    entries_.node(name, "CPY", {permuted(name + "_heads", x)});
    entries_.set("type", "F16");
    return name;
  }

  Name transposed(const Name& name, const Name& x) {
    const Name view =
        entries_.node(name + "_heads", "PERMUTE", {x}, {model_.tokens, model_.head_size, model_.heads},
                      {model_.attention_width() * kFloatBytes, kFloatBytes, model_.head_size * kFloatBytes});
    return entries_.node(name, "CONT", {view});
  }

  Name self_attention(const Name& x) {
    const Name q = heads("Qcur", "attn_q", x, 1.3);
    const Name k = heads("Kcur", "attn_k", x, 1.3);
    const Name v = heads("Vcur", "attn_v", x, 1);
    AttentionOperands operands;
    if (model_.flash_attention) {
      operands = {permuted("q", q), narrowed("k", k), narrowed("v", v), {}};
    } else {
      operands.v = transposed("v", v);
      operands.k = permuted("k", k);
      operands.q = permuted("q", q);
    }
    return attention(entries_, model_, operands);
  }

  const Dimensions& model_;
  Entries entries_;
};

}  // namespace

boost::json::array vision_graph(const JsonField& model) {
  const Dimensions dimensions = read_dimensions(model, {});
  Entries entries;
  entries.input("embd", Type::f32, {dimensions.width, dimensions.tokens}, random_fill(1));
  entries.repeat(dimensions.layers, "embd", "layer_out", VisionLayer(dimensions).build().take());
  return entries.take();
}

}  // namespace etsim::workloads::models
