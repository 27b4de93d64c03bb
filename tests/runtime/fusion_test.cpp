// Each condition of each fusion, broken alone.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/catalogue.hpp"
#include "runtime/plan/plan.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::runtime {
namespace {

using testing::HasSubstr;

class Fusion : public testing::Test, protected test::GraphBuilder {
 protected:
  static constexpr Optimisations kChains{
      .two_hart_norm = true, .rope_cache_fusion = true, .add_norm_fusion = true, .norm_rope_fusion = true};

  // The launches' kernels, each followed by its reason for falling back.
  std::string planned(const Optimisations& optimisations = kChains) {
    validate(graph);
    std::string text;
    for (const PlannedLaunch& launch : plan(graph, optimisations)) {
      text += (text.empty() ? "" : " ") + std::string(kernels::kernel_name(launch.kernel));
      if (!launch.fallback.empty()) text += " (" + launch.fallback + ")";
    }
    return text;
  }

  void read_later(TensorId id) {
    const Shape shape = graph.tensors[id].ne;
    node("CONT", {id}, tensor(shape, Type::f32, "reader"));
  }
};

class NormFusion : public Fusion {
 protected:
  static constexpr Shape kRow{64, 1, 1, 1};

  void shape_all(const Shape& shape) {
    for (const TensorId id : {a_, b_, sum_, norm_, result_}) {
      graph.tensors[id].ne = shape;
      graph.tensors[id].nb = contiguous_strides(Type::f32, shape);
    }
    weights_ = tensor({shape[0], 1, 1, 1});
  }

  void add_nodes() {
    node("ADD", {a_, b_}, sum_);
    node("RMS_NORM", {sum_}, norm_, test::NormParameters{});
    node("MUL", {norm_, weights_}, result_);
  }

  std::string built_and_planned() {
    add_nodes();
    return planned();
  }

  TensorId arena_ = tensor({256, 1, 1, 1});
  TensorId a_ = tensor(kRow);
  TensorId b_ = tensor(kRow);
  TensorId sum_ = tensor(kRow);
  TensorId norm_ = tensor(kRow, Type::f32, "norm");
  TensorId weights_ = tensor(kRow);
  TensorId result_ = tensor(kRow);
};

TEST_F(NormFusion, EachSwitchActsAlone) {
  add_nodes();
  read_later(sum_);
  EXPECT_EQ(planned(*find_kernel_set("generic")), "element_map rms_norm_mul copy");
  EXPECT_EQ(planned({.two_hart_norm = true}), "element_map rms_norm_mul_two_harts copy");
  EXPECT_EQ(planned({.add_norm_fusion = true}), "add_rms_norm_mul copy");
  EXPECT_EQ(planned(), "add_rms_norm_mul_two_harts copy");
  EXPECT_FALSE(find_kernel_set("fastest"));
}

TEST_F(NormFusion, WritesTheSumUnlessTheResultReplacesIt) {
  add_nodes();
  EXPECT_THAT(plan(graph, {.add_norm_fusion = true})[0].written, testing::ElementsAre(0, 2));
  graph.nodes[2].result = alias(sum_);
  EXPECT_THAT(plan(graph, {.add_norm_fusion = true})[0].written, testing::ElementsAre(2));
}

TEST_F(NormFusion, RefusesWhenAViewOfTheNormIsReadLater) {
  add_nodes();
  read_later(view(norm_, {1, 1, 1, 1}, 252));
  EXPECT_EQ(planned(),
            "element_map (no ADD+RMS_NORM+MUL fusion: 'norm' is also read by 'reader') "
            "rms_norm (no RMS_NORM+MUL fusion: 'norm' is also read by 'reader') element_map copy");
}

TEST_F(NormFusion, RefusesWhenTheNormIsAnOutput) {
  graph.tensors[norm_].is_output = true;
  EXPECT_THAT(built_and_planned(), HasSubstr("rms_norm (no RMS_NORM+MUL fusion: 'norm' is an output"));
}

TEST_F(NormFusion, AReaderOfReusedMemoryIsNoReaderOfTheNorm) {
  add_nodes();
  node("CONT", {a_}, alias(norm_));
  read_later(norm_);
  EXPECT_EQ(planned(), "add_rms_norm_mul_two_harts copy copy");
}

TEST_F(NormFusion, RefusesWhenOnlyPartOfTheNormIsOverwrittenBeforeItIsRead) {
  add_nodes();
  node("CONT", {view(a_, {32, 1, 1, 1})}, view(norm_, {32, 1, 1, 1}, {8, 0, 0, 0}));
  read_later(view(norm_, {8, 1, 1, 1}));
  EXPECT_THAT(planned(), HasSubstr("also read by 'reader'"));
}

TEST_F(NormFusion, FusesAChainThatIsAllInPlace) {
  sum_ = alias(a_);
  norm_ = alias(sum_);
  result_ = alias(norm_);
  graph.tensors[result_].is_output = true;
  EXPECT_EQ(built_and_planned(), "add_rms_norm_mul_two_harts");
}

TEST_F(NormFusion, RefusesToSquareTheNorm) {
  weights_ = norm_;
  EXPECT_THAT(built_and_planned(), HasSubstr("no RMS_NORM+MUL fusion: 'norm' overlaps 'norm'"));
}

TEST_F(NormFusion, RefusesShortWeights) {
  weights_ = tensor({8, 1, 1, 1});
  EXPECT_THAT(built_and_planned(), HasSubstr("shorter than a row"));
}

TEST_F(NormFusion, RefusesAReshapeBetweenNormAndMul) {
  node("RMS_NORM", {a_}, norm_, test::NormParameters{});
  node("MUL", {view(norm_, {32, 2, 1, 1}), tensor({32, 1, 1, 1})}, tensor({32, 2, 1, 1}));
  EXPECT_THAT(planned(), HasSubstr("the MUL takes the norm in another shape"));
}

TEST_F(NormFusion, RefusesAReshapeBetweenAddAndNorm) {
  add_nodes();
  graph.nodes[0] = {
      "add", "ADD", {view(a_, {32, 2, 1, 1}), view(b_, {32, 2, 1, 1})}, view(arena_, {32, 2, 1, 1})};
  graph.nodes[1].sources = {view(arena_, kRow)};
  EXPECT_THAT(planned(), HasSubstr("the norm takes the sum in another shape"));
}

TEST_F(NormFusion, RefusesAResultShiftedOverTheNormsInput) {
  sum_ = view(arena_, kRow);
  result_ = view(arena_, kRow, 64);
  EXPECT_THAT(built_and_planned(), testing::ContainsRegex("no RMS_NORM.MUL fusion: 't.*' overlaps"));
}

TEST_F(NormFusion, RefusesAResultShiftedOverATerm) {
  b_ = view(arena_, kRow);
  result_ = view(arena_, kRow, 64);
  EXPECT_THAT(built_and_planned(),
              testing::MatchesRegex("element_map .* overlaps .* rms_norm_mul_two_harts"));
}

TEST_F(NormFusion, RefusesTheSumAsWeights) {
  weights_ = sum_;
  EXPECT_THAT(built_and_planned(),
              testing::MatchesRegex("element_map .* overlaps .* rms_norm_mul_two_harts"));
}

TEST_F(NormFusion, RefusesARepeatedTerm) {
  b_ = tensor({1, 1, 1, 1});
  EXPECT_THAT(built_and_planned(), HasSubstr("the ADD repeats an operand"));
}

TEST_F(NormFusion, RefusesAStridedTerm) {
  b_ = view(arena_, kRow, {8, 0, 0, 0});
  EXPECT_THAT(built_and_planned(), HasSubstr("a term's rows are strided"));
}

TEST_F(NormFusion, RefusesAMisalignedSum) {
  sum_ = view(arena_, kRow, 4);
  EXPECT_THAT(built_and_planned(), HasSubstr("not whole cache lines) rms_norm_mul_two_harts"));
}

TEST_F(NormFusion, RefusesRowsThatEndWithinALine) {
  shape_all({40, 1, 1, 1});
  EXPECT_THAT(built_and_planned(), HasSubstr("not whole cache lines"));
}

TEST_F(NormFusion, RefusesAStridedRow) {
  sum_ = view(arena_, kRow, {8, 0, 0, 0});
  EXPECT_EQ(built_and_planned(),
            "element_map (no ADD+RMS_NORM+MUL fusion: the sum is not contiguous) "
            "rms_norm_mul (no two-hart norm: the row is not contiguous)");
}

TEST_F(NormFusion, SeveralRowsTakeOneHartEach) {
  shape_all({64, 2, 1, 1});
  EXPECT_EQ(built_and_planned(), "add_rms_norm_mul (no two-hart norm: there is more than one row)");
}

TEST_F(NormFusion, AShortRowTakesOneHart) {
  shape_all({16, 1, 1, 1});
  EXPECT_THAT(built_and_planned(), HasSubstr("shorter than two cache lines"));
}

TEST_F(NormFusion, DoesNotReachPastAnotherNode) {
  add_nodes();
  read_later(a_);
  std::swap(graph.nodes[2], graph.nodes[3]);
  EXPECT_EQ(planned(), "element_map rms_norm copy element_map");
}

class RopeFusion : public Fusion {
 protected:
  static constexpr Shape kHeads{16, 4, 2, 1};

  std::string built_and_planned() {
    const TensorId positions = indices(Type::i32, {2, 1, 1, 1}, {5, 6});
    node("ROPE", {x_, positions}, rotated_, test::RopeParameters{16});
    node("VIEW", {rotated_}, rows_);
    node("SET_ROWS", {rows_, slots_}, alias(cache_));
    return planned();
  }

  TensorId x_ = tensor(kHeads);
  TensorId rotated_ = tensor(kHeads, Type::f32, "rotated");
  TensorId rows_ = view(rotated_, {64, 2, 1, 1});
  TensorId slots_ = indices(Type::i64, {2, 1, 1, 1}, {5, 6});
  TensorId cache_ = tensor({64, 8, 1, 1}, Type::f16);
};

TEST_F(RopeFusion, HasItsOwnSwitch) {
  EXPECT_EQ(built_and_planned(), "rope_set_rows");
  EXPECT_EQ(planned({.two_hart_norm = true, .add_norm_fusion = true}), "rope set_rows");
}

TEST_F(RopeFusion, RefusesWhenTheHeadsAreReadLater) {
  built_and_planned();
  read_later(rows_);
  EXPECT_EQ(planned(), "rope (no ROPE+SET_ROWS fusion: 'rotated' is also read by 'reader') set_rows copy");
}

TEST_F(RopeFusion, RefusesAnF32Cache) {
  cache_ = tensor({64, 8, 1, 1});
  EXPECT_THAT(built_and_planned(), HasSubstr("the cache is not F16"));
}

TEST_F(RopeFusion, RefusesATransposedView) {
  rows_ = view(rotated_, {64, 2, 1, 1}, {8, 4, 0, 0});
  EXPECT_THAT(built_and_planned(), HasSubstr("not contiguous"));
}

TEST_F(RopeFusion, RefusesAViewOfSomeHeads) {
  rows_ = view(rotated_, {32, 2, 1, 1});
  cache_ = tensor({32, 8, 1, 1}, Type::f16);
  EXPECT_THAT(built_and_planned(), HasSubstr("not one row of all heads for each token"));
}

TEST_F(RopeFusion, RefusesACacheThatHoldsTheInput) {
  x_ = view(cache_, kHeads, contiguous_strides(Type::f32, kHeads));
  graph.tensors[x_].type = Type::f32;
  EXPECT_THAT(built_and_planned(), HasSubstr("overlaps"));
}

TEST_F(RopeFusion, RefusesIndicesThatTheRopeWrites) {
  slots_ = view(rotated_, {2, 1, 1, 1});
  graph.tensors[slots_].type = Type::i32;
  EXPECT_THAT(built_and_planned(), HasSubstr("overlaps 'rotated'"));
}

class ChainFusion : public Fusion {
 protected:
  static constexpr Shape kHeads{16, 4, 2, 1};

  std::string built_and_planned(bool stores) {
    node("RMS_NORM", {x_}, norm_, test::NormParameters{});
    node("MUL", {norm_, weights_}, weighed_);
    node("ROPE", {heads_, positions_}, rotated_, test::RopeParameters{16});
    if (stores) node("SET_ROWS", {view(rotated_, {64, 2, 1, 1}), slots_}, alias(cache_));
    return planned();
  }

  TensorId retyped(TensorId id, Type type) {
    graph.tensors[id].type = type;
    graph.tensors[id].nb = contiguous_strides(type, graph.tensors[id].ne);
    return id;
  }

  TensorId arena_ = tensor({512, 1, 1, 1});
  TensorId x_ = tensor(kHeads, Type::f32, "x");
  TensorId norm_ = tensor(kHeads, Type::f32, "norm");
  TensorId weights_ = tensor({16, 1, 1, 1});
  TensorId weighed_ = tensor(kHeads, Type::f32, "weighed");
  TensorId heads_ = weighed_;
  TensorId positions_ = indices(Type::i32, {2, 1, 1, 1}, {5, 6});
  TensorId rotated_ = tensor(kHeads, Type::f32, "rotated");
  TensorId slots_ = indices(Type::i64, {2, 1, 1, 1}, {5, 6});
  TensorId cache_ = tensor({64, 8, 1, 1}, Type::f16);
};

TEST_F(ChainFusion, HasItsOwnSwitch) {
  EXPECT_EQ(built_and_planned(true), "rms_norm_mul_rope_set_rows");
  EXPECT_EQ(planned({.norm_rope_fusion = true}), "rms_norm_mul_rope_set_rows");
  EXPECT_THAT(plan(graph, {.norm_rope_fusion = true})[0].written, testing::ElementsAre(3));
  EXPECT_EQ(planned({.rope_cache_fusion = true}), "rms_norm_mul rope_set_rows");
}

TEST_F(ChainFusion, FusesAChainThatIsAllInPlace) {
  norm_ = alias(x_);
  heads_ = weighed_ = alias(x_);
  rotated_ = output(alias(x_));
  EXPECT_EQ(built_and_planned(false), "rms_norm_mul_rope");
}

TEST_F(ChainFusion, StopsAtTheRopeWhenItsResultIsNeeded) {
  output(rotated_);
  EXPECT_EQ(built_and_planned(true),
            "rms_norm_mul_rope (no ROPE+SET_ROWS fusion: 'rotated' is an output of the graph) set_rows");
}

TEST_F(ChainFusion, StopsAtTheRopeWhenTheCacheHoldsTheInput) {
  x_ = retyped(view(cache_, kHeads), Type::f32);
  EXPECT_THAT(built_and_planned(true), testing::MatchesRegex("rms_norm_mul_rope .* overlaps .* set_rows"));
}

TEST_F(ChainFusion, RefusesWhenTheWeighedHeadsAreNeeded) {
  output(weighed_);
  EXPECT_EQ(built_and_planned(true),
            "rms_norm_mul (no RMS_NORM+MUL+ROPE fusion: 'weighed' is an output of the graph; "
            "no two-hart norm: there is more than one row) rope_set_rows");
}

TEST_F(ChainFusion, RefusesHeadsOfAnotherShape) {
  heads_ = view(weighed_, {32, 2, 2, 1});
  rotated_ = tensor({32, 2, 2, 1});
  EXPECT_THAT(built_and_planned(false), HasSubstr("the ROPE takes the heads in another shape"));
}

TEST_F(ChainFusion, RefusesAResultShiftedOverTheInput) {
  x_ = view(arena_, kHeads);
  rotated_ = view(arena_, kHeads, 64);
  EXPECT_THAT(built_and_planned(false), testing::ContainsRegex("ROPE fusion: 't.*' overlaps"));
}

TEST_F(ChainFusion, RefusesAResultOverTheWeights) {
  weights_ = view(arena_, {16, 1, 1, 1});
  rotated_ = view(arena_, kHeads);
  EXPECT_THAT(built_and_planned(false), testing::ContainsRegex("ROPE fusion: 't.*' overlaps"));
}

TEST_F(ChainFusion, RefusesPositionsThatTheMulWrites) {
  positions_ = retyped(view(weighed_, {2, 1, 1, 1}), Type::i32);
  EXPECT_THAT(built_and_planned(false), HasSubstr("overlaps 'weighed'"));
}

TEST_F(Fusion, TheSplitsAreOnInBothSetsAndHaveSwitches) {
  const TensorId row = indices(Type::i32, {1, 1, 1, 1}, {0});
  for (const int64_t length : {2048, 140'000})
    node("GET_ROWS", {tensor({length, 1, 1, 1}), row}, tensor({length, 1, 1, 1}));
  node("CONCAT", {tensor({3, 9, 1, 1}), tensor({1, 9, 1, 1})}, tensor({4, 9, 1, 1}),
       test::ConcatParameters{0});
  EXPECT_EQ(planned(), "get_rows get_rows_blocks concat");
  EXPECT_EQ(planned({}), planned());
  EXPECT_EQ(planned({.get_rows_split = false}), "get_rows_unsplit get_rows_unsplit concat");
  EXPECT_EQ(planned({.concat_split = false}), "get_rows get_rows_blocks concat_unsplit");
}

// No norm is ever overwritten, so a search forwards from each would visit the whole graph.
TEST_F(Fusion, PlansFiftyThousandNodesInOneArena) {
  constexpr size_t kPairs = 25'000;
  constexpr Shape kRow{4, 1, 1, 1};
  const TensorId arena = tensor({8 * kPairs + 4, 1, 1, 1});
  const TensorId weights = tensor(kRow);
  TensorId x = view(arena, kRow);
  for (size_t i = 0; i < kPairs; ++i) {
    const TensorId norm = node("RMS_NORM", {x}, view(arena, kRow, 32 * i + 16), test::NormParameters{});
    x = output(node("MUL", {norm, weights}, view(arena, kRow, 32 * i + 32)));
  }
  validate(graph);
  EXPECT_EQ(plan(graph, {}).size(), kPairs);
}

}  // namespace
}  // namespace etsim::runtime
