// ggml's parameter words by name, written apart from the operations' rows.
#pragma once

#include <bit>

#include "runtime/graph/graph.hpp"

namespace etsim::test {

using runtime::OpParameters;

inline int32_t word_of(float value) { return std::bit_cast<int32_t>(value); }
inline float real_word(const runtime::Node& node, size_t word) {
  return std::bit_cast<float>(node.parameters[word]);
}

enum class RopeMode : uint8_t { normal = 0, neox = 2, sections = 8, interleaved = 40 };
enum class Activation : uint8_t { silu, gelu };

struct NormParameters {
  float eps = 1e-5F;
  operator OpParameters() const { return {word_of(eps)}; }
};

struct RopeParameters {
  int32_t n_dims = 0;
  RopeMode mode = RopeMode::normal;
  float freq_base = 10000;
  float freq_scale = 1;
  float attn_factor = 1;

  operator OpParameters() const {
    return {0,
            n_dims,
            static_cast<int32_t>(mode),
            0,
            0,
            word_of(freq_base),
            word_of(freq_scale),
            0,
            word_of(attn_factor)};
  }
  static RopeParameters of(const runtime::Node& node) {
    return {node.parameters[1], static_cast<RopeMode>(node.parameters[2]), real_word(node, 5),
            real_word(node, 6), real_word(node, 8)};
  }
};

struct ScaleParameters {
  float scale = 1;
  float bias = 0;
  operator OpParameters() const { return {word_of(scale), word_of(bias)}; }
};
using SoftMaxParameters = ScaleParameters;
using FlashAttentionParameters = ScaleParameters;

struct GluParameters {
  bool swapped = false;
  Activation activation = Activation::silu;

  operator OpParameters() const { return {activation == Activation::gelu ? 1 : 2, swapped ? 1 : 0}; }
  static GluParameters of(const runtime::Node& node) {
    return {node.parameters[1] != 0, node.parameters[0] == 1 ? Activation::gelu : Activation::silu};
  }
};

struct UnaryParameters {
  Activation activation = Activation::gelu;

  operator OpParameters() const { return {activation == Activation::gelu ? 8 : 10}; }
  static UnaryParameters of(const runtime::Node& node) {
    return {node.parameters[0] == 8 ? Activation::gelu : Activation::silu};
  }
};

struct ConcatParameters {
  int32_t dimension = 0;
  operator OpParameters() const { return {dimension}; }
};

}  // namespace etsim::test
