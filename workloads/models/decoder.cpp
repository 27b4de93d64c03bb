#include "workloads/models/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace etsim::workloads::models {
namespace {

constexpr int64_t kMaxListedIndices = 1 << 20;  // that a fill of values may hold
constexpr int64_t kPositionPadding = 256;       // llama.cpp attends a multiple of this many positions

void read_delta_net(const JsonField& model, Decoder& read) {
  constexpr int64_t kMostHeadsOrTaps = 1024;
  read.attention_interval = dimension_or(model, "attention_interval", 4);
  size_t section = 0;
  for (const JsonField& pairs : model.at("rope_sections").elements(kernels::kSections, kernels::kSections))
    read.rope_sections.at(section++) = pairs.integer(0, kernels::kMaxSection);
  read.state_size = model.at("state_size").integer(1, kernels::kMaxDeltaHead);
  read.key_heads = model.at("key_heads").integer(1, kMostHeadsOrTaps);
  read.value_heads = model.at("value_heads").integer(1, kMostHeadsOrTaps);
  const std::optional<JsonField> taps = model.find("taps");
  read.taps = taps ? taps->integer(2, kMostHeadsOrTaps) : 4;
}

}  // namespace

int64_t Decoder::attended() const {
  return std::min(context, (position + tokens + kPositionPadding - 1) / kPositionPadding * kPositionPadding);
}

runtime::Type Decoder::type_of(int64_t row_length, bool has_more_bits) const {
  using runtime::Type;
  if (!is_q4_k_m) return weights;
  if (row_length % kernels::kLargestBlock != 0) return has_more_bits ? Type::q8_0 : Type::q5_0;
  return has_more_bits ? Type::q6_k : Type::q4_k;
}

// The first and the last eighth, and every third between them.
bool Decoder::gives_more_bits_to(int64_t layer) const {
  return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

Decoder read_decoder(const JsonField& model, Family family) {
  std::vector<std::string_view> keys{"kv_heads", "vocabulary", "context",
                                     "position", "rope_base",  "rope_factors"};
  if (family == Family::qwen3_moe) keys.insert(keys.end(), {"experts", "experts_used"});
  if (family == Family::qwen35)
    keys.insert(keys.end(),
                {"attention_interval", "rope_sections", "state_size", "key_heads", "value_heads", "taps"});
  Decoder read{read_dimensions(model, keys, true), family};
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
  if (family == Family::qwen3_moe) {
    read.experts = model.at("experts").integer(1, kernels::kMaxSorted);
    read.experts_used = model.at("experts_used").integer(1, read.experts);
  }
  if (family == Family::qwen35) read_delta_net(model, read);
  return read;
}

}  // namespace etsim::workloads::models
