// The device headers, their library, and the firmware's services behind them.
#include <gmock/gmock.h>

#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

constexpr std::string_view kEveryHeader = R"c(
#include <etsoc/common/utils.h>
#include <etsoc/isa/barriers.h>
#include <etsoc/isa/cacheops-umode.h>
#include <etsoc/isa/cacheops.h>
#include <etsoc/isa/flb.h>
#include <etsoc/isa/sync.h>
#include <etsoc/isa/tensors.h>
#include <system/abi.h>
#define LINE __attribute__((aligned(64)))
EXTERN_C int entry_point(void* arguments, const kernel_environment_t* environment);
int entry_point(void* arguments, const kernel_environment_t* environment) {
  (void)arguments, (void)environment;
  const unsigned hart = get_hart_id();
)c";

class DeviceLibrary : public ProgramTest {
 protected:
  runtime::ProcessResult cc(const std::string& name, std::string_view text, Words options = {}) const {
    options.insert(options.begin(), {ETSIM_PROGRAM, "cc", write_file(scratch(name), text), "-o", elf_});
    return runtime::run_process(options);
  }

  Outcome exec(const std::string& body, Words options = {}, const std::string& file = "k.c") const {
    const auto built = cc(file, std::string(kEveryHeader) + body + "\nreturn 0;\n}\n", {"-Wall", "-Wextra"});
    EXPECT_EQ(built.errors, "");
    options.insert(options.begin(), {"exec", elf_});
    return etsim(options);
  }

  // The body's et_assert holds with caches and without.
  void expect_holds(const std::string& body, const std::string& shires = "1") const {
    for (const auto& [mode, file] : {std::pair{"--check", "k.c"}, {"--untimed", "k.cpp"}}) {
      const Outcome outcome = exec(body, {mode, "--shires", shires}, file);
      EXPECT_EQ(outcome.status, 0) << mode << outcome.output << outcome.errors;
    }
  }

  std::string elf_ = scratch("k.elf");
};

TEST_F(DeviceLibrary, PrintsInEveryModeAndEvenBeforeATrap) {
  const std::string body = R"(if (hart == 5) et_printf("%d %s %#lx %.2f\n\033more", -7, "x", 255ul, 1.5);)";
  for (const char* mode : {"--check", "--untimed", "--sample", "--sample"}) {
    const Outcome outcome = exec(body, {mode});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_THAT(outcome.output, HasSubstr("hart 5: -7 x 0xff 1.50\n"));
    EXPECT_EQ(outcome.text("/printed/1"), "hart 5: \\x1bmore");
  }
  EXPECT_THAT(exec("et_assert(hart != 9)").output, HasSubstr("hart != 9 does not hold"));
  const Outcome flood = exec(R"(for (int i = 0; hart == 0 && i < 400; ++i) et_printf("%d", i);)",
                             {"--untimed", "--shires", "0xffffffff"});
  EXPECT_THAT(flood.output, testing::AllOf(HasSubstr("earlier lines are lost"), HasSubstr("hart 0: 399\n")));
}

TEST_F(DeviceLibrary, AtomicsLocksAndStringsCompute) {
  expect_holds(R"(
      static spinlock_t lock; static local_fcc_barrier_t barrier;
      static uint64_t sum[8] LINE; static uint8_t bytes[64] LINE;
      acquire_local_spinlock(&lock);
      atomic_store_local_64(sum, atomic_load_local_64(sum) + hart);
      FENCE release_local_spinlock(&lock);
      atomic_store_global_8(&bytes[hart], hart);
      FENCE
      if (!local_fcc_barrier(&barrier, 64, ~0U)) { init_fcc(FCC_0); return 0; }
      et_assert(atomic_compare_and_exchange_local_64(sum, 2016, 5) == 2016 && atomic_add_local_64(sum, 1) == 5)
      et_assert(atomic_load_global_16((uint16_t*)&bytes[6]) == 0x0706)
      char one[24], two[24];
      et_memset(one, 'a', 23), one[23] = 0;
      et_memcpy(two, one, 24), two[20] = 'b';
      et_assert(et_strlen(two + 1) == 22 && et_memcmp(one, two, 20) == 0 && et_memcmp(one, two, 21) < 0)
      init_fcc(FCC_0);)");
}

// Rows of 16 bytes stay in the coalescing buffers until they are drained.
TEST_F(DeviceLibrary, ATensorProductReachesAnotherShireThroughADrain) {
  const auto kernel = [](const std::string& drain) {
    return R"(
      static float a[16] LINE = {3}, b[16] LINE = {1, 2, 3, 4}; static uint32_t c[16] LINE;
      if (hart == 0) {
        tensor_load(0, 0, 0, 0, 0, (uint64_t)a, 0, 0, 64, 0);
        tensor_load(0, 0, 1, 0, 0, (uint64_t)b, 0, 0, 64, 1);
        tensor_wait(TENSOR_LOAD_WAIT_0), tensor_wait(TENSOR_LOAD_WAIT_1);
        tensor_fma(0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1);
        tensor_store(0, 0, 0, 0, (uint64_t)c, 0, 64);
        tensor_wait(TENSOR_STORE_WAIT);)" +
           drain + R"(;
        SEND_FCC(1, THREAD_0, FCC_1, 1);
      } else if (hart == 64) {
        WAIT_FCC(FCC_1);
        et_assert(atomic_load_global_32(&c[3]) == 0x41400000)
      })";
  };
  expect_holds(kernel("for (int bank = 0; bank < 4; ++bank) cb_drain(SHIRE_OWN, bank)"), "3");
  expect_holds(kernel("et_assert(syscall(SYSCALL_SHIRE_CACHE_BANK_OP, 0, 15, 10) == 0)"), "3");
  EXPECT_EQ(exec(kernel(""), {"--shires", "3"}).status, 1);
}

TEST_F(DeviceLibrary, TheFirmwareEvictsAnotherShiresL2) {
  expect_holds(R"(
      static uint32_t word[16] LINE;
      if (hart == 0) { atomic_store_local_32(word, 7); FENCE SEND_FCC(1, 0, 0, 1); }
      if (hart != 64) return 0;
      WAIT_FCC(0);
      et_assert(syscall(SYSCALL_SHIRE_CACHE_BANK_OP, 0, 15, 3) == 0 && atomic_load_global_32(word) == 7)
      et_assert(syscall(SYSCALL_SHIRE_CACHE_BANK_OP, 0, 0, 6) == 0)
      et_assert(syscall(SYSCALL_SHIRE_CACHE_BANK_OP, 0, 0, 9) == -1))",
               "3");
}

TEST_F(DeviceLibrary, TheSampledCountersCountAccesses) {
  const Outcome outcome = exec(R"(
      if (hart != 0) return 0;
      int64_t counts[2][3];
      for (int turn = 0; turn < 2; ++turn) {
        counts[turn][0] = syscall(SYSCALL_PMC_SC_SAMPLE, 0, 1, PMU_SC_PMC0);
        counts[turn][1] = syscall(SYSCALL_PMC_MS_SAMPLE, 1, PMU_MS_PMC0, 0);
        counts[turn][2] = syscall(SYSCALL_PMC_SC_SAMPLE, 9, 1, PMU_SC_PMC0);
        for (uint64_t i = 0; i < 800; ++i) et_assert(*(volatile int*)(0x8200000000 + 64 * i) == 0)
      }
      et_assert(counts[1][2] == 0 && syscall(SYSCALL_PMC_SC_SAMPLE, 0, 0, 3) == -1)
      return (counts[1][0] - counts[0][0]) / 10 * 1000 + (counts[1][1] - counts[0][1]) / 10;)");
  EXPECT_TRUE(outcome.json.at("returns").as_object().contains("20010")) << outcome.output;
}

TEST_F(DeviceLibrary, PrefetchedCodeRunsSooner) {
  const auto cycles = [&](const std::string& neighbourhoods) {
    const Outcome outcome = exec(R"(
        if (hart != 0) return 0;
        volatile uint64_t* const control = (uint64_t*)ESR_SHIRE(SHIRE_OWN, ICACHE_UPREFETCH);
        uint64_t code;
        __asm__ volatile("lla %0, 1f" : "=r"(code));
        *control = )" + neighbourhoods +
                                 R"(ul << 48 | (code & -64ul) | 63;
        while (*control == 0) {}
        const uint64_t start = et_get_timestamp();
        __asm__ volatile("1: .rept 2000\nc.nop\n.endr");
        return et_get_delta_timestamp(start);)");
    return std::stoi(std::prev(outcome.json.at("returns").as_object().end())->key());
  };
  EXPECT_LT(2 * cycles("1"), cycles("2"));
}

TEST_F(DeviceLibrary, TheMasterShireGivesItsUpperHarts) {
  const std::string body = R"(
      static uint32_t count[16] LINE;
      et_assert(environment->shire_mask == 0x100000001 && (hart < 64 || hart >= 2080))
      atomic_add_global_32(count, 1);
      while (hart == 2111 && atomic_load_global_32(count) != 96) {})";
  expect_holds(body, "0x100000001");
  EXPECT_EQ(exec(body, {"--shires", "0x100000001", "--profile"}).at("/returns/0"), 96);
}

TEST_F(DeviceLibrary, AllOfDramIsOpenButOnlySoManyPagesMayBeWritten) {
  const auto over_all = [](const std::string& access) {
    return "for (uint64_t page = hart; page < 300000; page += 64) ((volatile int*)0x8200000000)[page << 12]" +
           access;
  };
  EXPECT_EQ(exec(over_all(";"), {"--untimed"}).status, 0);
  EXPECT_EQ(exec(over_all(" = 1;"), {"--untimed"}).text("/findings/0/kind"), "memory-limit");
  EXPECT_EQ(exec("(void)hart; *(volatile int*)0x8800000000 = 1;").text("/findings/0/kind"), "bad-address");
  EXPECT_EQ(exec("*(volatile uint64_t*)ESR_HART(0, 0, hart, PORT1) = 1;").text("/findings/0/kind"),
            "unsupported-call");
}

TEST_F(DeviceLibrary, CcWritesOnlyWhatTheCardCanLoadAndStart) {
  const auto link = [&](const std::string& between, Words options, const std::string& start = "") {
    const std::string script =
        "SECTIONS { . = BASE_ADDRESS; .text : { *(.text*) } " + between + " .data : { *(.data* .sdata*) } }";
    options.insert(options.end(), {"-T", write_file(scratch("k.ld"), script)});
    const auto built = cc(
        "k.c", start + "static int a = 1; int *volatile t[] = {&a}; int entry_point(void) { return *t[0]; }",
        options);
    EXPECT_EQ(built.status == 0, built.errors.empty());
    return built.errors;
  };
  const std::string start = "int entry_point(void); void _start(void) { entry_point(); }";
  EXPECT_EQ(link("", {}), "");
  EXPECT_EQ(link("", {"-nostartfiles"}, start), "");
  EXPECT_THAT(link("", {"-nostartfiles"}), HasSubstr("has no entry"));
  EXPECT_THAT(link("", {"-nostartfiles", "-Wl,--emit-relocs"}, start), HasSubstr("crashes as it relocates"));
  EXPECT_THAT(link(". += 0x10000;", {}), HasSubstr("by their offsets in the file"));
  EXPECT_THAT(link("", {"-Wl,-N"}), HasSubstr("offset 0x1000"));
}

}  // namespace
}  // namespace etsim::test
