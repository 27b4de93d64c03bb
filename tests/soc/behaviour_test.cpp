// What a kernel can see of the chip and its firmware.
#include <gmock/gmock.h>

#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

using testing::HasSubstr;

// A failed EXPECT returns minus its line in the kernel.
constexpr std::string_view kPrelude = R"(
#define EXPECT(register, value) li t5, value; beq register, t5, 99f; return (-__LINE__); 99:
#define ONLY_HART(id) csrr t4, hartid; li t5, id; beq t4, t5, 98f; return 0; 98:
#define CALL(number, first, second) li a0, number; li a1, first; li a2, second; ecall
#define CACHE_OP(csr, level, wait) fence; li t5, level << 58; or t5, t5, s0; csrw csr, t5; csrwi tensor_wait, wait
#define OWN_SCRATCHPAD 0xbf800000
#define OWN_REGISTERS 0x13ff40000
    .bss
    .balign 4096
data: .skip 8192
    .text
    la      s0, data
#line 1
)";

std::string with_prelude(const std::string& body) { return std::string(kPrelude) + body; }

soc::LaunchResult expect_success(const soc::LaunchResult& result) {
  for (const soc::Finding& finding : result.findings) ADD_FAILURE() << finding.message;
  return result;
}

class Kernel : public testing::TestWithParam<bool> {
 protected:
  static runtime::LaunchOptions on(uint32_t shires, uint32_t minions = 1) {
    return {.shire_mask = shires, .minion_mask = minions, .max_cycles = 1'000'000, .timed = GetParam()};
  }
  static soc::LaunchResult run(const std::string& body, const runtime::LaunchOptions& options = on(1)) {
    return Bench(with_prelude(body)).run(options);
  }
  static soc::Finding expect_finding(const std::string& body, const char* kind, const char* words) {
    SCOPED_TRACE(body);
    const auto findings = run(body).findings;
    EXPECT_EQ(findings.size(), 1);
    soc::Finding finding = findings.empty() ? soc::Finding{} : findings.front();
    EXPECT_EQ(finding.kind, kind);
    EXPECT_THAT(finding.message, HasSubstr(words));
    return finding;
  }
};
INSTANTIATE_TEST_SUITE_P(, Kernel, testing::Bool(),
                         [](auto mode) { return mode.param ? "timed" : "untimed"; });

TEST_P(Kernel, BadAccessesTrapWithTheirCause) {
  expect_finding("addi s0, s0, 16; flwl.ps f0, (s0)", "bad-address", "cause 5");
  expect_finding("addi s0, s0, 1; shg t0, (s0)", "bad-address", "cause 7");
  expect_finding("addi s0, s0, 4; amoaddg.d t0, t0, (s0)", "bad-address", "cause 7");
  expect_finding("li s0, OWN_SCRATCHPAD; amoaddl.w t0, t0, (s0)", "bad-address", "not local");
  expect_finding("li s0, OWN_SCRATCHPAD + 0x280000; lw t0, 0(s0)", "bad-address", "scratchpad");
  expect_finding("li s0, OWN_SCRATCHPAD; CACHE_OP(evict_va, 2, 6)", "bad-address", "bus error");
  expect_finding("li s0, OWN_REGISTERS; sw t0, 0xc0(s0)", "bad-address", "8 bytes");
  expect_finding("ret", "bad-address", "cause 1");
}

TEST_P(Kernel, IllegalInstructionsTrapWithTheirCause) {
  expect_finding("fsin.ps f0, f1", "illegal-instruction", "cause 30");
  expect_finding("csrr t0, cycle", "illegal-instruction", "hpmcounter3");
  expect_finding("csrw hartid, t0", "illegal-instruction", "read-only");
  expect_finding(".4byte 0x0020d07b /* fadd.ps, rounding mode 5 */", "illegal-instruction", "reserved");
  expect_finding("csrwi frm, 6; fadd.s f0, f1, f2", "illegal-instruction", "reserved");
  for (const std::string csr : {"tensor_load", "tensor_fma", "tensor_store"})
    EXPECT_EQ(
        expect_finding("ONLY_HART(1); csrw " + csr + ", zero", "illegal-instruction", "first hart").hart, 1);
}

TEST_P(Kernel, HartsStartAsTheFirmwareLeavesThem) {
  const auto result = run(R"(
    .irp r, ra, gp, tp, t0, t5, t6, s1, s11, a2, a7; or s2, s2, \r; .endr; EXPECT(s2, 0)
    csrr t0, hartid; li t1, 4160; mul t0, t0, t1; ld t1, 16(sp); add t0, t0, t1; EXPECT(t0, 0x8005800000)
    sub t0, t1, sp; EXPECT(t0, 32)
    ld t0, 0(a1); EXPECT(t0, 0x10000); ld t0, 8(a1); EXPECT(t0, 0x80000002); lw t0, 16(a1); EXPECT(t0, 600)
    mova.x.m t0; EXPECT(t0, 0xff); csrr t0, ucache_control; EXPECT(t0, 0x203)
    csrr t0, fcsr; EXPECT(t0, 0); csrr t0, mhartid; return_register t0)",
                          on(0x8000'0002, 4));
  EXPECT_EQ(expect_success(result).returns,
            (std::map<int64_t, uint32_t>{{68, 1}, {69, 1}, {1988, 1}, {1989, 1}}));
}

TEST_P(Kernel, BothScratchpadFormatsNameTheSameBytes) {
  expect_success(run(R"(ONLY_HART(128)
    li t0, 77; li s1, 0xc0000000 + (5 << 11) + (2 << 6) + 8; amoswapg.d zero, t0, (s1)
    li s1, OWN_SCRATCHPAD + 5 * 64; ld t0, 8(s1); EXPECT(t0, 77)
    li t0, 78; li s1, 0x80000000 + (9 << 23) + 3 * 64; amoswapg.d zero, t0, (s1)
    li s1, 0xc0000000 + (3 << 11) + (9 << 6); ld t0, 0(s1); EXPECT(t0, 78))",
                     on(4)));
}

TEST_P(Kernel, LockingZeroesALineAndACacheFaultOnlySetsAnErrorBit) {
  expect_success(run(R"(ONLY_HART(0)
    li t0, 5; sd t0, 8(s0); CACHE_OP(lock_va, 0, 6); ld t0, 8(s0); EXPECT(t0, 0)
    li s0, 0x1000; CACHE_OP(evict_va, 1, 6); csrr t0, tensor_error; EXPECT(t0, 0x80))"));
}

TEST_P(Kernel, SystemCallsAnswerInA0AndSetTheL1Mode) {
  expect_success(run(R"(ONLY_HART(0)
    li s1, 9; CALL(999, 0, 0); EXPECT(a0, -1); EXPECT(s1, 9)
    sd s1, 0(s0); CALL(11, 0, 0); EXPECT(a0, 0); amoorg.d t0, zero, (s0); EXPECT(t0, 9)
    sd s1, 64(s0); CALL(6, 0, 1); addi t1, s0, 64; amoorl.d t0, zero, (t1); EXPECT(t0, 9)
    csrwi ucache_control, 1; csrw tensor_load, s0; csrwi tensor_wait, 0; csrr t0, tensor_error; EXPECT(t0, 0x10)
    CALL(301, 0, 0); csrr t0, ucache_control; EXPECT(t0, 0))"));
  expect_finding("CALL(8, 3, 1)", "self-abort", "3");
  expect_finding("return -4", "negative-return", "-4");
}

TEST_P(Kernel, CreditsAreCountedAndOverflow) {
  expect_success(run(R"(ONLY_HART(0)
    li s1, OWN_REGISTERS; li s2, 1; sd s2, 0xc0(s1); sd s2, 0xc8(s1); sd s2, 0xc8(s1); sd s2, 0xc8(s1)
    fence; csrwi fcc, 1; ld t0, 0x100(s1); fence; csrr t0, fccnb; EXPECT(t0, 0x20001)
    csrr t0, tensor_error; EXPECT(t0, 0); li t0, 65535
1:  sd s2, 0xc0(s1); addi t0, t0, -1; bnez t0, 1b
    ld t0, 0x100(s1); fence; csrr t0, fccnb; EXPECT(t0, 0x20000); csrr t0, tensor_error; EXPECT(t0, 8))",
                     {.shire_mask = 1, .minion_mask = 1, .timed = GetParam()}));
}

TEST_P(Kernel, BarrierCountersAreAlsoRegisters) {
  expect_success(run(R"(ONLY_HART(0)
    li s1, OWN_REGISTERS + 0x100 + 8 * 7; li s2, 5 << 5 | 7
    csrrw t0, flb, s2; EXPECT(t0, 0); ld t0, 0(s1); EXPECT(t0, 1)
    li t0, 5; sd t0, 0(s1); fence; csrrw t0, flb, s2; EXPECT(t0, 1); ld t0, 0(s1); EXPECT(t0, 0))"));
}

TEST_P(Kernel, ALaunchThatCannotEndSaysWhy) {
  EXPECT_EQ(expect_finding("csrwi fcc, 1", "deadlock", "counter 1").hart_count, 2);
  expect_finding("ONLY_HART(0); li t0, 1 << 16 | 1 << 3 | 1; csrw tensor_reduce, t0; csrwi tensor_wait, 9",
                 "deadlock", "partner");
  expect_finding("1: lw t0, 0(s0); beqz t0, 1b", "cycle-limit", "changes nothing");
  expect_finding("1: addi t0, t0, 1; j 1b", "cycle-limit", "limit of 1000000");
}

TEST_P(Kernel, AFailedLaunchLeavesNothingBehind) {
  // Fails with credits, a half-full barrier, misses in flight and another L1 mode.
  Bench bench(with_prelude(R"(
    lw s1, 0(s0); csrr t0, fccnb; EXPECT(t0, 0); csrr t0, ucache_control; bnez s1, 1f; EXPECT(t0, 0x203)
    li t0, OWN_REGISTERS; ld t0, 0x100(t0); EXPECT(t0, 0); return 1
1:  li t0, 200 << 5; csrw flb, t0; csrwi ucache_control, 1; li t0, OWN_REGISTERS; li t1, -1; sd t1, 0xc0(t0)
    ld t0, 1024(s0); ld t1, 1088(s0); fdiv.s f0, f0, f0)"));
  for (int round = 0; round < 2; ++round) {
    bench.set("data", 1);
    EXPECT_FALSE(bench.run(on(3, 0xff)).succeeded());
    bench.set("data", 0);
    EXPECT_EQ(expect_success(bench.run(on(3, 0xff))).returns[1], 32);
  }
}

TEST_P(Kernel, SeveralShiresRewriteARowInPlaceAfterAllHaveReadIt) {
  Bench bench(with_prelude(R"(
    csrr t0, hartid; andi t1, t0, 1; bnez t1, 2f; add s1, s0, t0
    ld t1, 0(s0); ld t2, 64(s0); add t1, t1, t2; ld t2, 128(s0); add t1, t1, t2; ld t2, 192(s0); add t1, t1, t2
    sd t1, 0(s1)
2:)"));
  for (uint64_t shire = 0; shire < 4; ++shire) bench.set("data", shire + 1, 8 * shire);
  expect_success(bench.run(on(15)));
  for (uint64_t shire = 0; shire < 4; ++shire) EXPECT_EQ(bench.get<uint64_t>("data", 8 * shire), 10);
}

TEST_P(Kernel, HartsReadEachOthersSlotsAfterABarrierBeforeEitherReusesItsOwn) {
  const soc::LaunchResult result = expect_success(run(R"(
    csrr t0, hartid; slli t0, t0, 6; li s0, OWN_SCRATCHPAD; add s0, s0, t0; xori s1, s0, 64
    li t1, 7; sd t1, 0(s0); CACHE_OP(evict_va, 1, 6)
    li t1, 1 << 5; csrrw t1, flb, t1; beqz t1, 1f
    li t2, OWN_REGISTERS; sd t1, 0xc0(t2); sd t1, 0xd0(t2)
1:  csrwi fcc, 0; sd zero, -8(sp); ld s2, 0(s1)
    li t1, 100
2:  addi t1, t1, -1; bnez t1, 2b
    sd zero, 0(s0); CACHE_OP(evict_va, 1, 6)
    return_register s2)"));
  EXPECT_EQ(result.returns, (std::map<int64_t, uint32_t>{{7, 2}}));
}

TEST_P(Kernel, AHartClearsAFlagFromTheLastLaunchWhileItsSiblingWaitsForTheCache) {
  Bench bench(with_prelude(R"(
    li s0, OWN_SCRATCHPAD; csrr t0, hartid; beqz t0, 1f
    sd zero, 0(s0); CACHE_OP(evict_va, 1, 6); return 0
1:  .rept 40; CACHE_OP(evict_va, 1, 6); .endr
    ld s2, 0(s0); li t1, 7; sd t1, 0(s0); CACHE_OP(evict_va, 1, 6)
    return_register s2)"));
  for (int launch = 0; launch < 2; ++launch) {
    EXPECT_EQ(expect_success(bench.run(on(1))).returns[0], 2);
    EXPECT_EQ(bench.device()
                  .launch(bench.device().load(
                              test::assemble_text("li t0, 0xbf800000; ld t0, 0(t0); return_register t0")),
                          {}, on(1))
                  .returns[7],
              2);
  }
}

TEST_P(Kernel, AShireReadsWhatAnotherEvictsAsBothLeaveABarrier) {
  const soc::LaunchResult result = expect_success(run(R"(
    csrr t0, hartid; andi t1, t0, 1; beqz t1, 1f; return 7
1:  bnez t0, 2f
    li t1, 7; sd t1, 0(s0); li t1, 1; li t2, 0x1007400c0; sd t1, 0(t2)
    CACHE_OP(evict_va, 2, 6); return 7
2:  csrwi fcc, 0; li t1, 500
3:  addi t1, t1, -1; bnez t1, 3b
    ld s2, 0(s0); return_register s2)",
                                                      on(3)));
  EXPECT_EQ(result.returns, (std::map<int64_t, uint32_t>{{7, 4}}));
}

soc::LaunchResult timed(const std::string& body) { return expect_success(Bench(with_prelude(body)).run()); }

TEST(L1, EachModeHoldsItsNumberOfLinesAndNoMore) {
  for (const auto& [mode, capacity] :
       {std::pair<std::string, uint64_t>{"", 8}, {"csrwi ucache_control, 1", 32}, {"CALL(301, 0, 0)", 64}}) {
    for (const uint64_t lines : {capacity, 2 * capacity}) {
      const auto result =
          timed("ONLY_HART(0);" + mode + "\n.rept 2; mv s1, s0; li t0, " + std::to_string(lines) +
                "; 1: ld t1, 0(s1); fence; addi s1, s1, 64; addi t0, t0, -1; bnez t0, 1b; .endr");
      EXPECT_EQ(result.counters[soc::Counter::l1_misses], lines == capacity ? lines : 2 * lines) << mode;
    }
  }
}

TEST(L1, ALockedLineStaysUntilItIsUnlocked) {
  timed(R"(ONLY_HART(0)
#define SWEEP .irp i, 1,2,3,4,5,6,7,8; ld t1, 128 * \i(s0); fence; .endr
    CACHE_OP(lock_va, 0, 6); li t0, 5; sd t0, 0(s0); SWEEP; amoorl.d t0, zero, (s0); EXPECT(t0, 0)
    CACHE_OP(unlock_va, 0, 6); SWEEP; amoorl.d t0, zero, (s0); EXPECT(t0, 5))");
}

TEST(L1, TheFirmwareLocksAndFlushesBySetAndWay) {
  timed(R"(ONLY_HART(0)
#define LOCK(way, offset) li a0, 3; li a1, way << 55 | offset; add a1, a1, s0; ecall; csrr t0, tensor_error
    LOCK(2, 0); EXPECT(t0, 0); li s1, 5; sd s1, 0(s0); fence; amoorl.d t0, zero, (s0); EXPECT(t0, 0)
    CALL(2, 1 << 58 | 12 << 14 | 1 << 6, 0); amoorl.d t0, zero, (s0); EXPECT(t0, 0)
    CALL(2, 1 << 58 | 12 << 14 | 2 << 6, 0); amoorl.d t0, zero, (s0); EXPECT(t0, 5)
    LOCK(2, 128); EXPECT(t0, 0x20); csrw tensor_error, zero
    CALL(4, 2 << 55 | 12 << 6, 0); LOCK(2, 128); EXPECT(t0, 0))");
}

TEST(Prefetch, ALoadIsQuickerTheNearerItsLineWasBrought) {
  int64_t previous = 0;
  for (const std::string level : {"0", "1", "2", "3"}) {
    const auto result = timed("ONLY_HART(0); CACHE_OP(prefetch_va, " + level + R"(, 4)
    li t0, 200; 1: addi t0, t0, -1; bnez t0, 1b; .balign 64
    csrr s1, hpmcounter3; ld t0, 0(s0); mv t0, t0; csrr s2, hpmcounter3; sub s1, s2, s1; return_register s1)");
    const int64_t cycles = result.returns.rbegin()->first;
    EXPECT_GT(cycles, previous) << level;
    previous = cycles;
  }
}

TEST(PerformanceCounters, CountInstructionsAndMisses) {
  timed(R"(ONLY_HART(0)
    csrr s1, hpmcounter4; .rept 10; nop; .endr; csrr t0, hpmcounter4; sub t0, t0, s1; EXPECT(t0, 11)
    ld t0, 0(s0); ld t1, 8(s0); ld t2, 64(s0); fence; csrr t0, hpmcounter6; EXPECT(t0, 2))");
}

}  // namespace
}  // namespace etsim::test
