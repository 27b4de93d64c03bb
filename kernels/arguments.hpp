// Each operation's argument block, shared by host and device code. Where llama.cpp's ET back end has the
// operation the layout is the same, so that either's kernel can stand in for the other's.
#pragma once

#include "kernels/tensor.hpp"

// Hidden padding would take the host's stack to the card, and into the cache's keys.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

namespace etsim::kernels {

// The values of `result.op` that choose an element map's operation.
inline constexpr int32_t kOpAdd = 2;
inline constexpr int32_t kOpSub = 6;
inline constexpr int32_t kOpMul = 7;

inline constexpr int32_t kRopeNormal = 0;
inline constexpr int32_t kRopeNeox = 2;
inline constexpr int32_t kGeGlu = 1;
inline constexpr int32_t kSwiGlu = 2;
inline constexpr int32_t kUnaryGelu = 8;
inline constexpr int32_t kUnarySilu = 10;

inline constexpr int64_t kMaxAttentionValues = 1024;  // elements in a row of flash attention's v

struct ElementMapArguments {
  Tensor a;
  Tensor b;  // repeated to a's shape
  Tensor result;
};

struct NormArguments {
  Tensor x;
  Tensor result;
  float eps;
  int32_t padding = 0;
};

struct LayerNormArguments {
  Tensor x;
  Tensor result;
  float eps;
  int32_t padding = 0;
};

struct NormMulArguments {
  Tensor x;
  Tensor weights;  // rows as long as x's, repeated along the other dimensions
  Tensor result;
  float eps;
  int32_t padding = 0;
};

struct AddNormMulArguments {
  Tensor a;
  Tensor b;
  NormMulArguments norm;  // its x receives a + b, and has rows of whole cache lines
};

struct MulMatArguments {
  Tensor weights;
  Tensor x;
  Tensor result;
  Tensor bias;  // only the Q8_0 kernel's block has this field, and it must be absent
};

struct RopeArguments {
  Tensor x;
  Tensor positions;
  Tensor frequency_factors;  // optional
  Tensor result;
  int32_t unused_n_past;
  int32_t n_dims;
  int32_t mode;
  int32_t unused_n_ctx;
  int32_t n_ctx_orig;  // this and the betas are for YaRN, so our kernels ignore them
  float freq_base;
  float freq_scale;
  float ext_factor;  // must be 0: there is no YaRN
  float attn_factor;
  float beta_fast;
  float beta_slow;
  int32_t unused_sections[4];
  int32_t padding = 0;
};

struct RopeSetRowsArguments {
  RopeArguments rope;  // its result is not written
  Tensor indices;
  Tensor table;  // F16; a token's heads lie side by side in the row that its index names
};

struct NormRopeArguments {
  NormMulArguments norm;  // its result is not written
  RopeArguments rope;     // so its x is not read
};

struct NormRopeSetRowsArguments {
  NormMulArguments norm;  // its result is not written
  RopeSetRowsArguments store;
};

struct SoftMaxArguments {
  Tensor x;
  Tensor mask;   // optional
  Tensor sinks;  // must be absent
  Tensor result;
  float scale;
  float max_bias;  // must be 0: there is no ALiBi
};

struct GluArguments {
  Tensor gate;
  Tensor value;  // if absent, each of gate's rows holds both halves
  Tensor result;
  int32_t variant;  // kSwiGlu or kGeGlu
  int32_t swapped;
  float unused_alpha;
  float unused_limit;
};

struct UnaryArguments {
  Tensor x;
  Tensor result;
  int32_t function;  // kUnaryGelu or kUnarySilu
  int32_t padding = 0;
};

struct ScaleArguments {
  Tensor x;
  Tensor result;
  float scale;
  float bias;
};

struct ConcatArguments {
  Tensor a;
  Tensor b;
  Tensor result;
  int32_t dimension;
  int32_t padding = 0;
};

// All rows are dense. Each of k's heads serves as many neighbouring heads of q.
struct FlashAttentionArguments {
  Tensor q;       // [key size, tokens, heads, sequences]
  Tensor k;       // [key size, positions, key heads, sequences]
  Tensor v;       // [value size, positions, key heads, sequences]
  Tensor mask;    // optional: [positions, at least the tokens], repeated over heads and sequences
  Tensor result;  // [value size, heads, tokens, sequences]
  float scale;
  int32_t has_mask;
};

struct GetRowsArguments {
  Tensor table;
  Tensor indices;
  Tensor result;
};

struct SetRowsArguments {
  Tensor rows;
  Tensor indices;
  Tensor table;
};

struct CopyArguments {
  Tensor x;
  Tensor result;  // as many elements as x, in any shape
};

// Those of single operations. The host and Vulkan have a function for each.
// clang-format off
#define ETSIM_ARGUMENT_BLOCKS(X) \
  X(ElementMap) X(Norm) X(LayerNorm) X(MulMat) X(Rope) X(SoftMax) X(Glu) X(Unary) X(Scale) X(Concat) \
  X(FlashAttention) X(GetRows) X(SetRows) X(Copy)
// clang-format on

static_assert(sizeof(ElementMapArguments) == 1008 && sizeof(GetRowsArguments) == 1008);
static_assert(sizeof(SetRowsArguments) == 1008 && sizeof(CopyArguments) == 672);
static_assert(sizeof(NormArguments) == 680 && sizeof(NormMulArguments) == 1016);
static_assert(sizeof(MulMatArguments) == 1344 && sizeof(RopeArguments) == 1408);
static_assert(sizeof(SoftMaxArguments) == 1352 && sizeof(GluArguments) == 1024);
static_assert(sizeof(LayerNormArguments) == 680 && sizeof(UnaryArguments) == 680);
static_assert(sizeof(ConcatArguments) == 1016 && sizeof(FlashAttentionArguments) == 1688);

}  // namespace etsim::kernels

#pragma GCC diagnostic pop
