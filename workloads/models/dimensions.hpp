// The keys that every architecture has.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/graph/graph.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::workloads::models {

inline constexpr int64_t kMaxDimension = 1 << 20;  // so that no product of three overflows

struct Dimensions {
  int64_t layers = 0;
  int64_t width = 0;
  int64_t heads = 0;
  int64_t head_size = 0;
  int64_t feed_forward = 0;
  int64_t tokens = 0;
  runtime::Type weights = runtime::Type::q8_0;
  bool is_q4_k_m = false;  // a mix of formats, in place of `weights`
  double eps = 0;
  bool flash_attention = false;

  int64_t attention_width() const { return heads * head_size; }
};

// Refuses the keys that are neither these nor among `other_keys`.
Dimensions read_dimensions(const JsonField& model, std::vector<std::string_view> other_keys,
                           bool may_mix_formats = false);

int64_t read_tokens(const JsonField& model);
int64_t dimension_or(const JsonField& model, std::string_view key, int64_t absent);

}  // namespace etsim::workloads::models
