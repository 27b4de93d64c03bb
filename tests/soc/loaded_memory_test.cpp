// The memory system under load, as whole launches see it.
#include <gtest/gtest.h>

#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

// The first harts of shire 7 swap one word of shire 0's scratchpad for 20,000 cycles. One hart of shire 0
// counts its loads from the same sub-bank in the middle half of that time.
constexpr std::string_view kHotWord = R"(
    csrr t0, 0xcd0
    andi t1, t0, 1
    bnez t1, done
    li s0, 0x80040000
    csrr s1, hpmcounter3
    li s2, 20000
    add s2, s2, s1
    beqz t0, reader
    addi t0, t0, -7 * 64
    li t1, 2 * BUSY
    bgeu t0, t1, done
swap:
    amoswapg.w t1, t0, (s0)
    add t1, t1, t1
    csrr t1, hpmcounter3
    bltu t1, s2, swap
    j done
reader:
    li t2, 5000
    add s1, s1, t2
    sub s2, s2, t2
idle:
    csrr t1, hpmcounter3
    bltu t1, s1, idle
    addi s0, s0, 1024
    li s3, 0
load:
    flwl.ps f1, (s0)
    fmvz.x.ps t1, f1, 0
    add t1, t1, t1
    addi s3, s3, 1
    csrr t1, hpmcounter3
    bltu t1, s2, load
    return_register s3
done:
)";

TEST(LoadedMemory, AHotAtomicStarvesItsHomeShire) {
  const auto loads_with = [](const std::string& busy_minions) {
    const runtime::LaunchReport report =
        Bench(assemble_text(kHotWord, {"-DBUSY=" + busy_minions})).run({.shire_mask = 0x81});
    EXPECT_TRUE(report.succeeded()) << report.findings.front().message;
    return report.returns.rbegin()->first;
  };
  EXPECT_GT(loads_with("8"), 50);
  EXPECT_EQ(loads_with("28"), 1);
}

// Each hart reads 64 lines of its own that are in no cache, from a place that its argument gives.
constexpr std::string_view kColdReads = R"(
    ld s0, 0(a0)
    csrr t0, 0xcd0
    slli t0, t0, 12
    add s0, s0, t0
    li s1, 64
1:  ld t1, 0(s0)
    addi s0, s0, 64
    addi s1, s1, -1
    bnez s1, 1b
    fence
)";

TEST(LoadedMemory, TheDramKeepsNothingOfAnEarlierLaunch) {
  const auto cycles_after = [](uint32_t launch_ns, uint32_t earlier_minions) {
    soc::Config config;
    config.host.launch_first_shire_ns = config.host.launch_all_shires_ns = launch_ns;
    runtime::Device device(config);
    const runtime::LoadedKernel kernel = device.load(assemble_text(kColdReads));
    const auto read_fresh_lines = [&](uint32_t minions) {
      const uint64_t lines = device.allocate(uint64_t{soc::kHartsPerShire} << 12);
      return device.launch(kernel, std::as_bytes(std::span(&lines, 1)),
                           {.shire_mask = 1, .minion_mask = minions});
    };
    read_fresh_lines(earlier_minions);
    return read_fresh_lines(0xff).cycles;
  };
  EXPECT_EQ(cycles_after(0, 0xffffffff), cycles_after(91'234, 1));
}

TEST(LoadedMemory, TheFirmwaresLinesPushOthersOutOfTheL3) {
  const auto misses_of_a_repeat = [](uint32_t firmware_lines) {
    soc::Config config;
    config.l3.kib = 256;  // as much in all as the harts read
    config.host.firmware_lines = firmware_lines;
    runtime::Device device(config);
    const runtime::LoadedKernel kernel = device.load(assemble_text(kColdReads));
    const uint64_t lines = device.allocate(uint64_t{8} << 20);
    device.launch(kernel, std::as_bytes(std::span(&lines, 1)), {.timed = false});
    return device.launch(kernel, std::as_bytes(std::span(&lines, 1))).counters[soc::Counter::l3_misses];
  };
  EXPECT_LT(misses_of_a_repeat(0), 1000);
  EXPECT_GT(misses_of_a_repeat(16), 2048 * 16);
}

}  // namespace
}  // namespace etsim::test
