// The dimensions of a language model.
#pragma once

#include <array>
#include <boost/json/array.hpp>

#include "kernels/arguments.hpp"
#include "workloads/models/dimensions.hpp"

namespace etsim::workloads::models {

// Qwen3 normalises each head of the queries and keys, and rotates halves instead of neighbours. Qwen3.5 also
// gates its attention, and has a delta net in its place in most layers.
enum class Family : uint8_t { llama, qwen3, qwen3_moe, qwen35 };

struct Decoder : Dimensions {
  Family family = Family::llama;
  int64_t kv_heads = 0;
  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t position = 0;  // of the first token
  double rope_base = 0;
  boost::json::array rope_factors = {};

  int64_t experts = 0;
  int64_t experts_used = 0;

  int64_t attention_interval = 1;
  std::array<int64_t, kernels::kSections> rope_sections = {};
  int64_t state_size = 0;
  int64_t key_heads = 0;
  int64_t value_heads = 0;
  int64_t taps = 0;

  int64_t kv_width() const { return kv_heads * head_size; }
  int64_t attended() const;
  bool attends_in(int64_t layer) const { return (layer + 1) % attention_interval == 0; }

  // Q4_K_M gives some matrices more bits than the others.
  runtime::Type type_of(int64_t row_length, bool has_more_bits) const;
  bool gives_more_bits_to(int64_t layer) const;
};

Decoder read_decoder(const JsonField& model, Family family);

}  // namespace etsim::workloads::models
