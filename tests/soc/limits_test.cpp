// What keeps a kernel, or a tight host, from taking the simulator down.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>

#include "soc/support/worker_pool.hpp"
#include "soc/zero_pages.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/refusal.hpp"

namespace etsim::test {
namespace {

constexpr uint64_t kGibibyte = uint64_t{1} << 30;

// In a fresh process, whose address space no earlier test has used.
#define EXPECT_UNDER_CAP(bytes, condition)                                                                  \
  GTEST_FLAG_SET(death_test_style, "threadsafe");                                                           \
  const rlimit cap{bytes, bytes};                                                                           \
  EXPECT_EXIT(std::_Exit(setrlimit(RLIMIT_AS, &cap) == 0 && condition ? 0 : 1), testing::ExitedWithCode(0), \
              "")

bool grows_in_place_until_refused() {
  soc::ZeroPages first(32 * kGibibyte);
  soc::ZeroPages second(32 * kGibibyte);
  for (soc::ZeroPages* pages : {&first, &second}) {
    pages->grow(1);
    std::byte* const start = pages->data();
    start[0] = std::byte{7};
    pages->grow(kGibibyte / 2);
    pages->grow(kGibibyte);
    start[kGibibyte - 1] = start[0];
    if (pages->data() != start || start[kGibibyte - 1] != std::byte{7}) return false;
  }
  return refusal([&] { first.grow(2 * kGibibyte); }).find("ulimit") != std::string::npos;
}

TEST(Limits, TheCardsMemoryGrowsInPlaceUnderACapOnAddressSpace) {
  EXPECT_UNDER_CAP(3 * kGibibyte, grows_in_place_until_refused());
}

bool gives_up_on_threads() {
  try {
    const soc::WorkerPool pool(32);
  } catch (const std::system_error&) {
    return true;
  }
  return false;
}

TEST(Limits, WorkersThatCannotAllStartDoNotHang) { EXPECT_UNDER_CAP(kGibibyte / 16, gives_up_on_threads()); }

TEST(Limits, AFloodOfWriteBacksStopsTheLaunchAndLeavesTheChipUsable) {
  soc::Config slow_memory;
  slow_memory.dram.line_interval_ps = 100'000;
  slow_memory.l2.kib = slow_memory.l3.kib = 64;
  // Locking a line zeroes it without a fetch, and pushes another out.
  Bench bench(R"(
      ld t0, floods
      beqz t0, 2f
      csrr t0, 0xcd0
      slli t0, t0, 23
      li t1, 0x8008000000 + 15
      add t0, t0, t1
      li t6, 64
  1:  csrw 0x8df, t0
      addi t0, t0, 1024
      j 1b
  2:  .data
  floods: .dword 1)",
              slow_memory);
  const runtime::LaunchReport flood = bench.run({.shire_mask = 1, .max_cycles = 1'500'000});
  ASSERT_THAT(flood.findings, testing::SizeIs(1));
  EXPECT_EQ(flood.findings.front().kind, "request-limit");

  bench.set<uint64_t>("floods", 0);
  EXPECT_TRUE(bench.run().succeeded());
}

}  // namespace
}  // namespace etsim::test
