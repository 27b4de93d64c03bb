#include "workloads/trace/fill.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include "kernels/host/threads.hpp"

namespace etsim::workloads {
namespace {

using runtime::Type;
using testing::ElementsAre;

struct Request {
  Type type;
  int64_t elements;
  Fill fill;
  std::string name = "w";
  uint64_t seed = 1;
  unsigned threads = 1;
};

template <class T>
std::vector<T> filled(const Request& request) {
  runtime::Tensor tensor{.name = request.name, .type = request.type, .ne = {request.elements, 1, 1, 1}};
  tensor.nb = runtime::contiguous_strides(tensor.type, tensor.ne);
  std::vector<T> contents(tensor.bytes() / sizeof(T));
  kernels::host::set_threads(request.threads);
  fill_tensor(tensor, request.fill, request.seed, std::as_writable_bytes(std::span(contents)));
  return contents;
}

void expect_distribution(const std::vector<float>& values, double mean, double deviation) {
  double sum = 0;
  double squares = 0;
  for (const float value : values) {
    sum += value;
    squares += (value - mean) * (value - mean);
  }
  EXPECT_NEAR(sum / values.size(), mean, 0.02 * deviation);
  EXPECT_NEAR(std::sqrt(squares / values.size()), deviation, 0.02 * deviation);
}

TEST(Fill, DependsOnSeedAndNameButNotOnThreads) {
  for (const Type type : {Type::f32, Type::f16, Type::q8_0, Type::q4_0}) {
    Request request{type, 60'001 * kernels::block_elements(type), RandomFill{}};
    const auto alone = filled<uint8_t>(request);
    request.threads = 3;
    EXPECT_TRUE(filled<uint8_t>(request) == alone);
    request.seed = 2;
    EXPECT_FALSE(filled<uint8_t>(request) == alone);
    request.seed = 1;
    request.name = "v";
    EXPECT_FALSE(filled<uint8_t>(request) == alone);
  }
}

TEST(Fill, FloatsHaveTheMeanAndDeviationAskedFor) {
  expect_distribution(filled<float>({Type::f32, 100'000, RandomFill{0.4, 0.1}}), 0.4, 0.1);
}

TEST(Fill, Q8WeightsHaveTheDeviationAskedFor) {
  const auto bytes = filled<int8_t>({Type::q8_0, 128'000, RandomFill{0, 0.02}});
  std::vector<float> weights;
  for (size_t block = 0; block < bytes.size(); block += kernels::kQ8BlockBytes) {
    uint16_t half = 0;
    std::memcpy(&half, &bytes[block], sizeof half);
    const double scale = std::ldexp(1024 + half % 1024, half / 1024 - 25);
    for (int i = kernels::kQ8ScaleBytes; i < kernels::kQ8BlockBytes; ++i) {
      ASSERT_NE(bytes[block + i], -128);
      weights.push_back(scale * bytes[block + i]);
    }
  }
  expect_distribution(weights, 0, 0.02);
}

TEST(Fill, SequencesCountAndValuesRepeat) {
  EXPECT_THAT(filled<int64_t>({Type::i64, 3, SequenceFill{255, 256}}), ElementsAre(255, 511, 767));
  EXPECT_THAT(filled<int32_t>({Type::i32, 3, ValuesFill{{7, -1}}}), ElementsAre(7, -1, 7));
  const ValuesFill halves{{0, 1, -2.5, 65504, 0x1p-24, 1.99999, -std::numeric_limits<double>::infinity()}};
  EXPECT_THAT(filled<uint16_t>({Type::f16, 7, halves}),
              ElementsAre(0, 0x3c00, 0xc100, 0x7bff, 1, 0x4000, 0xfc00));
}

}  // namespace
}  // namespace etsim::workloads
