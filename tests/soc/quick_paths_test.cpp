// The quick ways to the chip's results, each against the plain one.
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "soc/isa/access.hpp"
#include "soc/isa/operands.hpp"
#include "soc/tensor/commands.hpp"
#include "soc/untimed/translator.hpp"
#include "tests/soc/random/program.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

using soc::untimed::Turn;

uint32_t awkward_word(std::mt19937_64& random) {
  constexpr std::array<uint32_t, 10> kEdges{0,           1,           31,          32,          0x8000'0000,
                                            0x7f80'0000, 0xff80'0000, 0x7fa0'0001, 0x3f80'0000, ~0U};
  return random() % 4 == 0 ? kEdges[random() % kEdges.size()] : static_cast<uint32_t>(random());
}

void scramble(isa::HartState& hart, std::mt19937_64& random) {
  for (size_t i = 1; i < 32; ++i)
    hart.x[i] = random() % 2 == 0 ? random() : static_cast<int32_t>(awkward_word(random));
  for (uint8_t& mask : hart.m) mask = random() % 4 != 0 ? isa::kAllLanes : random();
  for (isa::Vector& lanes : hart.f) {
    for (unsigned lane = 0; lane < isa::kLanes; ++lane) lanes[lane] = awkward_word(random);
  }
}

void expect_same_registers(const isa::HartState& actual, const isa::HartState& expected) {
  EXPECT_EQ(actual.pc, expected.pc);
  EXPECT_TRUE(std::ranges::equal(std::span(actual.x).first(32), std::span(expected.x).first(32)));
  EXPECT_EQ(actual.m, expected.m);
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(actual.f)), std::as_bytes(std::span(expected.f))));
}

// One instruction on random registers. A load finds its two lines among the recent ones.
void expect_translation(const isa::Operation& row, std::mt19937_64& random, const soc::AddressSpace& memory) {
  constexpr uint32_t kEcall = 0x73;
  uint32_t word = row.match | (random() & ~isa::fixed_bits(row.operands));
  if (row.operands.ends_with('r') && random() % 4 != 0) word |= 0x7000;
  const std::array words{word, kEcall};
  const isa::Program program(soc::kHeapBase, std::as_bytes(std::span(words)), false);
  const isa::Instruction& in = program.at(soc::kHeapBase);
  const uint8_t base = in.memory.shape == isa::Shape::block ? in.rs2 : in.rs1;
  if (in.unit == isa::Unit::load && base == 0) return;
  SCOPED_TRACE(isa::disassemble(word, soc::kHeapBase));

  isa::HartState hart{.pc = soc::kHeapBase};
  scramble(hart, random);
  soc::untimed::ShireView view(memory, 0);
  view.read(soc::kUserDramBase);
  view.read(soc::kUserDramBase + soc::kLineBytes);
  if (in.unit == isa::Unit::load)
    hart.x[base] = soc::kUserDramBase + random() % soc::kLineBytes - in.immediate;
  isa::HartState expected = hart;
  isa::Outcome outcome = isa::Outcome::next;
  bool is_slow = false;
  if (in.unit == isa::Unit::load) {
    const isa::Target target = isa::target_of(hart, in);
    is_slow = target.address % soc::kLineBytes + in.span_bytes > soc::kLineBytes ||
              (in.has(isa::kPacked) && hart.m[0] != isa::kAllLanes);
    if (!is_slow) isa::finish_load(expected, in, target, memory.line(target.address).at(target.address));
  } else {
    outcome = in.execute(expected, in);
  }
  const bool is_executed = !is_slow && outcome != isa::Outcome::illegal;
  if (is_executed && outcome == isa::Outcome::next) expected.pc += 4;

  Turn turn{&hart, view.lookups(), [](Turn&, const isa::Instruction&) { return false; }, 1};
  EXPECT_EQ(soc::untimed::make_translator(program)->run(turn), !is_slow && outcome != isa::Outcome::jumped);
  EXPECT_EQ(turn.left, is_executed ? 0 : 1);
  expect_same_registers(hart, expected);
}

TEST(Translator, DoesWhatEachRowOfTheTableDoes) {
  const std::array<std::byte, 4> nothing{};
  if (!soc::untimed::make_translator(isa::Program(0, nothing, false)))
    GTEST_SKIP() << "This build only interprets.";
  std::mt19937_64 random(1);
  std::vector<soc::Line> lines(8);
  for (soc::Line& line : lines)
    std::ranges::generate(line.bytes, [&] { return static_cast<std::byte>(random()); });
  soc::AddressSpace memory(soc::kPageBytes);
  memory.attach_dram(lines.front().bytes.data(), lines.size() * soc::kLineBytes);
  for (const auto table : {isa::standard_operations(), isa::vendor_operations()}) {
    for (const isa::Operation& row : table) {
      for (int trial = 0; row.unit <= isa::Unit::load && trial < 60 && !HasFailure(); ++trial)
        expect_translation(row, random, memory);
    }
  }
}

TEST(Translator, RunsRandomProgramsAsTheInterpreterDoes) {
  for (uint64_t seed = 1000; seed < 1012; ++seed) {
    const RandomProgram program = random_program(seed);
    const runtime::ElfFile elf = assemble_text(program.assembly);
    const auto run = [&](bool portable) {
      soc::Simulation simulation({}, 1);
      for (const runtime::ElfFile::Segment& segment : elf.segments())
        std::ranges::copy(elf.image().subspan(segment.file_offset, segment.file_size),
                          simulation.dram(segment.address, segment.file_size).begin());
      return simulation.run({.code = elf.code(),
                             .entry = elf.entry(),
                             .shire_mask = program.shire_mask,
                             .minion_mask = program.minion_mask,
                             .timed = false,
                             .portable = portable});
    };
    const soc::LaunchResult translated = run(false);
    const soc::LaunchResult interpreted = run(true);
    EXPECT_TRUE(translated.succeeded()) << seed;
    EXPECT_EQ(translated.returns, interpreted.returns) << seed;
    EXPECT_EQ(translated.instructions, interpreted.instructions) << seed;
  }
}

TEST(HalfDot, EightLanesAtOnceGiveTheBitsOfOneAtATime) {
  std::mt19937_64 random(2);
  unsigned left_over = 0;
  constexpr unsigned kTrials = 100'000;
  for (unsigned trial = 0; trial < kTrials; ++trial) {
    // Half of the trials have terms of a size that can cancel.
    const auto halves = [&] {
      return trial % 2 == 0 ? awkward_word(random) : (random() & 0x8703'8703) | 0x3800'3800;
    };
    const uint32_t a = halves();
    isa::Vector b{};
    isa::Vector c{};
    for (unsigned lane = 0; lane < isa::kLanes; ++lane) {
      b[lane] = halves();
      c[lane] = trial % 2 == 0 ? awkward_word(random) : (random() & 0x80e0'0003) | 0x3f00'0000;
    }
    const isa::Vector before = c;
    const unsigned lanes = trial % 8 == 0 ? 0x0f : 0xff;
    const unsigned left = soc::tensor::half_dot_lanes(a, b, c, lanes);
    left_over += std::popcount(left);
    for (unsigned lane = 0; lane < isa::kLanes; ++lane) {
      uint32_t flags = 0;
      const bool is_done = isa::bit(lanes & ~left, lane) && b[lane] != 0;
      ASSERT_EQ(uint32_t{c[lane]},
                is_done ? soc::tensor::half_dot(a, b[lane], uint32_t{before[lane]}, flags) : before[lane])
          << trial;
    }
  }
  EXPECT_LT(left_over, 2 * kTrials);
}

bool ignores_flags(const std::string& after_the_restore) {
  Bench bench("frflags t0\n flt.s a3, f1, f2\n fsflags t0\n" + after_the_restore);
  const soc::AddressRange code = bench.elf().code();
  return isa::Program(code.begin, bench.device().bytes(code.begin, code.size()), false).ignores_flags();
}

TEST(QuietCompare, LeavesTheFlagsIgnoredUnlessTheSavedOnesAreUsed) {
  EXPECT_TRUE(ignores_flags("li t0, 1\n mv a1, t0"));
  EXPECT_TRUE(ignores_flags("1: bnez a3, 1b\n ret"));
  EXPECT_FALSE(ignores_flags("mv a1, t0\n li t0, 1"));
  EXPECT_FALSE(ignores_flags("addi t0, t0, 1"));
  EXPECT_FALSE(ignores_flags("beqz a3, 1f\n li t0, 0\n 1: sd t0, 0(sp)\n ret"));
  EXPECT_FALSE(ignores_flags("jr a5"));
}

}  // namespace
}  // namespace etsim::test
