// The host's threads, and that no result depends on them.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <latch>
#include <numeric>
#include <stdexcept>

#include "kernels/host/operations.hpp"
#include "kernels/host/optimisations.hpp"
#include "tests/kernels/host_tensor.hpp"

namespace etsim::test {
namespace {

namespace host = kernels::host;
using kernels::Type;

class HostThreads : public testing::Test {
 protected:
  void TearDown() override {
    host::set_threads(1);
    host::optimisations = {};
  }
};

// Returns only if as many threads as there should be are at work at once.
template <class Work>
void on_every_thread(Work work) {
  std::latch all(host::threads());
  host::share(host::threads(), 1, [&](int64_t, int64_t) {
    all.arrive_and_wait();
    work();
  });
}

template <class Arguments>
void expect_same_bytes(const Arguments& arguments, const HostTensor& result) {
  const auto run_with = [&](unsigned threads, uint8_t before) {
    host::set_threads(threads);
    std::ranges::fill(result.as<uint8_t>(), before);
    host::run(arguments);
    return result.bytes();
  };
  const std::vector<uint8_t> alone = run_with(1, 0);
  for (const unsigned threads : {2, 3, 7})
    EXPECT_TRUE(run_with(threads, 0xff) == alone) << threads << " threads";
}

TEST_F(HostThreads, RangesCoverEveryItemOnce) {
  host::set_threads(3);
  for (const int64_t count : {0, 1, 4, 5, 97, 1000}) {
    std::vector<std::atomic<int>> visits(count);
    host::share(count, 4, [&](int64_t first, int64_t end) {
      EXPECT_EQ(first % 4, 0);
      for (int64_t i = first; i < end; ++i) ++visits.at(i);
    });
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count);
  }
}

TEST_F(HostThreads, HelpersRoundAsTheCallerDoes) {
  host::set_threads(3);
  for (const int rounding : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(rounding);
    on_every_thread([&] { EXPECT_EQ(std::fegetround(), rounding); });
  }
}

TEST_F(HostThreads, AnExceptionReachesTheCaller) {
  host::set_threads(3);
  EXPECT_THROW(on_every_thread([] { throw std::length_error("thrown"); }), std::length_error);
}

TEST_F(HostThreads, AForkedChildStartsItsOwn) {
  host::set_threads(3);
  on_every_thread([] {});
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);
    on_every_thread([] {});
    host::set_threads(1);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(HostThreads, RowOperationsGiveTheSameBytes) {
  const HostTensor x({70, 13, 101, 5});
  const HostTensor other({70, 13, 101, 5}, Type::f32, 2);
  const HostTensor result({70, 13, 101, 5});
  kernels::ElementMapArguments sum{x, other, result};
  sum.result.op = kernels::kOpAdd;
  expect_same_bytes(sum, result);
  expect_same_bytes(kernels::NormArguments{x, result, 1e-5F}, result);
  expect_same_bytes(kernels::LayerNormArguments{x, result, 1e-5F}, result);
  expect_same_bytes(kernels::UnaryArguments{x, result, kernels::kUnaryGelu}, result);
  expect_same_bytes(kernels::GluArguments{x, other, result, kernels::kGeGlu, 0, 0, 0}, result);
  expect_same_bytes(kernels::SoftMaxArguments{x, other, {}, result, 0.5F, 0}, result);

  const HostTensor positions({101, 1, 1, 1}, Type::i32);
  std::iota(positions.as<int32_t>().begin(), positions.as<int32_t>().end(), 0);
  expect_same_bytes(
      kernels::RopeArguments{
          x, positions, {}, result, 0, 66, kernels::kRopeNormal, 0, 0, 1e4F, 1, 0, 1, 32, 1, {}},
      result);

  const HostTensor halves({101, 35, 130, 1}, Type::f16);
  expect_same_bytes(kernels::CopyArguments{x, halves}, halves);

  const HostTensor targets({13, 1, 1, 1}, Type::i64);
  std::iota(targets.as<int64_t>().rbegin(), targets.as<int64_t>().rend(), 0);
  expect_same_bytes(kernels::SetRowsArguments{x, targets, result}, result);
}

TEST_F(HostThreads, ProductsAndAttentionGiveTheSameBytes) {
  for (const Type type : {Type::f32, Type::f16, Type::q8_0}) {
    for (const int64_t columns : {1, 7}) {
      const HostTensor weights({1056, 301, 1, 1}, type);
      const HostTensor x({1056, columns, 2, 1});
      const HostTensor result({301, columns, 2, 1});
      expect_same_bytes(kernels::MulMatArguments{weights, x, result, {}}, result);
    }
  }
  const HostTensor q({64, 5, 6, 1});
  const HostTensor cache({64, 300, 2, 1}, Type::f16);
  const HostTensor result({64, 6, 5, 1});
  expect_same_bytes(kernels::FlashAttentionArguments{q, cache, cache, {}, result, 0.125F, 0}, result);
}

TEST_F(HostThreads, OnlyFewLongRowsAreCutIntoColumnBlocks) {
  const auto blocks = [](int64_t rows, int64_t length, unsigned threads) {
    const host::ColumnBlocks cut = host::column_blocks(rows, length, threads);
    return std::pair<int, int>(cut.count, cut.width);
  };
  EXPECT_EQ(blocks(1, 786432, 4), std::pair(4, 196608));
  EXPECT_EQ(blocks(3, 4000, 4), std::pair(3, 1280));
  EXPECT_EQ(blocks(1, 2048, 4), std::pair(2, 1024));
  EXPECT_EQ(blocks(1, 2047, 4), std::pair(1, 2047));
  EXPECT_EQ(blocks(4, 786432, 4), std::pair(1, 786432));
}

TEST_F(HostThreads, GetRowsGivesTheSameBytesInColumnBlocks) {
  for (const Type type : {Type::f32, Type::f16, Type::q8_0}) {
    for (const int64_t blocks : {101, 9001}) {
      const int64_t length = 32 * blocks + (type == Type::q8_0 ? 0 : 5);
      const HostTensor table({length, 2, 1, 1}, type);
      const HostTensor indices({2, 1, 1, 1}, Type::i32);
      const HostTensor result({length, 2, 1, 1});
      indices.as<int32_t>()[0] = 1;
      expect_same_bytes(kernels::GetRowsArguments{table, indices, result}, result);
    }
  }
}

TEST_F(HostThreads, ConcatGivesTheSameBytesOverFlattenedRows) {
  const std::array<int64_t, 4> half{3, 4099, 1, 2};
  const HostTensor a(half);
  const HostTensor b(half, Type::f32, 2);
  for (int32_t dimension = 0; dimension < 4; ++dimension) {
    std::array both = half;
    both[dimension] *= 2;
    const HostTensor result(both);
    const kernels::ConcatArguments arguments{a, b, result, dimension};
    host::optimisations.flattened_rows = false;
    host::run(arguments);
    const std::vector<uint8_t> by_matrices = result.bytes();
    host::optimisations.flattened_rows = true;
    expect_same_bytes(arguments, result);
    EXPECT_TRUE(result.bytes() == by_matrices);
  }
}

}  // namespace
}  // namespace etsim::test
