// The small tuned kernels on seeded shapes. Every launch is checked against the host, and by the checker.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "kernels/attention.hpp"
#include "sim/check/checker.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::test {
namespace {

using runtime::Optimisations;
using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using testing::ElementsAre;

constexpr Optimisations kTuned{.rope_cache_fusion = true,
                               .add_norm_fusion = true,
                               .norm_rope_fusion = true,
                               .vector_cont = true,
                               .line_element_map = true,
                               .shire_norm = true,
                               .spread_rows = true,
                               .attention_fusion = true};

constexpr float kHidden = -std::numeric_limits<float>::infinity();

class Shapes : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  // One long row, a few rows, or more rows than a shire has workers.
  Shape rows() {
    switch (pick(0, 2)) {
      case 0: return {16 * pick(1, 300), 1, 1, 1};
      case 1: return {16 * pick(1, 40), pick(1, 3), pick(1, 2), pick(1, 2)};
      default: return {16 * pick(1, 9), pick(5, 30), pick(1, 4), pick(1, 2)};
    }
  }

  // Dense rows that start on multiples of `step` elements, with the other dimensions padded and in any order.
  TensorId aligned(const Shape& ne, Type type = Type::f32, int64_t step = 16) {
    std::array<size_t, 3> order{1, 2, 3};
    std::swap(order[0], order[pick(0, 2)]);
    const uint64_t bytes = kernels::block_bytes(type);
    runtime::Strides nb{bytes};
    int64_t extent = (ne[0] + step - 1) / step * step;
    for (const size_t i : order) {
      extent += step * pick(0, 1);
      nb[i] = extent * bytes;
      extent *= ne[i];
    }
    const int64_t first = step * pick(0, 3);
    return view(tensor({first + extent, 1, 1, 1}, type), ne, nb, first * bytes);
  }

  TensorId source(const Shape& ne) { return toss() ? aligned(ne) : scattered(ne, Type::f32, true); }

  // A source, and a result that may take its place.
  std::pair<TensorId, TensorId> source_and_result(const Shape& ne) {
    const TensorId result = aligned(ne);
    return {toss() ? alias(result) : source(ne), result};
  }

  Shape repeated(Shape ne) {
    for (size_t i = 1; i < ne.size(); ++i) {
      if (toss()) ne[i] = ne[i] % 2 == 0 && toss() ? 2 : 1;
    }
    return ne;
  }

  TensorId distinct_indices(int64_t count, int64_t rows) {
    std::vector<int64_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    for (int64_t i = 0; i < count; ++i) std::swap(all[i], all[pick(i, rows - 1)]);
    all.resize(count);
    return indices(toss() ? Type::i64 : Type::i32, {count, 1, 1, 1}, all);
  }

  TensorId norm_mul(TensorId x, TensorId result) {
    const Shape ne = graph.tensors[x].ne;
    const TensorId norm = node("RMS_NORM", {x}, tensor(ne), NormParameters{});
    return node("MUL", {norm, source(repeated(ne))}, result);
  }

  // Each token sees the first position, and a run of others.
  TensorId mask(int64_t positions, int64_t tokens, Type type) {
    std::vector<float> values;
    for (int64_t token = 0; token < tokens; ++token) {
      const int64_t first = pick(0, positions / 2);
      const int64_t end = toss() ? positions : pick(first, positions);
      for (int64_t i = 0; i < positions; ++i) {
        values.push_back(i == 0 || (i >= first && i < end) ? static_cast<float>(pick(-8, 8)) / 8 : kHidden);
      }
    }
    return view(floats(values, type), {positions, tokens, 1, 1});
  }
};

void add_element_map(Shapes& shapes) {
  const Shape ne = shapes.rows();
  const auto [a, result] = shapes.source_and_result(ne);
  const bool swaps = shapes.toss();
  const TensorId b = shapes.source(swaps ? ne : shapes.repeated(ne));
  shapes.node(std::array{"ADD", "SUB", "MUL"}.at(shapes.pick(0, 2)), {swaps ? b : a, swaps ? a : b}, result);
}

Activation any_activation(Shapes& shapes) { return shapes.toss() ? Activation::silu : Activation::gelu; }

void add_unary(Shapes& shapes) {
  const auto [x, result] = shapes.source_and_result(shapes.rows());
  shapes.node("UNARY", {x}, result, UnaryParameters{any_activation(shapes)});
}

void add_glu(Shapes& shapes) {
  const Shape ne = shapes.rows();
  const auto [x, result] = shapes.source_and_result(ne);
  std::vector sources{x, shapes.source(ne)};
  if (shapes.toss()) std::swap(sources[0], sources[1]);
  if (shapes.toss()) sources = {shapes.source({2 * ne[0], ne[1], ne[2], ne[3]})};
  shapes.node("GLU", sources, result, GluParameters{shapes.toss(), any_activation(shapes)});
}

void add_copy_of(Shapes& shapes, TensorId x) {
  const runtime::Tensor tensor = shapes.graph.tensors[x];
  shapes.node("CONT", {x}, shapes.tensor(shapes.toss() ? tensor.ne : Shape{tensor.elements(), 1, 1, 1}));
}

void add_copy(Shapes& shapes) { add_copy_of(shapes, shapes.source(shapes.rows())); }

void add_narrowing_copy(Shapes& shapes) {
  const Shape ne = shapes.rows();
  const TensorId x = shapes.source(ne);
  shapes.node("CPY", {x}, shapes.tensor(ne, Type::f16));
}

void add_transpose(Shapes& shapes) {
  const TensorId stored =
      shapes.aligned({16 * shapes.pick(1, 5), 16 * shapes.pick(1, 5), shapes.pick(1, 4), shapes.pick(1, 2)});
  runtime::Tensor turned = shapes.graph.tensors[stored];
  std::swap(turned.ne[0], turned.ne[1]);
  std::swap(turned.nb[0], turned.nb[1]);
  add_copy_of(shapes, shapes.view(stored, turned.ne, turned.nb));
}

void add_get_rows(Shapes& shapes) {
  const Shape ne = shapes.rows();
  std::vector<int64_t> chosen(ne[1] * ne[2] * ne[3]);
  for (int64_t& index : chosen) index = shapes.pick(0, 2);
  const std::vector sources{shapes.source({ne[0], 3, ne[2], ne[3]}),
                            shapes.indices(Type::i32, {ne[1], ne[2], ne[3], 1}, chosen)};
  shapes.node("GET_ROWS", sources, shapes.aligned(ne));
}

void add_set_rows(Shapes& shapes) {
  const Shape ne = shapes.rows();
  const std::vector sources{shapes.source(ne), shapes.distinct_indices(ne[1], ne[1] + 2)};
  shapes.node("SET_ROWS", sources, shapes.aligned({ne[0], ne[1] + 2, ne[2], ne[3]}, Type::f16));
}

void add_set_elements(Shapes& shapes) {
  const int64_t count = shapes.pick(1, 600);
  const std::vector sources{shapes.scattered({1, count, 1, 1}), shapes.distinct_indices(count, 900)};
  shapes.node("SET_ROWS", sources, shapes.scattered({1, 900, 1, 1}, Type::f16));
}

void add_layer_norm(Shapes& shapes) {
  const auto [x, result] = shapes.source_and_result(shapes.rows());
  shapes.node("NORM", {x}, result, NormParameters{});
}

void add_soft_max(Shapes& shapes) {
  const Shape ne = shapes.rows();
  const auto [x, result] = shapes.source_and_result(ne);
  std::vector sources{x};
  if (shapes.toss()) sources.push_back(shapes.mask(ne[0], ne[1] + shapes.pick(0, 2), Type::f32));
  shapes.node("SOFT_MAX", sources, result, SoftMaxParameters{shapes.toss() ? 0.125F : 4});
}

void add_norm(Shapes& shapes) {
  const auto [x, result] = shapes.source_and_result(shapes.rows());
  shapes.norm_mul(x, result);
}

void add_residual_norm(Shapes& shapes) {
  const Shape ne = shapes.rows();
  const TensorId a = shapes.tensor(ne);
  const auto [b, elsewhere] = shapes.source_and_result(ne);
  const TensorId sum = shapes.node("ADD", {a, b}, shapes.toss() ? shapes.alias(a) : shapes.tensor(ne));
  shapes.norm_mul(sum, shapes.pick(0, 2) == 0 ? shapes.alias(sum) : elsewhere);
}

template <bool kNormalises, bool kStores>
void add_rope(Shapes& shapes) {
  const bool neox = shapes.toss();
  const Shape ne{(neox ? 32 : 16) * shapes.pick(1, 9), shapes.pick(1, shapes.toss() ? 3 : 20),
                 shapes.pick(1, 3), 1};
  auto [x, result] = shapes.source_and_result(ne);
  if (kNormalises) x = shapes.norm_mul(x, shapes.tensor(ne));
  std::vector<int64_t> positions(ne[2]);
  for (int64_t& position : positions) position = shapes.pick(1, 4000);
  std::vector sources{x, shapes.indices(Type::i32, {ne[2], 1, 1, 1}, positions)};
  std::vector<float> factors(ne[0] / 2);
  for (float& factor : factors) factor = static_cast<float>(shapes.pick(4, 32)) / 4;
  if (shapes.toss()) sources.push_back(shapes.floats(factors));
  const RopeParameters rope{static_cast<int32_t>(ne[0]), neox ? RopeMode::neox : RopeMode::normal, 50'000,
                            0.5F, 1.25F};
  const TensorId rotated = shapes.node("ROPE", sources, kStores ? shapes.tensor(ne) : result, rope);
  if (!kStores) return;
  const std::vector stored{shapes.view(rotated, {ne[0] * ne[1], ne[2], 1, 1}),
                           shapes.distinct_indices(ne[2], 5)};
  shapes.node("SET_ROWS", stored, shapes.aligned({ne[0] * ne[1], 5, 1, 1}, Type::f16));
}

struct Heads {
  explicit Heads(Shapes& shapes)
      : key_size(shapes.toss() ? 64 * shapes.pick(1, 2) : shapes.pick(1, 90)),
        positions(shapes.toss() ? 256 : shapes.pick(1, 700)),
        tokens(shapes.pick(1, 2)),
        key_heads(shapes.pick(1, 2)),
        heads(key_heads * shapes.pick(1, 3)),
        sequences(shapes.pick(0, 3) == 0 ? 2 : 1) {}

  static TensorId cache(Shapes& shapes, const Shape& ne) {
    return shapes.toss() ? shapes.aligned(ne, Type::f16) : shapes.scattered(ne, Type::f16, true);
  }

  std::vector<TensorId> with_mask(Shapes& shapes, std::vector<TensorId> sources) const {
    if (shapes.pick(0, 3) != 0)
      sources.push_back(shapes.mask(positions, tokens + 1, shapes.toss() ? Type::f32 : Type::f16));
    return sources;
  }

  int64_t key_size;
  int64_t positions;
  int64_t tokens;
  int64_t key_heads;
  int64_t heads;
  int64_t sequences;
};

TensorId with_tokens_and_heads_swapped(Shapes& shapes, TensorId id) {
  runtime::Tensor tensor = shapes.graph.tensors[id];
  std::swap(tensor.ne[1], tensor.ne[2]);
  std::swap(tensor.nb[1], tensor.nb[2]);
  return shapes.view(id, tensor.ne, tensor.nb);
}

// As ggml's allocator may, it puts the last result where the queries or the scores were.
void add_attention(Shapes& shapes) {
  const Heads n(shapes);
  const bool replaces_q = n.key_size % 2 == 0 && shapes.toss();
  const int64_t value_size = replaces_q ? n.key_size : 2 * shapes.pick(1, 70);
  const Shape scores{n.positions, n.tokens, n.heads, n.sequences};
  const Shape mixed{value_size, n.tokens, n.heads, n.sequences};
  const Shape joined{value_size * n.heads, n.tokens, n.sequences, 1};
  const TensorId arena =
      shapes.tensor({std::max(n.positions, value_size) * n.tokens * n.heads * n.sequences, 1, 1, 1});
  const TensorId queries = shapes.tensor({n.key_size, n.heads, n.tokens, n.sequences});
  const TensorId k = Heads::cache(shapes, {n.key_size, n.positions, n.key_heads, n.sequences});
  const TensorId v = Heads::cache(shapes, {n.positions, value_size, n.key_heads, n.sequences});

  const TensorId kq =
      shapes.node("MUL_MAT", {k, with_tokens_and_heads_swapped(shapes, queries)}, shapes.view(arena, scores));
  const TensorId weights =
      shapes.node("SOFT_MAX", n.with_mask(shapes, {kq}),
                  shapes.toss() ? shapes.alias(kq) : shapes.tensor(scores), SoftMaxParameters{0.125F});
  const TensorId kqv = shapes.node("MUL_MAT", {v, weights}, shapes.aligned(mixed, Type::f32, 2));
  if (shapes.pick(0, 3) == 0) return;
  shapes.node("CONT", {with_tokens_and_heads_swapped(shapes, kqv)},
              shapes.view(replaces_q ? queries : arena, joined));
}

void add_flash_attention(Shapes& shapes) {
  const Heads n(shapes);
  const int64_t value_size = 16 * shapes.pick(1, shapes.toss() ? 8 : 20);
  const std::vector sources{shapes.source({n.key_size, n.tokens, n.heads, n.sequences}),
                            Heads::cache(shapes, {n.key_size, n.positions, n.key_heads, n.sequences}),
                            Heads::cache(shapes, {value_size, n.positions, n.key_heads, n.sequences})};
  shapes.node("FLASH_ATTN_EXT", n.with_mask(shapes, sources),
              shapes.aligned({value_size, n.heads, n.tokens, n.sequences}, Type::f32, 8),
              FlashAttentionParameters{0.125F});
}

GraphRun run_checked(runtime::Device& device, const GraphBuilder& builder, uint32_t shire_mask = UINT32_MAX) {
  sim::check::Checker checker;
  RunOptions options;
  options.optimisations = kTuned;
  options.shire_mask = shire_mask;
  options.watcher = &checker;
  GraphRun run = run_graph(device, builder, options);
  EXPECT_EQ(run.failure(), "");
  for (const runtime::LaunchRecord& launch : run.launches) EXPECT_TRUE(launch.validated);
  for (const sim::Finding& finding : checker.findings()) ADD_FAILURE() << describe(finding);
  return run;
}

struct Case {
  std::string kernel;
  void (*add_to)(Shapes&);

  friend std::ostream& operator<<(std::ostream& out, const Case& tested) { return out << tested.kernel; }
};

class SmallKernel : public testing::TestWithParam<Case> {};

TEST_P(SmallKernel, IsRightAndCleanOnAnyShires) {
  constexpr uint32_t kSeeds = 21;
  // On a small chip the planner would leave so many queries to other kernels.
  runtime::Device device(chip_of(GetParam().kernel.ends_with("attention") ? 32 : 3));
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Shapes shapes(seed);
    GetParam().add_to(shapes);
    EXPECT_THAT(run_checked(device, shapes, seed % 7 + 1).kernels(), ElementsAre(GetParam().kernel));
  }
}

TEST_P(SmallKernel, BeatsTheGenericKernelsOnTheWholeChip) {
  runtime::Device device;
  for (uint32_t seed = 100; seed < 103; ++seed) {
    SCOPED_TRACE(seed);
    Shapes shapes(seed);
    GetParam().add_to(shapes);
    const GraphRun tuned = run_checked(device, shapes);
    EXPECT_THAT(tuned.kernels(), ElementsAre(GetParam().kernel));
    EXPECT_LT(tuned.cycles(), run_graph(device, shapes).cycles());
  }
}

INSTANTIATE_TEST_SUITE_P(
    Every, SmallKernel,
    testing::Values(Case{"line_element_map", add_element_map}, Case{"line_unary", add_unary},
                    Case{"line_glu", add_glu}, Case{"line_copy", add_copy},
                    Case{"line_narrow", add_narrowing_copy}, Case{"tile_transpose", add_transpose},
                    Case{"line_get_rows", add_get_rows}, Case{"line_set_rows", add_set_rows},
                    Case{"scatter_elements", add_set_elements}, Case{"spread_layer_norm", add_layer_norm},
                    Case{"spread_soft_max", add_soft_max}, Case{"shire_norm", add_norm},
                    Case{"shire_add_norm", add_residual_norm}, Case{"spread_rope", add_rope<false, false>},
                    Case{"spread_rope_set_rows", add_rope<false, true>},
                    Case{"spread_norm_rope", add_rope<true, false>},
                    Case{"spread_norm_rope_set_rows", add_rope<true, true>}, Case{"attention", add_attention},
                    Case{"shire_flash_attention", add_flash_attention}),
    testing::PrintToStringParamName());

// Unused rows of a cache hold anything. The first token sees no position at all.
TEST(ShireFlashAttention, NeverReadsAHiddenPosition) {
  constexpr int64_t kSize = 64;
  constexpr int64_t kPositions = 300;
  constexpr int64_t kVisible = 11;
  GraphBuilder builder;
  const TensorId cache = builder.tensor({kSize, kPositions, 1, 1}, Type::f16);
  Bytes& rows = builder.contents[cache];
  std::fill(rows.begin() + kVisible * kSize * 2, rows.end(), std::byte{0xff});
  std::vector<float> mask(2 * kPositions, kHidden);
  std::fill_n(mask.begin() + kPositions, kVisible, 0.0F);
  const std::vector sources{builder.tensor({kSize, 2, 2, 1}), cache, cache,
                            builder.view(builder.floats(mask, Type::f16), {kPositions, 2, 1, 1})};
  const TensorId result = builder.output(builder.tensor({kSize, 2, 2, 1}));
  builder.node("FLASH_ATTN_EXT", sources, result, FlashAttentionParameters{0.125F});
  runtime::Device device(chip_of(2));
  const GraphRun run = run_checked(device, builder);
  EXPECT_THAT(run.kernels(), ElementsAre("shire_flash_attention"));
  const Bytes& written = run.outputs.at(result);
  EXPECT_THAT(std::span(written).first(written.size() / 2), testing::Each(std::byte{0}));
}

TEST(SpreadLayerNorm, KeepsItsDigitsWhenTheMeanDwarfsTheDeviation) {
  GraphBuilder builder;
  std::vector<float> values(768);
  for (float& value : values) value = 10'000 + static_cast<float>(builder.pick(-1000, 1000)) / 1024;
  builder.node("NORM", {builder.floats(values)}, builder.tensor({768, 1, 1, 1}), NormParameters{1e-6F});
  runtime::Device device(chip_of(1));
  EXPECT_THAT(run_checked(device, builder).kernels(), ElementsAre("spread_layer_norm"));
}

TEST(Attention, TakesAsManyPositionsAsItsScratchpadHolds) {
  constexpr int64_t kPositions = kernels::kMostShirePositions;
  GraphBuilder builder;
  const Shape scores{kPositions, 1, 1, 1};
  const std::vector keys_and_query{builder.tensor({1, kPositions, 1, 1}, Type::f16), builder.floats({6})};
  const TensorId kq = builder.node("MUL_MAT", keys_and_query, builder.tensor(scores));
  const TensorId weights = builder.node("SOFT_MAX", {kq}, builder.tensor(scores), SoftMaxParameters{});
  builder.node("MUL_MAT", {builder.tensor({kPositions, 2, 1, 1}, Type::f16), weights},
               builder.tensor({2, 1, 1, 1}));
  runtime::Device device(chip_of(1));
  RunOptions options;
  options.optimisations = kTuned;
  options.mode = runtime::Mode::untimed;
  const GraphRun run = run_graph(device, builder, options);
  EXPECT_EQ(run.failure(), "");
  EXPECT_THAT(run.kernels(), ElementsAre("attention"));
}

}  // namespace
}  // namespace etsim::test
