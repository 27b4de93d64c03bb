#include "workloads/models/attention.hpp"

#include <cmath>

namespace etsim::workloads::models {

Name by_head(Entries& entries, const Name& name, const Name& source, const Numbers& shape,
             int64_t element_bytes) {
  const int64_t head_bytes = shape[0] * element_bytes;
  return entries.node(name, "PERMUTE", {source}, {shape[0], shape[2], shape[1]},
                      {element_bytes, head_bytes * shape[1], head_bytes});
}

Name attention(Entries& entries, const Dimensions& model, const AttentionOperands& operands) {
  const auto& [q, k, v, mask] = operands;
  const auto with_mask = [&operands](std::vector<Name> sources) {
    if (!operands.mask.empty()) sources.push_back(operands.mask);
    return sources;
  };
  const double scale = 1 / std::sqrt(model.head_size);
  const Numbers rows{model.attention_width(), model.tokens};
  if (model.flash_attention) {
    const Name heads = entries.node("fattn", "FLASH_ATTN_EXT", with_mask({q, k, v}),
                                    {model.head_size, model.heads, model.tokens});
    entries.set("scale", scale);
    return entries.node("kqv_out", "RESHAPE", {heads}, rows);
  }
  const Name scores = entries.node("kq", "MUL_MAT", {k, q});
  const Name weights = entries.node("kq_soft_max", "SOFT_MAX", with_mask({scores}));
  entries.set("scale", scale);
  const Name sums = entries.node("kqv", "MUL_MAT", {v, weights});
  // Swapping the two dimensions is its own inverse.
  const Name heads =
      by_head(entries, "kqv_heads", sums, {model.head_size, model.tokens, model.heads}, kFloatBytes);
  return entries.node("kqv_out", "CONT", {heads}, rows);
}

}  // namespace etsim::workloads::models
