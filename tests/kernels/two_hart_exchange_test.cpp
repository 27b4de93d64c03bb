// Every step by which the two harts exchange their values is needed.
//
// A first, sound launch leaves its partial sum and scale in the scratchpad. The second works on other values,
// so what it writes shows exactly which of the first launch's numbers a hart has read.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/embed.hpp"
#include "kernels/et/testing/omission.hpp"
#include "runtime/graph/dispatch.hpp"
#include "tests/support/graph_builder.hpp"

ETSIM_EMBED_ELF(faulty_two_hart_norm)

namespace etsim::test {
namespace {

using kernels::FaultyNormArguments;
using kernels::Omission;
using kernels::Step;
using testing::Each;
using testing::FloatNear;

constexpr int64_t kLength = 2048;
constexpr float kOld = 1;
constexpr float kNew = 7;
constexpr float kRight = 1;  // a constant row normalises to ones
constexpr float kWithOldScale = kNew / kOld;
constexpr float kWithOldPartialSum = kNew / 5;  // the mean of 7^2 and 1^2 is 5^2

class TwoHartExchange : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(launch(kOld, {}).succeeded()); }

  runtime::LaunchReport launch(float value, Omission omission) {
    std::ranges::fill(floats(x_), value);
    std::ranges::fill(floats(weights_), 1.0F);
    const FaultyNormArguments arguments{{row(x_), row(weights_), row(result_), 0}, omission};
    return device_.launch(kernel_, std::as_bytes(std::span(&arguments, 1)), {.max_cycles = 1'000'000});
  }

  void expect_halves(float first, float second) {
    const std::span<float> result = floats(result_);
    EXPECT_THAT(std::vector(result.begin(), result.begin() + kLength / 2), Each(FloatNear(first, 1e-5F)));
    EXPECT_THAT(std::vector(result.begin() + kLength / 2, result.end()), Each(FloatNear(second, 1e-5F)));
  }

  float first_result() { return floats(result_).front(); }

 private:
  static kernels::Tensor row(uint64_t address) {
    const runtime::Shape ne{kLength, 1, 1, 1};
    return runtime::describe(
        {"row", runtime::Type::f32, ne, runtime::contiguous_strides(runtime::Type::f32, ne)}, address);
  }

  std::span<float> floats(uint64_t address) {
    return {reinterpret_cast<float*>(device_.bytes(address, kLength * sizeof(float)).data()), kLength};
  }

  runtime::Device device_{chip_of(1)};
  runtime::LoadedKernel kernel_ = device_.load({"faulty_two_hart_norm", faulty_two_hart_norm_elf()});
  uint64_t x_ = device_.allocate(kLength * sizeof(float));
  uint64_t weights_ = device_.allocate(kLength * sizeof(float));
  uint64_t result_ = device_.allocate(kLength * sizeof(float));
};

TEST_F(TwoHartExchange, IsRightWithEveryStep) {
  ASSERT_TRUE(launch(kNew, {}).succeeded());
  expect_halves(kRight, kRight);
}

TEST_F(TwoHartExchange, WithoutTheFlushOfThePartialSumTheOldOneIsUsed) {
  ASSERT_TRUE(launch(kNew, {Step::flush, 1}).succeeded());
  // Hart 1's evict then writes its dirty copy, with the old scale, over the new one.
  expect_halves(kWithOldPartialSum, kWithOldScale);
}

TEST_F(TwoHartExchange, WithoutTheFlushOfTheScaleHart1UsesTheOldOne) {
  ASSERT_TRUE(launch(kNew, {Step::flush, 0}).succeeded());
  expect_halves(kRight, kWithOldScale);
}

TEST_F(TwoHartExchange, WithoutTheEvictHart1ReadsItsOwnStaleCopy) {
  ASSERT_TRUE(launch(kNew, {Step::evict, 1}).succeeded());
  expect_halves(kRight, kWithOldScale);
}

TEST_F(TwoHartExchange, WithoutItsWaitHart0ReadsTheOldPartialSum) {
  ASSERT_TRUE(launch(kNew, {Step::await, 0}).succeeded());
  EXPECT_NEAR(first_result(), kWithOldPartialSum, 1e-5);
}

TEST_F(TwoHartExchange, WithoutItsWaitHart1ReadsTheOldScale) {
  ASSERT_TRUE(launch(kNew, {Step::await, 1}).succeeded());
  expect_halves(kRight, kWithOldScale);
}

TEST_F(TwoHartExchange, WithoutEitherSignalItDeadlocks) {
  for (const uint32_t thread : {0, 1}) {
    const runtime::LaunchReport report = launch(kNew, {Step::signal, thread});
    ASSERT_FALSE(report.succeeded());
    EXPECT_EQ(report.findings.front().kind, "deadlock");
  }
}

}  // namespace
}  // namespace etsim::test
