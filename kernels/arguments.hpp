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
inline constexpr int32_t kOpDiv = 8;

inline constexpr int32_t kRopeNormal = 0;
inline constexpr int32_t kRopeNeox = 2;
inline constexpr int32_t kRopeSections = 8;  // these two pair elements as NeoX does
inline constexpr int32_t kRopeInterleavedSections = 40;
inline constexpr int32_t kGeGlu = 1;
inline constexpr int32_t kSwiGlu = 2;
inline constexpr int32_t kUnarySigmoid = 7;
inline constexpr int32_t kUnaryGelu = 8;
inline constexpr int32_t kUnarySilu = 10;
inline constexpr int32_t kUnarySoftplus = 15;

inline constexpr int64_t kMaxAttentionValues = 1024;  // elements in a row of flash attention's v
inline constexpr int64_t kMaxDeltaHead = 128;         // elements in a head of the delta net
inline constexpr int64_t kMaxSorted = 1024;           // elements in a row of ARGSORT
inline constexpr int32_t kMaxSection = 127;           // pairs in a section of ROPE
inline constexpr int kSections = 4;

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

struct L2NormArguments {
  Tensor x;
  Tensor result;
  float eps;  // the least length
  int32_t padding = 0;
};

struct SumRowsArguments {
  Tensor x;
  Tensor result;
};

// Floats are ordered as `sorting_key` says, and equal ones by their index.
struct ArgsortArguments {
  Tensor x;
  Tensor result;
  int32_t descending;
  int32_t padding = 0;
};

// It orders NaNs too, so that each index is listed once.
constexpr uint32_t sorting_key(uint32_t float_bits, bool descending) {
  const uint32_t rising = float_bits >> 31 != 0 ? ~float_bits : float_bits | 0x8000'0000;
  return descending ? ~rising : rising;
}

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

struct MulMatIdArguments {
  Tensor weights;  // [depth, rows, experts]
  Tensor x;        // [depth, choices or a divisor of them, tokens]
  Tensor ids;      // [choices, tokens]
  Tensor result;   // [rows, choices, tokens]
};

struct SsmConvArguments {
  Tensor x;        // [taps - 1 + tokens, channels, sequences]
  Tensor weights;  // [taps, channels]
  Tensor result;   // [channels, tokens, sequences]
};

// Each head has a square state. For each token, a row of it decays by e^gate, and then gains k times
// beta * (its element of v - row . k). Its element of the output is scale * row . q.
struct DeltaNetArguments {
  Tensor q;  // [size, a divisor of the heads, tokens, sequences], repeated; so is k
  Tensor k;
  Tensor v;     // [size, heads, tokens, sequences]
  Tensor gate;  // [1, heads, tokens, sequences]; so is beta
  Tensor beta;
  Tensor state;                // contiguous, as [size, size, heads, sequences]
  Tensor result;               // contiguous: the outputs in v's shape, and then the new state
  int32_t unused_extents[10];  // for llama.cpp's kernel
  float scale;
  int32_t padding = 0;

  // The state's rows are numbered through the heads and sequences.
  constexpr uint64_t old_row(int64_t row) const { return state.data + row * v.ne[0] * sizeof(float); }
  constexpr uint64_t new_row(int64_t row) const {
    return result.data + (v.elements() + row * v.ne[0]) * sizeof(float);
  }
  constexpr uint64_t output(int64_t element, int64_t head, int64_t token, int64_t sequence) const {
    return result.data +
           (element + v.ne[0] * (head + v.ne[1] * (token + v.ne[2] * sequence))) * sizeof(float);
  }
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
  int32_t sections[kSections];  // in pairs
  int32_t padding = 0;

  // Then each token has a position for each section, and all tokens' first come first.
  constexpr bool has_sections() const { return (mode & kRopeSections) != 0; }

  constexpr uint32_t section_of(uint32_t pair) const {
    const auto place = static_cast<int32_t>(pair) % (sections[0] + sections[1] + sections[2] + sections[3]);
    if (mode == kRopeInterleavedSections) return place < 3 * sections[place % 3] ? place % 3 : 3;
    uint32_t section = 0;
    for (int32_t end = sections[0]; place >= end;) end += sections[++section];
    return section;
  }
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
  int32_t function;
  int32_t padding = 0;
};

struct ScaleArguments {
  Tensor x;
  Tensor result;
  float scale;
  float bias;
};

struct ClampArguments {
  Tensor x;
  Tensor result;
  float least;
  float most;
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
  X(FlashAttention) X(GetRows) X(SetRows) X(Copy) X(L2Norm) X(SumRows) X(Argsort) X(Clamp) \
  X(MulMatId) X(SsmConv) X(DeltaNet)
// clang-format on

static_assert(sizeof(ElementMapArguments) == 1008 && sizeof(GetRowsArguments) == 1008);
static_assert(sizeof(SetRowsArguments) == 1008 && sizeof(CopyArguments) == 672);
static_assert(sizeof(NormArguments) == 680 && sizeof(NormMulArguments) == 1016);
static_assert(sizeof(MulMatArguments) == 1344 && sizeof(RopeArguments) == 1408);
static_assert(sizeof(SoftMaxArguments) == 1352 && sizeof(GluArguments) == 1024);
static_assert(sizeof(LayerNormArguments) == 680 && sizeof(UnaryArguments) == 680);
static_assert(sizeof(ConcatArguments) == 1016 && sizeof(FlashAttentionArguments) == 1688);
static_assert(sizeof(MulMatIdArguments) == 1344 && sizeof(DeltaNetArguments) == 2400);

}  // namespace etsim::kernels

#pragma GCC diagnostic pop
