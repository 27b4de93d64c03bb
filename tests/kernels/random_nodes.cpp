#include "tests/kernels/random_nodes.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;

template <class T>
T one_of(GraphBuilder& builder, std::initializer_list<T> choices) {
  return choices.begin()[builder.pick(0, std::ssize(choices) - 1)];
}

// Lengths on both sides of a vector, a cache line and a chunk.
int64_t row_length(GraphBuilder& builder) {
  return one_of(builder, {builder.pick(1, 9), builder.pick(10, 200), 16 * builder.pick(1, 9)});
}

Shape rows_of(GraphBuilder& builder, int64_t length) {
  return {length, builder.pick(1, 7), builder.pick(1, 4), builder.pick(1, 3)};
}

int64_t divisor_of(GraphBuilder& builder, int64_t number) {
  int64_t divisor = builder.pick(1, number);
  while (number % divisor != 0) --divisor;
  return builder.toss() ? number : divisor;
}

TensorId in_place_or_not(GraphBuilder& builder, TensorId source) {
  const Shape shape = builder.graph.tensors[source].ne;
  return builder.toss() ? builder.alias(source) : builder.scattered(shape);
}

void element_map(GraphBuilder& builder) {
  const Shape shape = rows_of(builder, row_length(builder));
  Shape repeated = shape;
  if (builder.pick(0, 3) != 0) {
    for (int64_t& size : repeated) size = divisor_of(builder, size);
  }
  const TensorId a = builder.scattered(shape);
  const TensorId b = builder.scattered(repeated);
  const TensorId result = in_place_or_not(builder, repeated == shape && builder.toss() ? b : a);
  builder.node(one_of(builder, {"ADD", "SUB", "MUL", "DIV"}), {a, b}, result);
}

void rms_norm(GraphBuilder& builder) {
  const TensorId x = builder.scattered(rows_of(builder, row_length(builder)));
  const NormParameters parameters{one_of(builder, {0.0F, 1e-5F, 0.5F})};
  builder.node("RMS_NORM", {x}, in_place_or_not(builder, x), parameters);
}

// In a shorter row the elements may all but equal their mean, which magnifies rounding without limit.
void layer_norm(GraphBuilder& builder) {
  const TensorId x = builder.scattered(rows_of(builder, std::max<int64_t>(row_length(builder), 4)));
  const NormParameters parameters{one_of(builder, {0.0F, 1e-6F, 0.5F})};
  builder.node("NORM", {x}, in_place_or_not(builder, x), parameters);
}

void unary(GraphBuilder& builder) {
  const TensorId x = builder.scattered(rows_of(builder, row_length(builder)));
  const UnaryParameters parameters{one_of(builder, {Activation::gelu, Activation::silu})};
  builder.node("UNARY", {x}, in_place_or_not(builder, x), parameters);
}

void scale(GraphBuilder& builder) {
  const TensorId x = builder.scattered(rows_of(builder, row_length(builder)));
  const ScaleParameters parameters{one_of(builder, {0.125F, -3.3F}), one_of(builder, {0.0F, 7.5F})};
  builder.node("SCALE", {x}, in_place_or_not(builder, x), parameters);
}

void l2_norm(GraphBuilder& builder) {
  const TensorId x = builder.scattered(rows_of(builder, row_length(builder)));
  builder.node("L2_NORM", {x}, in_place_or_not(builder, x),
               NormParameters{one_of(builder, {0.0F, 1e-6F, 5.0F})});
}

void sum_rows(GraphBuilder& builder) {
  const Shape shape = rows_of(builder, row_length(builder));
  const TensorId x = builder.scattered(shape);
  builder.node("SUM_ROWS", {x}, builder.scattered({1, shape[1], shape[2], shape[3]}));
}

void clamp(GraphBuilder& builder) {
  const TensorId x = builder.scattered(rows_of(builder, row_length(builder)));
  const float most = one_of(builder, {1.5F, std::numeric_limits<float>::infinity()});
  builder.node("CLAMP", {x}, in_place_or_not(builder, x), {word_of(-0.5F), word_of(most)});
}

void gate_function(GraphBuilder& builder) {
  const Shape shape = rows_of(builder, row_length(builder));
  const TensorId x = builder.toss() ? builder.scattered(shape) : builder.tensor(shape, Type::f32, {}, 60);
  builder.node("UNARY", {x}, in_place_or_not(builder, x), {one_of(builder, {7, 15})});
}

void argsort(GraphBuilder& builder) {
  const Shape shape{1 + row_length(builder), builder.pick(1, 7), builder.pick(1, 4), 1};
  std::vector<float> with_ties(shape[0] * shape[1] * shape[2]);
  for (float& value : with_ties) value = static_cast<float>(builder.pick(-5, 5));
  const TensorId x =
      builder.toss() ? builder.scattered(shape) : builder.view(builder.floats(with_ties), shape);
  builder.node("ARGSORT", {x}, builder.scattered(shape, Type::i32), {builder.toss() ? 1 : 0});
}

void ssm_conv(GraphBuilder& builder) {
  const int64_t taps = builder.pick(1, 5);
  const Shape result{8 + row_length(builder), builder.pick(1, 6), builder.pick(1, 2), 1};
  const std::vector sources{builder.scattered({taps - 1 + result[1], result[0], result[2], 1}),
                            builder.scattered({taps, result[0], 1, 1})};
  builder.node("SSM_CONV", sources, builder.scattered(result));
}

void delta_net(GraphBuilder& builder) {
  const auto size = one_of<int64_t>(builder, {builder.pick(3, 40), builder.pick(3, 9), 16, 128});
  const Shape v{size, builder.pick(1, size == 128 ? 2 : 4), builder.pick(1, 4), builder.pick(1, 2)};
  const Shape k{size, divisor_of(builder, v[1]), v[2], v[3]};
  const Shape gates{1, v[1], v[2], v[3]};
  const Shape spaced{1024, k[1], k[2], k[3]};
  const TensorId far_apart =
      builder.view(builder.tensor(spaced), k, runtime::contiguous_strides(Type::f32, spaced));
  const std::vector sources{builder.toss() ? far_apart : builder.scattered(k),
                            builder.tensor(k, Type::f32, {}, 0.2F),
                            builder.scattered(v),
                            builder.tensor(gates, Type::f32, {}, 0.5F),
                            builder.scattered(gates),
                            builder.unaligned({size, size, v[1], v[3]})};
  builder.node("GATED_DELTA_NET", sources, builder.unaligned({size * v[1], (v[2] + size) * v[3], 1, 1}));
}

// Q4_0 stands for any format in nibbles.
Type like(GraphBuilder& builder, Type type) {
  return type == Type::q4_0 ? kNibbleTypes.at(builder.pick(0, kNibbleTypes.size() - 1)) : type;
}

int64_t length_in(GraphBuilder& builder, Type type, int64_t most) {
  const int64_t block = kernels::block_elements(type);
  return block > 1 ? block * builder.pick(1, std::max<int64_t>(most / block, 2)) : row_length(builder);
}

void mul_mat_id(GraphBuilder& builder) {
  const Type type =
      like(builder, one_of(builder, {Type::f32, Type::f16, Type::q8_0, Type::q4_0, Type::q4_0}));
  const Shape weights{length_in(builder, type, 640), builder.pick(1, 20), builder.pick(1, 6), 1};
  const Shape result{weights[1], builder.pick(1, 4), builder.pick(1, 3), 1};
  std::vector<int64_t> experts(result[1] * result[2]);
  for (int64_t& expert : experts) expert = builder.pick(0, weights[2] - 1);
  const std::vector sources{
      builder.scattered(weights, type, true),
      builder.scattered({weights[0], divisor_of(builder, result[1]), result[2], 1}, Type::f32, true),
      builder.indices(Type::i32, {result[1], result[2], 1, 1}, experts)};
  builder.node("MUL_MAT_ID", sources, builder.scattered(result));
}

template <Type kType>
void mul_mat(GraphBuilder& builder) {
  const Type type = like(builder, kType);
  const int64_t depth = length_in(builder, type, 640);
  const Shape columns{depth, builder.pick(1, 2), builder.pick(1, 4), builder.pick(1, 2)};
  const Shape rows{depth, builder.pick(1, kType == Type::q8_0 ? 70 : 20), divisor_of(builder, columns[2]),
                   divisor_of(builder, columns[3])};
  const std::vector sources{builder.scattered(rows, type, true), builder.scattered(columns, Type::f32, true)};
  builder.node("MUL_MAT", sources, builder.scattered({rows[1], columns[1], columns[2], columns[3]}));
}

void rope(GraphBuilder& builder) {
  const int64_t pairs = builder.pick(1, 40);
  const Shape shape = rows_of(builder, 2 * pairs + (builder.toss() ? builder.pick(1, 20) : 0));
  const RopeMode mode =
      one_of(builder, {RopeMode::normal, RopeMode::neox, RopeMode::sections, RopeMode::interleaved});
  std::vector<int64_t> positions(shape[2] * (mode > RopeMode::neox ? 4 : 1));
  const int64_t context = one_of(builder, {4, 256, 8192});
  for (int64_t& position : positions) position = builder.pick(0, context);
  std::vector sources{builder.scattered(shape),
                      builder.indices(Type::i32, {std::ssize(positions), 1, 1, 1}, positions)};
  if (builder.toss()) {
    std::vector<float> factors(pairs);
    for (float& factor : factors) factor = static_cast<float>(builder.pick(10, 320)) / 10;
    sources.push_back(builder.floats(factors));
  }
  OpParameters parameters =
      RopeParameters{static_cast<int32_t>(2 * pairs), mode, one_of(builder, {1e4F, 5e5F}),
                     one_of(builder, {1.0F, 0.3F}), one_of(builder, {1.0F, 1.2F})};
  for (size_t word = 11; word < 15 && mode > RopeMode::neox; ++word)
    parameters[word] = static_cast<int32_t>(builder.pick(word == 11 ? 1 : 0, 12));
  builder.node("ROPE", sources, in_place_or_not(builder, sources[0]), parameters);
}

TensorId causal_mask(GraphBuilder& builder, const Shape& shape, Type type = Type::f32) {
  std::vector<float> values(shape[0] * shape[1], -std::numeric_limits<float>::infinity());
  for (int64_t row = 0; row < shape[1]; ++row) {
    std::fill_n(values.begin() + row * shape[0], builder.pick(1, shape[0]), 0.0F);
  }
  return builder.view(builder.floats(values, type), {shape[0], shape[1], 1, 1});
}

void soft_max(GraphBuilder& builder) {
  const Shape shape = rows_of(builder, row_length(builder));
  const Shape padded{shape[0], shape[1] + builder.pick(0, 2), divisor_of(builder, shape[2]),
                     divisor_of(builder, shape[3])};
  std::vector sources{builder.scattered(shape)};
  switch (builder.pick(0, 3)) {
    case 0: sources.push_back(causal_mask(builder, padded)); break;
    case 1: sources.push_back(builder.scattered(padded, Type::f16)); break;
    case 2: sources.push_back(builder.scattered(padded)); break;
    default: break;
  }
  const SoftMaxParameters parameters{one_of(builder, {0.125F, 1.0F, 100.0F})};
  builder.node("SOFT_MAX", sources, in_place_or_not(builder, sources[0]), parameters);
}

template <Activation kActivation>
void glu(GraphBuilder& builder) {
  const Shape shape = rows_of(builder, row_length(builder));
  const GluParameters parameters{builder.toss(), kActivation};
  if (builder.toss()) {
    const TensorId both = builder.scattered({2 * shape[0], shape[1], shape[2], shape[3]});
    builder.node("GLU", {both}, builder.scattered(shape), parameters);
    return;
  }
  const std::vector sources{builder.scattered(shape), builder.scattered(shape)};
  builder.node("GLU", sources, in_place_or_not(builder, sources[builder.pick(0, 1)]), parameters);
}

void concat(GraphBuilder& builder) {
  const auto dimension = static_cast<int32_t>(builder.pick(0, 3));
  const Shape a =
      builder.pick(0, 3) == 0 ? Shape{3, builder.pick(30, 300), 1, 1} : rows_of(builder, row_length(builder));
  Shape b = a;
  b[dimension] = builder.pick(0, dimension == 0 && builder.toss() ? 40 : 3);
  Shape both = a;
  both[dimension] += b[dimension];
  std::vector sources{builder.scattered(a), b[dimension] == 0 ? builder.tensor(b) : builder.scattered(b)};
  if (builder.toss()) std::swap(sources[0], sources[1]);
  builder.node("CONCAT", sources, builder.toss() ? builder.unaligned(both) : builder.scattered(both),
               ConcatParameters{dimension});
}

// From a single query, which a whole shire shares, to more queries than a shire has harts.
void flash_attention(GraphBuilder& builder) {
  const int64_t key_size = one_of<int64_t>(builder, {builder.pick(1, 150), 64});
  const int64_t value_size = one_of<int64_t>(builder, {key_size, builder.pick(1, 150)});
  const bool many = builder.pick(0, 3) == 0;
  const Shape q{key_size, many ? builder.pick(5, 12) : builder.pick(1, 2), builder.pick(1, many ? 8 : 4),
                builder.pick(1, 2)};
  const Shape k{key_size, builder.pick(1, many ? 70 : 300), divisor_of(builder, q[2]), q[3]};
  const Shape padded{k[1], q[1] + builder.pick(0, 2), divisor_of(builder, q[2]), divisor_of(builder, q[3])};
  std::vector sources{builder.scattered(q, Type::f32, true), builder.scattered(k, Type::f16, true),
                      builder.scattered({value_size, k[1], k[2], k[3]}, Type::f16, true)};
  const Type mask_type = one_of(builder, {Type::f16, Type::f32});
  switch (builder.pick(0, 3)) {
    case 0: break;
    case 1: sources.push_back(builder.scattered(padded, mask_type, true)); break;
    default: sources.push_back(causal_mask(builder, padded, mask_type)); break;
  }
  builder.node("FLASH_ATTN_EXT", sources, builder.scattered({value_size, q[2], q[1], q[3]}, Type::f32, true),
               FlashAttentionParameters{one_of(builder, {0.125F, 0.5F})});
}

template <Type kQuantised>
void get_rows(GraphBuilder& builder) {
  const Type type = kQuantised == Type::q8_0 ? one_of(builder, {Type::f32, Type::f16, kQuantised})
                                             : like(builder, kQuantised);
  const Shape table = rows_of(builder, length_in(builder, type, 192));
  const int64_t count = builder.pick(1, 5);
  std::vector<int64_t> rows(count * table[2] * table[3]);
  for (int64_t& row : rows) row = builder.pick(0, table[1] - 1);
  const std::vector sources{builder.scattered(table, type),
                            builder.indices(Type::i32, {count, table[2], table[3], 1}, rows)};
  builder.node("GET_ROWS", sources, builder.scattered({table[0], count, table[2], table[3]}));
}

void set_rows(GraphBuilder& builder) {
  // Rows of one element are how a transposed cache is written.
  const Shape rows =
      builder.pick(0, 3) == 0 ? Shape{1, builder.pick(30, 150), 1, 1} : rows_of(builder, row_length(builder));
  const Shape table{rows[0], rows[1] + builder.pick(0, 5), rows[2], rows[3]};
  const Shape lists{rows[1], divisor_of(builder, rows[2]), divisor_of(builder, rows[3]), 1};
  std::vector<int64_t> order(table[1]);
  std::iota(order.begin(), order.end(), 0);
  std::vector<int64_t> indices;
  for (int64_t list = 0; list < lists[1] * lists[2]; ++list) {
    for (int64_t& row : order) std::swap(row, order[builder.pick(0, table[1] - 1)]);
    indices.insert(indices.end(), order.begin(), order.begin() + rows[1]);
  }
  const std::vector sources{builder.scattered(rows),
                            builder.indices(one_of(builder, {Type::i64, Type::i32}), lists, indices)};
  builder.node("SET_ROWS", sources, builder.scattered(table, one_of(builder, {Type::f16, Type::f32})));
}

void copy(GraphBuilder& builder) {
  const Shape from = rows_of(builder, row_length(builder));
  const Shape to = one_of(builder, {from, Shape{from[0] * from[1], from[2] * from[3], 1, 1},
                                    Shape{from[2], from[0], from[3], from[1]}});
  const Type source_type = one_of(builder, {Type::f32, Type::f32, Type::f16, Type::f16, Type::i32});
  const Type result_type = source_type == Type::i32 ? Type::i32 : one_of(builder, {Type::f32, Type::f16});
  const TensorId x = builder.scattered(from, source_type);
  const TensorId result = builder.scattered(to, result_type);
  builder.node(one_of(builder, {"CONT", "CPY"}), {x}, result);
}

constexpr std::array kRandomNodes{
    RandomNode{"element_map", element_map},
    RandomNode{"rms_norm", rms_norm},
    RandomNode{"mul_mat_q8_0", mul_mat<Type::q8_0>},
    RandomNode{"mul_mat_f16", mul_mat<Type::f16>},
    RandomNode{"mul_mat_f32", mul_mat<Type::f32>},
    RandomNode{"rope", rope},
    RandomNode{"soft_max", soft_max},
    RandomNode{"glu", glu<Activation::silu>},
    RandomNode{"get_rows", get_rows<Type::q8_0>},
    RandomNode{"set_rows", set_rows},
    RandomNode{"copy", copy},
    RandomNode{"layer_norm", layer_norm},
    RandomNode{"unary", unary},
    RandomNode{"geglu", glu<Activation::gelu>},
    RandomNode{"concat", concat},
    RandomNode{"flash_attention", flash_attention},
    RandomNode{"mul_mat_quantised", mul_mat<Type::q4_0>},
    RandomNode{"get_rows_quantised", get_rows<Type::q4_0>},
    RandomNode{"scale", scale},
    RandomNode{"l2_norm", l2_norm},
    RandomNode{"sum_rows", sum_rows},
    RandomNode{"clamp", clamp},
    RandomNode{"gate_function", gate_function},
    RandomNode{"argsort", argsort},
    RandomNode{"ssm_conv", ssm_conv},
    RandomNode{"delta_net", delta_net},
    RandomNode{"mul_mat_id", mul_mat_id},
};

}  // namespace

std::span<const RandomNode> random_nodes() { return kRandomNodes; }

}  // namespace etsim::test
