// Each condition of the fused attention and of the small tuned kernels, broken alone.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/attention.hpp"
#include "kernels/catalogue.hpp"
#include "runtime/plan/plan.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// It builds tensors without contents, since nothing runs.
class Rules : public testing::Test, protected test::GraphBuilder {
 protected:
  TensorId named(const std::string& name, const Shape& ne, Type type = Type::f32) {
    graph.tensors.push_back({name, type, ne, contiguous_strides(type, ne)});
    return graph.tensors.size() - 1;
  }

  // So many bytes into a larger tensor, with so many from one element to the next.
  TensorId placed(const std::string& name, const Shape& ne, uint64_t offset, uint64_t step = 4,
                  Type type = Type::f32) {
    Strides nb = contiguous_strides(type, ne);
    for (uint64_t& stride : nb) stride = stride / kernels::block_bytes(type) * step;
    const TensorId id = view(named("room", {1 << 20, 1, 1, 1}, type), ne, nb, offset);
    graph.tensors[id].name = name;
    return id;
  }

  // The launches' kernels, each followed by its reason for falling back.
  std::string planned(const Optimisations& optimisations) {
    validate(graph);
    std::string text;
    for (const PlannedLaunch& launch : plan(graph, optimisations)) {
      text += (text.empty() ? "" : " ") + std::string(kernels::kernel_name(launch.kernel));
      if (!launch.fallback.empty()) text += " (" + launch.fallback + ")";
    }
    return text;
  }
};

class AttentionFusion : public Rules {
 protected:
  AttentionFusion() { shape(32, 2); }

  void shape(int64_t positions, int64_t tokens, int64_t value_size = 16) {
    queries_ = named("queries", {16, 4, tokens + 1, 1});
    q_ = view(queries_, {16, tokens, 4, 1}, {4, 256, 64, 0});
    graph.tensors[q_].name = "q";
    k_ = named("k", {16, positions, 2, 1}, Type::f16);
    v_ = named("v", {positions, value_size, 2, 1}, Type::f16);
    mask_ = named("mask", {positions, tokens, 1, 1});
    kq_ = named("kq", {positions, tokens, 4, 1});
    weights_ = named("weights", {positions, tokens, 4, 1});
    kqv_ = named("kqv", {value_size, tokens, 4, 1});
    result_ = named("result", {value_size * 4, tokens, 1, 1});
  }

  // Moves a tensor into the memory of another, and keeps its name.
  void move(TensorId& id, TensorId into, uint64_t offset = 0) {
    Tensor moved = graph.tensors[id];
    moved.view_of = into;
    moved.offset = offset;
    graph.tensors.push_back(moved);
    id = graph.tensors.size() - 1;
  }

  void share_memory(TensorId& a, TensorId& b) {
    const TensorId arena = named("arena", {1 << 16, 1, 1, 1});
    move(a, arena);
    move(b, arena);
  }

  void add_nodes() {
    node("MUL_MAT", {k_, q_}, kq_);
    node("SOFT_MAX", {kq_, mask_}, weights_, test::SoftMaxParameters{});
    node("MUL_MAT", {v_, weights_}, kqv_);
    const Tensor kqv = graph.tensors[kqv_];
    node("CONT",
         {view(kqv_, {kqv.ne[0], kqv.ne[2], kqv.ne[1], kqv.ne[3]},
               {kqv.nb[0], kqv.nb[2], kqv.nb[1], kqv.nb[3]})},
         result_);
  }

  std::string fused() {
    if (graph.nodes.empty()) add_nodes();
    return planned({.attention_fusion = true});
  }

  void expect_unfused(const std::string& reason) {
    EXPECT_THAT(fused(), HasSubstr("no attention fusion: " + reason + ") soft_max mul_mat"));
  }

  void expect_cont_apart(const std::string& reason) {
    EXPECT_EQ(fused(), "attention (no attention+CONT fusion: " + reason + ") copy");
  }

  TensorId queries_ = 0, q_ = 0, k_ = 0, v_ = 0, mask_ = 0, kq_ = 0, weights_ = 0, kqv_ = 0, result_ = 0;
};

TEST_F(AttentionFusion, TakesFourNodesAndWritesTheLast) {
  EXPECT_EQ(fused(), "attention");
  EXPECT_THAT(plan(graph, {.attention_fusion = true})[0].written, ElementsAre(3));
  EXPECT_EQ(planned({}), "mul_mat_f16 soft_max mul_mat_f16 copy");
}

TEST_F(AttentionFusion, NeedsNoCont) {
  add_nodes();
  graph.nodes.pop_back();
  EXPECT_EQ(fused(), "attention");
}

TEST_F(AttentionFusion, MayWriteEachHeadOverItsQuery) {
  move(result_, queries_);
  EXPECT_EQ(fused(), "attention");
}

TEST_F(AttentionFusion, MayWriteOverTheScores) {
  share_memory(result_, kq_);
  EXPECT_EQ(fused(), "attention");
}

TEST_F(AttentionFusion, LeavesAContThatWouldOverwriteAnotherQuery) {
  move(result_, queries_, 64);
  expect_cont_apart("'result' overlaps 'q'");
}

TEST_F(AttentionFusion, LeavesAContOverQueriesInAnotherOrder) {
  graph.tensors[q_].nb = {4, 64, 128, 0};
  move(result_, queries_);
  expect_cont_apart("'result' overlaps 'q'");
}

TEST_F(AttentionFusion, LeavesAContOverTheKeys) {
  share_memory(result_, k_);
  expect_cont_apart("'result' overlaps 'k'");
}

TEST_F(AttentionFusion, LeavesAContOverTheValues) {
  share_memory(result_, v_);
  expect_cont_apart("'result' overlaps 'v'");
}

TEST_F(AttentionFusion, LeavesAContOverTheMask) {
  share_memory(result_, mask_);
  expect_cont_apart("'result' overlaps 'mask'");
}

TEST_F(AttentionFusion, LeavesTheContIfItsSourceIsNeeded) {
  output(kqv_);
  expect_cont_apart("'kqv' is an output of the graph");
}

TEST_F(AttentionFusion, LeavesAContInAnotherOrder) {
  add_nodes();
  graph.nodes[3].sources = {kqv_};
  expect_cont_apart("the CONT does not put each token's heads side by side");
}

TEST_F(AttentionFusion, LeavesAContThatNarrows) {
  result_ = named("result", {64, 2, 1, 1}, Type::f16);
  expect_cont_apart("the CONT's result is not contiguous F32");
}

TEST_F(AttentionFusion, LeavesAContWithGaps) {
  result_ = placed("result", {64, 2, 1, 1}, 0, 8);
  expect_cont_apart("the CONT's result is not contiguous F32");
}

TEST_F(AttentionFusion, LeavesAnUnalignedCont) {
  result_ = placed("result", {64, 2, 1, 1}, 4);
  expect_cont_apart("the result's rows are not dense and on multiples of 8 bytes");
}

TEST_F(AttentionFusion, RefusesAProductThatWouldOverwriteAnotherQuery) {
  move(kqv_, queries_, 64);
  add_nodes();
  graph.nodes.pop_back();
  expect_unfused("'kqv' overlaps 'q'");
}

TEST_F(AttentionFusion, RefusesStridedRowsOfTheProduct) {
  kqv_ = output(placed("kqv", {16, 2, 4, 1}, 0, 8));
  expect_unfused("the result's rows are not dense and on multiples of 8 bytes");
}

TEST_F(AttentionFusion, RefusesWhenTheScoresAreNeeded) {
  output(kq_);
  expect_unfused("'kq' is an output of the graph");
}

TEST_F(AttentionFusion, RefusesWhenTheWeightsAreReadLater) {
  add_nodes();
  node("CONT", {weights_}, named("reader", graph.tensors[weights_].ne));
  expect_unfused("'weights' is also read by 'reader'");
}

TEST_F(AttentionFusion, RefusesScoresOverTheMask) {
  share_memory(kq_, mask_);
  expect_unfused("'kq' overlaps 'mask'");
}

TEST_F(AttentionFusion, RefusesScoresOverTheValues) {
  share_memory(kq_, v_);
  expect_unfused("'kq' overlaps 'v'");
}

TEST_F(AttentionFusion, RefusesWeightsOverTheValues) {
  share_memory(weights_, v_);
  expect_unfused("'weights' overlaps 'v'");
}

TEST_F(AttentionFusion, RefusesScoresThatAreViewedInAnotherOrder) {
  add_nodes();
  graph.nodes[1].sources[0] = view(kq_, {32, 2, 4, 1}, {4, 512, 128, 0});
  expect_unfused("the scores change their shape on the way");
}

TEST_F(AttentionFusion, RefusesWeightsThatAreViewedInAnotherOrder) {
  add_nodes();
  graph.nodes[2].sources[1] = view(weights_, {32, 2, 4, 1}, {4, 512, 128, 0});
  expect_unfused("the scores change their shape on the way");
}

TEST_F(AttentionFusion, RefusesF32Keys) {
  k_ = named("k", {16, 32, 2, 1});
  expect_unfused("the cache is not F16");
}

TEST_F(AttentionFusion, RefusesF32Values) {
  v_ = named("v", {32, 16, 2, 1});
  expect_unfused("the cache is not F16");
}

TEST_F(AttentionFusion, RefusesOtherGroupsOfValues) {
  v_ = named("v", {32, 16, 4, 1}, Type::f16);
  expect_unfused("keys and values are shared differently");
}

TEST_F(AttentionFusion, RefusesACacheThatSequencesShare) {
  for (TensorId* id : {&q_, &kq_, &weights_, &kqv_, &result_}) {
    const Tensor one = graph.tensors[*id];
    *id = named(one.name, {one.ne[0], one.ne[1], one.ne[2], 2});
  }
  expect_unfused("keys and values are shared differently");
}

TEST_F(AttentionFusion, RefusesAnOddValueSize) {
  shape(32, 2, 15);
  expect_unfused("a value has an odd number of elements");
}

TEST_F(AttentionFusion, RefusesManyQueries) {
  shape(32, 65);
  expect_unfused("there are more than 256 queries");
}

TEST_F(AttentionFusion, RefusesMorePositionsThanTheScratchpadHolds) {
  shape(kernels::kMostShirePositions + 1, 1);
  expect_unfused("there are more than 220000 positions");
}

class SmallOperation : public Rules {
 protected:
  static constexpr Shape kRows{32, 2, 1, 1};
  static constexpr Optimisations kTuned{.rope_cache_fusion = true,
                                        .add_norm_fusion = true,
                                        .norm_rope_fusion = true,
                                        .vector_cont = true,
                                        .line_element_map = true,
                                        .shire_norm = true,
                                        .spread_rows = true};

  // The plan of the nodes so far and this one. The next call starts a new graph.
  std::string alone(const std::string& op, const std::vector<TensorId>& sources, TensorId result,
                    const OpParameters& parameters = {}, const Optimisations& optimisations = kTuned) {
    node(op, sources, result, parameters);
    std::string text = planned(optimisations);
    graph.nodes.clear();
    return text;
  }

  TensorId rows(const Shape& ne = kRows, Type type = Type::f32) { return named("rows", ne, type); }
  TensorId strided(const Shape& ne = kRows) { return placed("strided", ne, 0, 8); }
  TensorId shifted(const Shape& ne = kRows) { return placed("shifted", ne, 32); }
  TensorId index(int64_t count = 2) { return named("index", {count, 1, 1, 1}, Type::i32); }
  TensorId normalised(TensorId x) {
    return node("RMS_NORM", {x}, rows(graph.tensors[x].ne), test::NormParameters{});
  }
};

TEST_F(SmallOperation, EachSwitchActsAlone) {
  node("ADD", {rows(), rows()}, rows());
  node("CONT", {rows()}, rows());
  node("MUL", {normalised(rows()), rows()}, rows());
  node("UNARY", {rows()}, rows(), test::UnaryParameters{});
  EXPECT_EQ(planned({}), "element_map copy rms_norm_mul unary");
  EXPECT_EQ(planned({.line_element_map = true}), "line_element_map copy rms_norm_mul unary");
  EXPECT_EQ(planned({.vector_cont = true}), "element_map line_copy rms_norm_mul unary");
  EXPECT_EQ(planned({.shire_norm = true}), "element_map copy shire_norm unary");
  EXPECT_EQ(planned({.spread_rows = true}), "element_map copy rms_norm_mul line_unary");
}

TEST_F(SmallOperation, AnElementMapNeedsWholeLinesOfItsResult) {
  EXPECT_EQ(alone("ADD", {shifted(), shifted()}, rows()), "line_element_map");
  EXPECT_EQ(
      alone("ADD", {rows(), rows()}, shifted()),
      "element_map (no line_element_map: 'shifted' has rows that do not start on multiples of 64 bytes)");
  const TensorId padded = view(rows({80, 1, 1, 1}), kRows, {4, 160, 0, 0});
  EXPECT_THAT(alone("ADD", {rows(), rows()}, padded), HasSubstr("do not start on multiples of 64"));
  EXPECT_THAT(alone("ADD", {rows(), rows()}, strided()), HasSubstr("'strided' has strided rows"));
  EXPECT_THAT(alone("ADD", {strided(), rows()}, rows()), HasSubstr("'strided' has strided rows"));
  EXPECT_THAT(alone("ADD", {rows(), strided()}, rows()), HasSubstr("'strided' has strided rows"));
  EXPECT_THAT(alone("ADD", {rows(), rows({16, 1, 1, 1})}, rows()), HasSubstr("is repeated within a row"));
  const Shape odd{24, 1, 1, 1};
  EXPECT_THAT(alone("ADD", {rows(odd), rows(odd)}, rows(odd)), HasSubstr("no multiple of 16 elements"));
}

TEST_F(SmallOperation, TheTwoHartNormTakesWhatTheShireCannot) {
  const Shape row{64, 1, 1, 1};
  const Optimisations both{.two_hart_norm = true, .shire_norm = true};
  EXPECT_EQ(alone("MUL", {normalised(rows(row)), rows(row)}, rows(row), {}, both), "shire_norm");
  EXPECT_EQ(alone("MUL", {normalised(rows()), rows()}, rows(), {}, both), "shire_norm");
  EXPECT_THAT(alone("MUL", {normalised(rows(row)), rows(row)}, shifted(row), {}, both),
              HasSubstr("rms_norm_mul_two_harts (no shire_norm: 'shifted'"));
  EXPECT_THAT(alone("MUL", {normalised(rows()), strided()}, rows()), HasSubstr("no shire_norm: 'strided'"));
  EXPECT_THAT(alone("MUL", {normalised(strided()), rows()}, rows()), HasSubstr("no shire_norm: 'strided'"));
}

TEST_F(SmallOperation, ARopeMustRotateWholeLines) {
  const auto rope = [&](TensorId x, TensorId result, int32_t rotated,
                        test::RopeMode mode = test::RopeMode::normal) {
    return alone("ROPE", {x, index(1)}, result, test::RopeParameters{rotated, mode});
  };
  const Shape three_lines{48, 2, 1, 1};
  EXPECT_EQ(rope(rows(three_lines), rows(three_lines), 48), "spread_rope");
  EXPECT_THAT(rope(rows(three_lines), rows(three_lines), 48, test::RopeMode::neox),
              HasSubstr("has halves that are not whole lines"));
  EXPECT_THAT(rope(rows(), rows(), 16), HasSubstr("is rotated only in part"));
  EXPECT_THAT(rope(strided(), rows(), 32), HasSubstr("no spread_rope: 'strided'"));
  EXPECT_THAT(rope(rows(), shifted(), 32), HasSubstr("no spread_rope: 'shifted'"));
  EXPECT_THAT(rope(node("MUL", {normalised(rows()), strided()}, rows()), rows(), 32),
              HasSubstr("no spread_norm_rope: 'strided'"));
}

TEST_F(SmallOperation, ACacheMustBeF16WithRowsOnHalfLines) {
  const auto cache = [&](uint64_t offset, const Shape& ne) {
    return placed("cache", ne, offset, 2, Type::f16);
  };
  EXPECT_EQ(alone("SET_ROWS", {rows(), index()}, cache(32, kRows)), "line_set_rows");
  EXPECT_THAT(alone("SET_ROWS", {rows(), index()}, cache(16, kRows)), HasSubstr("multiples of 32 bytes"));
  EXPECT_THAT(alone("SET_ROWS", {rows(), index()}, shifted()), HasSubstr("'shifted' is not F16"));
  EXPECT_THAT(alone("SET_ROWS", {strided(), index()}, cache(0, kRows)),
              HasSubstr("no line_set_rows: 'strided'"));

  const Shape token{64, 1, 1, 1};
  const TensorId rotated = node("ROPE", {rows(), index(1)}, rows(), test::RopeParameters{32});
  EXPECT_THAT(alone("SET_ROWS", {view(rotated, token), index(1)}, cache(16, token)),
              HasSubstr("no spread_rope_set_rows: 'cache'"));

  const Shape list{1, 2, 1, 1};
  const Shape lists{1, 2, 2, 1};
  EXPECT_EQ(alone("SET_ROWS", {rows(list), index()}, cache(2, list)), "scatter_elements");
  EXPECT_THAT(alone("SET_ROWS", {rows(list), index()}, shifted(list)), HasSubstr("'shifted' is not F16"));
  EXPECT_THAT(alone("SET_ROWS", {rows(lists), index()}, cache(2, lists)), HasSubstr("has several matrices"));
}

TEST_F(SmallOperation, ACopyMustBeOfFloatsIntoContiguousLines) {
  EXPECT_THAT(alone("CONT", {rows(kRows, Type::f16)}, rows()), HasSubstr("is not F32"));
  EXPECT_EQ(alone("CONT", {rows()}, rows(kRows, Type::f16)), "line_narrow");
  EXPECT_THAT(alone("CONT", {strided()}, rows(kRows, Type::f16)), HasSubstr("no line_narrow: 'strided'"));
  EXPECT_THAT(alone("CONT", {rows()}, strided()), HasSubstr("'strided' is not contiguous"));
  EXPECT_THAT(alone("CONT", {rows()}, shifted()), HasSubstr("does not start on a cache line"));
  EXPECT_THAT(alone("CONT", {strided()}, rows()), HasSubstr("no line_copy: 'strided'"));
}

TEST_F(SmallOperation, ATransposeMustBeWholeAlignedTiles) {
  const auto transpose = [&](const Shape& ne, const Strides& nb, uint64_t offset = 0) {
    return alone("CONT", {view(rows({4096, 1, 1, 1}), ne, nb, offset)}, rows(ne));
  };
  EXPECT_EQ(transpose({16, 16, 2, 1}, {64, 4, 1024, 0}), "tile_transpose");
  EXPECT_THAT(transpose({8, 16, 1, 1}, {64, 4, 0, 0}), HasSubstr("is not whole tiles"));
  EXPECT_THAT(transpose({16, 8, 1, 1}, {64, 4, 0, 0}), HasSubstr("is not whole tiles"));
  EXPECT_THAT(transpose({16, 16, 1, 1}, {96, 4, 0, 0}), HasSubstr("columns that do not start"));
  EXPECT_THAT(transpose({16, 16, 2, 1}, {64, 4, 1056, 0}), HasSubstr("columns that do not start"));
  EXPECT_THAT(transpose({16, 16, 1, 1}, {64, 4, 0, 0}, 32), HasSubstr("columns that do not start"));
}

TEST_F(SmallOperation, TheOthersFallBackToo) {
  EXPECT_THAT(alone("SOFT_MAX", {rows(), rows(kRows, Type::f16)}, rows(), test::SoftMaxParameters{}),
              HasSubstr("is not F32"));
  EXPECT_THAT(alone("SOFT_MAX", {rows(), strided()}, rows(), test::SoftMaxParameters{}),
              HasSubstr("no spread_soft_max: 'strided'"));
  EXPECT_THAT(alone("GET_ROWS", {rows(kRows, Type::q8_0), index()}, rows()), HasSubstr("is not F32"));
  EXPECT_THAT(alone("GET_ROWS", {strided(), index()}, rows()), HasSubstr("no line_get_rows: 'strided'"));
  EXPECT_THAT(alone("GET_ROWS", {rows(), index()}, shifted()), HasSubstr("no line_get_rows: 'shifted'"));
  EXPECT_THAT(alone("GLU", {rows(), strided()}, rows(), test::GluParameters{}),
              HasSubstr("no line_glu: 'strided'"));
  EXPECT_THAT(alone("UNARY", {rows()}, shifted(), test::UnaryParameters{}),
              HasSubstr("no line_unary: 'shifted'"));
  EXPECT_THAT(alone("NORM", {rows()}, shifted(), test::NormParameters{}),
              HasSubstr("no spread_layer_norm: 'shifted'"));
}

TEST_F(SmallOperation, FlashAttentionTakesAShireOnlyForFewQueries) {
  const auto attend = [&](int64_t heads, int64_t positions, uint64_t offset = 0) {
    const TensorId cache = rows({16, positions, 1, 1}, Type::f16);
    return alone("FLASH_ATTN_EXT", {rows({16, 1, heads, 1}), cache, cache},
                 placed("result", {16, heads, 1, 1}, offset), test::FlashAttentionParameters{});
  };
  EXPECT_EQ(attend(64, kernels::kMostShirePositions, 32), "shire_flash_attention");
  EXPECT_THAT(attend(65, 8), HasSubstr("more than 64 queries"));
  EXPECT_THAT(attend(1, kernels::kMostShirePositions + 1), HasSubstr("more than 220000 positions"));
  EXPECT_THAT(attend(1, 8, 16), HasSubstr("multiples of 32 bytes"));
}

}  // namespace
}  // namespace etsim::runtime
