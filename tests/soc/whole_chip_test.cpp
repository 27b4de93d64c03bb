// One kernel that uses most units, under every way of simulating it and every configuration.
#include <gmock/gmock.h>

#include <bit>
#include <random>

#include "soc/simulation.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/refusal.hpp"

namespace etsim::test {
namespace {

// Each hart sums lines of a table and hands twice the sum to its sibling through memory and a barrier, which
// adds it to `total`. Minions n and n + 8 add two tensor products, 3 * 3 each. The return value holds a
// ticket, so it depends on the order in which the whole chip reached an atomic.
constexpr std::string_view kMixed = R"(
    csrr s0, hartid; slli t0, s0, 7; la s1, slots; add s1, s1, t0
    li t3, 3
2:  la t0, table; andi t1, s0, 15; slli t1, t1, 10; add t0, t0, t1; li s2, 0
    .rept 16; lw t1, 0(t0); add s2, s2, t1; addi t0, t0, 64; .endr
    addi t3, t3, -1; bnez t3, 2b
    li t0, 7; mul s2, s2, t0; divu s2, s2, t0
    fbcx.ps f4, s2; fcvt.ps.pw f4, f4; fadd.ps f4, f4, f4; fcvt.pw.ps f4, f4; fsw.ps f4, 0(s1)
    fence; li t0, 2 << 58; or t0, t0, s1; csrw evict_va, t0; csrwi tensor_wait, 6
    li t0, (2 * MINIONS - 1) << 5; csrrw t0, flb, t0; beqz t0, 1f
    li t0, 0x13ff400c0; li t1, MINION_MASK; sd t1, 0(t0); sd t1, 16(t0)
1:  csrwi fcc, 0
    xori t0, s1, 128; lw s2, 28(t0); la t0, total; amoaddg.d zero, s2, (t0)
    andi t0, s0, 1; bnez t0, 3f
    la t0, threes; csrw tensor_load, t0; csrwi tensor_wait, 0; csrwi tensor_fma, 1; csrwi tensor_wait, 7
    xori t0, s0, 16; slli t0, t0, 2; andi t1, s0, 16; seqz t1, t1; or t0, t0, t1; li t1, 1 << 16; or t0, t0, t1
    csrw tensor_reduce, t0; csrwi tensor_wait, 9
    addi t0, s1, 64; csrw tensor_store, t0; csrwi tensor_wait, 8
3:  li t0, 0x80000000 + (5 << 23); li t1, 1; amoaddg.d s2, t1, (t0)
    slli s2, s2, 11; add s2, s2, s0; return_register s2
    .data
    .balign 4096
table: .rept 256; .4byte (. - table) / 64; .skip 60; .endr
threes: .rept 16; .float 3; .endr
total: .skip 64
    .bss
    .balign 256
slots: .skip 2048 * 128
)";

class Mixed {
 public:
  explicit Mixed(uint32_t minions)
      : minions_(minions),
        elf_(assemble_text(kMixed, {"-DMINIONS=" + std::to_string(std::popcount(minions)),
                                    "-DMINION_MASK=" + std::to_string(minions)})) {}

  // Also checks what the kernel computed.
  soc::LaunchResult run(uint32_t shires, const soc::Config& config = {}, unsigned threads = 1,
                        bool portable = false) const {
    soc::Simulation simulation(config, threads);
    for (const auto& segment : elf_.segments()) {
      std::ranges::copy(elf_.image().subspan(segment.file_offset, segment.file_size),
                        simulation.dram(segment.address, segment.file_size).begin());
    }
    soc::LaunchResult result = simulation.run({.code = elf_.code(),
                                               .entry = elf_.entry(),
                                               .shire_mask = shires,
                                               .minion_mask = minions_,
                                               .portable = portable});
    for (const soc::Finding& finding : result.findings) ADD_FAILURE() << finding.message;
    const auto word = [&](const char* label, uint64_t offset) {
      uint32_t value = 0;
      std::memcpy(&value, simulation.dram(elf_.symbol(label) + offset, 4).data(), 4);
      return value;
    };
    uint32_t total = 0;
    for (unsigned hart = 0; hart < 2048; ++hart) {
      if ((shires >> hart / 64 & minions_ >> hart / 2 % 32 & 1) == 0) continue;
      total += 2 * (256 * (hart % 16) + 120);
      const float product = hart % 2 != 0 ? 0 : (hart & 16) != 0 ? 9 : 18;
      EXPECT_EQ(std::bit_cast<float>(word("slots", 128 * hart + 64)), product) << "hart " << hart;
    }
    EXPECT_EQ(word("total", 0), total);
    return result;
  }

 private:
  uint32_t minions_;
  runtime::ElfFile elf_;
};

soc::Config with(std::string_view name, uint32_t value) {
  const auto keys = soc::config_keys();
  const auto key = std::ranges::find(keys, name, &soc::ConfigKey::name);
  if (key == keys.end()) throw std::out_of_range(std::string(name));
  soc::Config config;
  key->value(config) = value;
  return config;
}

void expect_same(const soc::LaunchResult& a, const soc::LaunchResult& b) {
  EXPECT_EQ(a.cycles, b.cycles);
  EXPECT_EQ(a.returns, b.returns);
  for (size_t i = 0; i < soc::kCounterNames.size(); ++i)
    EXPECT_EQ(a.counters.values[i], b.counters.values[i]) << soc::kCounterNames[i].name;
}

TEST(Determinism, NeitherHostThreadsNorHostSimdChangeAnything) {
  const Mixed kernel(~0U);
  const auto reference = kernel.run(~0U);
  EXPECT_GT(reference.counters[soc::Counter::mesh_messages], 10'000);
  for (const unsigned threads : {2, 5}) expect_same(kernel.run(~0U, {}, threads), reference);
  expect_same(kernel.run(~0U, {}, 1, true), reference);
}

// With more minions in a neighbourhood, their order at the shared L0 depends on the window.
TEST(Determinism, TheWindowChangesNoCycleForOneMinionInEachNeighbourhood) {
  const Mixed kernel(0x0101'0101);
  const auto run = [&](uint32_t window) {
    soc::LaunchResult result = kernel.run(~0U, with("chip.window_cycles", window));
    // These three differ by about one in a thousand between windows, or less.
    result.counters[soc::Counter::l0_fetches] = result.counters[soc::Counter::l0_misses] = 0;
    result.counters[soc::Counter::mesh_wait_cycles] = 0;
    return result;
  };
  const auto reference = run(1);
  for (const uint32_t window : {7, 32}) expect_same(run(window), reference);
}

TEST(Configuration, ValuesOutOfRangeAreRefusedByName) {
  for (const soc::ConfigKey& key : soc::config_keys()) {
    for (const uint32_t value : {key.minimum - 1, key.maximum + 1}) {
      const soc::Config config = with(key.name, value);
      EXPECT_THAT(refusal([&] { soc::validate(config); }),
                  testing::StartsWith(std::string(key.name) + " must"));
    }
  }
  EXPECT_EQ(refusal([] { soc::validate(with("l2.kib", 384)); }), "l2.kib must be a power of two, not 384");
}

TEST(Configuration, BothEndsOfEveryRangeComputeTheRightResult) {
  const Mixed kernel(0x0303);
  for (const soc::ConfigKey& key : soc::config_keys()) {
    for (const uint32_t value : {key.minimum, key.maximum}) {
      SCOPED_TRACE(testing::Message() << key.name << " = " << value);
      const soc::Config config = with(key.name, value);
      EXPECT_NO_THROW(kernel.run(config.chip.shires == 1 ? 1 : 3, config));
    }
  }
}

TEST(Configuration, SeededCombinationsOfExtremesComputeTheRightResult) {
  const Mixed kernel(0x0303);
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    soc::Config config;
    for (const soc::ConfigKey& key : soc::config_keys())
      key.value(config) = std::array{key.minimum, key.maximum, key.value(config)}[random() % 3];
    EXPECT_NO_THROW(kernel.run(config.chip.shires == 1 ? 1 : 3, config));
  }
}

TEST(Configuration, ALargerL1SavesCyclesAndAFasterClockSavesOnlyTime) {
  const Mixed kernel(0x0101);
  const auto base = kernel.run(1);
  const auto larger = kernel.run(1, with("l1.hart_bytes", 2048));
  EXPECT_LT(larger.cycles, base.cycles);
  EXPECT_LT(larger.counters[soc::Counter::l1_misses], base.counters[soc::Counter::l1_misses] / 2);
  const auto faster = kernel.run(1, with("clock.minion_mhz", 800));
  EXPECT_GT(faster.cycles, base.cycles);  // the mesh and DRAM keep their own clocks
  EXPECT_LT(faster.cycles * 600, base.cycles * 800);
}

}  // namespace
}  // namespace etsim::test
