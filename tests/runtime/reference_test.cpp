// Validation must fail wrong launches. The test plays the kernel, so that it can be wrong in every way.
#include "runtime/reference/reference.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/host/operations.hpp"
#include "runtime/graph/dispatch.hpp"
#include "runtime/reference/comparison.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::runtime {
namespace {

using Kind = Tolerance::Kind;
using testing::HasSubstr;

template <class Scalar>
std::string problem(Type type, const std::vector<Scalar>& expected, const std::vector<Scalar>& actual,
                    Kind kind) {
  const Comparison comparison =
      compare(type, std::as_bytes(std::span(expected)), std::as_bytes(std::span(actual)), {.kind = kind});
  return comparison.mismatch ? comparison.mismatch->problem : "none";
}

TEST(Comparison, ArithmeticIsHeldToItsNmse) {
  EXPECT_EQ(problem<float>(Type::f32, {1, 0}, {1, 0.9e-5F}, Kind::arithmetic), "none");
  EXPECT_THAT(problem<float>(Type::f32, {1, 0}, {1, 1.1e-5F}, Kind::arithmetic), HasSubstr("NMSE 1.2e-10"));
}

TEST(Comparison, AgreementOnNanInfinityOrZerosIsNoPass) {
  EXPECT_THAT(problem<float>(Type::f32, {1, NAN}, {1, NAN}, Kind::arithmetic), HasSubstr("finite"));
  EXPECT_THAT(problem<float>(Type::f32, {1, NAN}, {1, NAN}, Kind::bits), HasSubstr("finite"));
  EXPECT_THAT(problem<float>(Type::f32, {1, INFINITY}, {1, INFINITY}, Kind::arithmetic), HasSubstr("finite"));
  EXPECT_THAT(problem<float>(Type::f32, {0, 0}, {0, 0}, Kind::arithmetic), HasSubstr("all zeros"));
}

TEST(Comparison, CopiesAreBitForBit) {
  EXPECT_EQ(problem<float>(Type::f32, {0, -INFINITY}, {0, -INFINITY}, Kind::bits), "none");
  EXPECT_THAT(problem<float>(Type::f32, {0.0F}, {-0.0F}, Kind::bits), HasSubstr("exact"));
  EXPECT_THAT(problem<uint16_t>(Type::f16, {0x3c00}, {0x3c01}, Kind::bits), HasSubstr("exact"));
}

TEST(Comparison, HalvesMayBeOneUlpApart) {
  for (const Kind kind : {Kind::narrowing, Kind::arithmetic}) {
    EXPECT_EQ(problem<uint16_t>(Type::f16, {0x3c00, 0x3c00, 0x0400}, {0x3c01, 0x3bff, 0}, kind), "none");
    EXPECT_THAT(problem<uint16_t>(Type::f16, {0x3c00}, {0x3c02}, kind), HasSubstr("ULP"));
    EXPECT_THAT(problem<uint16_t>(Type::f16, {0x3c00}, {0x3bfe}, kind), HasSubstr("ULP"));
  }
}

class Validation : public testing::Test, protected test::GraphBuilder {
 protected:
  void SetUp() override {
    node("ADD", {a_, b_}, sum_);
    graph.nodes[0].name = "sum";
  }

  void begin_launch() {
    memory_.emplace(device_, graph);
    for (const TensorId id : graph.inputs()) std::ranges::copy(contents.at(id), memory_->bytes(id).begin());
    reference_.emplace(graph, *memory_, ReferencePaths{std::make_shared<HostPath>()});
    reference_->expect(BuiltInKernels().launches(graph, {}).front());
  }

  void launch_rightly() {
    begin_launch();
    std::visit([](const auto& arguments) { kernels::host::run(arguments); },
               node_arguments(graph, graph.nodes[0], [&](TensorId id) { return memory_->on_host(id).data; }));
  }

  float* on_device(TensorId id) { return reinterpret_cast<float*>(memory_->bytes(id).data()); }
  std::string failure(bool is_last_launch = false) { return reference_->check(is_last_launch).failure; }

  Device device_{test::chip_of(1)};
  TensorId a_ = view(floats({1, 2, 3, 4}), {2, 2, 1, 1});
  TensorId b_ = tensor({1, 1, 1, 1}, Type::f32, "b");
  TensorId padded_ = tensor({6, 1, 1, 1}, Type::f32, "padded");
  TensorId sum_ = view(padded_, {2, 2, 1, 1}, {4, 12, 0, 0});
  TensorId bystander_ = tensor({8, 1, 1, 1}, Type::f32, "bystander");
  TensorId large_ = tensor({20'000, 1, 1, 1}, Type::f32, "large");
  std::optional<TensorMemory> memory_;
  std::optional<Reference> reference_;
};

TEST_F(Validation, PassesARightLaunch) {
  launch_rightly();
  EXPECT_EQ(failure(true), "");
}

TEST_F(Validation, NamesTheNodeTheElementAndBothValues) {
  graph.nodes[0].sources[1] = floats({10});
  launch_rightly();
  on_device(sum_)[4] = 14.5F;
  EXPECT_THAT(failure(), testing::StartsWith(
                             "node 'sum' (ADD): element [1, 1, 0, 0] is 14.5, but the reference has 14 "));
}

TEST_F(Validation, FailsANan) {
  launch_rightly();
  on_device(sum_)[1] = NAN;
  EXPECT_THAT(failure(), HasSubstr("element [1, 0, 0, 0] is nan"));
}

TEST_F(Validation, FailsAnOutputOfZeros) {
  launch_rightly();
  for (const int i : {0, 1, 3, 4}) on_device(sum_)[i] = 0;
  EXPECT_THAT(failure(), HasSubstr("NMSE 1,"));
}

TEST_F(Validation, FailsAKernelThatWritesNothingOverTheRightAnswer) {
  graph.nodes[0] = {"copy", "CPY", {floats({0, 0})}, alias(floats({0, 0}))};
  begin_launch();
  EXPECT_THAT(failure(), HasSubstr("nan"));
}

TEST_F(Validation, FailsAWriteBetweenTheOutputsRows) {
  launch_rightly();
  on_device(padded_)[2] += 1;
  EXPECT_THAT(failure(), HasSubstr("of 'padded' is outside the output"));
}

TEST_F(Validation, FailsAZeroWrittenJustBeforeTheTensor) {
  launch_rightly();
  on_device(padded_)[-1] = 0;
  EXPECT_THAT(failure(), HasSubstr("byte -4 of 'padded'"));
}

TEST_F(Validation, FailsAWriteToAnotherRowOfTheCache) {
  const TensorId cache = tensor({2, 5, 1, 1}, Type::f32, "cache");
  graph.nodes[0] = {"store", "SET_ROWS", {a_, indices(Type::i64, {2, 1, 1, 1}, {4, 1})}, alias(cache)};
  launch_rightly();
  on_device(cache)[4] += 1;
  EXPECT_THAT(failure(), HasSubstr("of 'cache' is outside the output"));
}

TEST_F(Validation, FailsAWriteToALargeOperand) {
  graph.nodes[0].sources[1] = view(large_, {1, 1, 1, 1});
  launch_rightly();
  on_device(large_)[19'999] += 1;
  EXPECT_THAT(failure(), HasSubstr("wrote to 'large'"));
}

TEST_F(Validation, FailsAWriteToASmallBystanderAtOnce) {
  launch_rightly();
  on_device(bystander_)[7] += 1;
  EXPECT_THAT(failure(), HasSubstr("wrote to 'bystander'"));
}

TEST_F(Validation, FailsAWriteToALargeBystanderByTheLastLaunch) {
  launch_rightly();
  on_device(large_)[12'345] += 1;
  EXPECT_THAT(failure(true), HasSubstr("wrote to 'large'"));
}

TEST_F(Validation, JudgesAProductThatCancelsByTheSizeOfItsTerms) {
  graph.nodes[0] = {"dot", "MUL_MAT", {floats({1000, -1000, 1}), floats({1, 1, 1})}, tensor({1, 1, 1, 1})};
  launch_rightly();
  float& result = *on_device(graph.nodes[0].result);
  result = 1.0001F;
  EXPECT_EQ(failure(), "");
  result = 1.1F;
  EXPECT_THAT(failure(), HasSubstr("NMSE"));
}

}  // namespace
}  // namespace etsim::runtime
