// The vendor's known answers, executed on the simulated chip.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "sim/text/tsv.hpp"
#include "soc/isa/program.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

uint64_t hex(const std::string& text) { return std::stoull(text, nullptr, 16); }

// The kernel loads a hart from this, executes one instruction, and stores the hart back.
struct alignas(64) State {
  std::array<std::array<uint32_t, 8>, 32> f;
  std::array<uint64_t, 32> x;
  std::array<uint8_t, 128> memory;
  uint64_t masks;
  uint32_t frm;
  uint32_t fflags;
};

constexpr std::string_view kLoadAndStore = R"(
#define EACH_F .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
#define EACH_X .irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    .macro  execute index, word, base
    la      x31, states + STATE_BYTES * \index
    jal     load
    ld      x1, X + 8(x31)
    ld      x31, X + 248(x31)
    .4byte  \word
    sd      x1, X + 8(\base)
    sd      x31, X + 248(\base)
    mv      x31, \base
    jal     store
    .endm

    csrr    t0, hartid
    beqz    t0, rows
    return  0
load:
    EACH_F
    flq2    f\n, 32 * \n(x31)
    .endr
    ld      t0, MASKS(x31)
    mova.m.x t0
    lw      t0, FRM(x31)
    csrw    frm, t0
    csrw    fflags, zero
    EACH_X
    ld      x\n, X + 8 * \n(x31)
    .endr
    ret
store:
    EACH_X
    sd      x\n, X + 8 * \n(x31)
    .endr
    EACH_F
    fsq2    f\n, 32 * \n(x31)
    .endr
    mova.x.m t0
    sd      t0, MASKS(x31)
#if READ_FLAGS
    csrr    t0, fflags
    sw      t0, FFLAGS(x31)
#endif
    ret
rows:
)";

// A register that the instruction does not name, to hold the address of its state.
unsigned spare_register(uint32_t word) {
  unsigned spare = 5;
  while (spare == (word >> 7 & 31) || spare == (word >> 15 & 31) || spare == (word >> 20 & 31)) ++spare;
  return spare;
}

runtime::ElfFile kernel_for(const std::vector<sim::TsvRow>& rows, bool read_flags) {
  std::string body = fmt::format(
      "#define STATE_BYTES {}\n#define X {}\n#define MASKS {}\n#define FRM {}\n#define FFLAGS {}\n"
      "#define READ_FLAGS {:d}\n{}",
      sizeof(State), offsetof(State, x), offsetof(State, masks), offsetof(State, frm),
      offsetof(State, fflags), read_flags, kLoadAndStore);
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t word = hex(rows[i].text("word"));
    body += fmt::format("execute {}, {:#x}, x{}\n", i, word, spare_register(word));
  }
  return assemble_text(body + fmt::format(".bss\n.balign 64\nstates: .skip {}", sizeof(State) * rows.size()));
}

void assign(State& state, const std::vector<std::string>& assignments, uint64_t window) {
  for (const std::string& assignment : assignments) {
    const std::string key = assignment.substr(0, assignment.find('='));
    const std::string value = assignment.substr(key.size() + 1);
    if (key == "m") {
      state.masks = hex(value);
    } else if (key == "frm") {
      state.frm = hex(value);
    } else if (key == "mem") {
      for (size_t i = 0; i < state.memory.size(); ++i) state.memory[i] = hex(value.substr(2 * i, 2));
    } else if (key[0] == 'x') {
      state.x.at(std::stoi(key.substr(1))) = value[0] == '@' ? window + hex(value.substr(1)) : hex(value);
    } else {
      for (size_t lane = 0; lane < 8; ++lane)
        state.f.at(std::stoi(key.substr(1)))[lane] = hex(value.substr(9 * lane, 8));
    }
  }
}

// Noise in the registers that a row leaves out shows an instruction that touches them.
State noisy_state() {
  std::mt19937_64 random(1);
  State state{};
  for (auto& lanes : state.f) std::ranges::generate(lanes, std::ref(random));
  std::ranges::generate(state.x, std::ref(random));
  state.masks = 0xff;
  return state;
}

int64_t allowed_steps(const std::string& name, uint32_t expected) {
  const bool special = (expected >> 23 & 255) == 255 || expected << 1 == 0;
  if (special) return 0;
  return name == "flog.ps" ? 2 : name == "fexp.ps" || name == "frcp.ps" ? 1 : 0;
}

void expect_state(const State& actual, const State& expected, const std::string& name) {
  for (unsigned n = 0; n < 32; ++n) {
    EXPECT_EQ(actual.x[n], expected.x[n]) << "x" << n;
    if (actual.f[n] == expected.f[n]) continue;
    for (unsigned lane = 0; lane < 8; ++lane) {
      const uint32_t got = actual.f[n][lane];
      const uint32_t wanted = expected.f[n][lane];
      EXPECT_LE(std::abs(int64_t{got} - wanted), allowed_steps(name, wanted))
          << fmt::format("f{} lane {}: {:08x}, not {:08x}", n, lane, got, wanted);
    }
  }
  EXPECT_EQ(actual.memory, expected.memory);
  EXPECT_EQ(actual.masks, expected.masks);
  EXPECT_EQ(actual.fflags, expected.fflags);
}

void expect_vectors(bool read_flags) {
  const auto rows = sim::read_tsv(source_path("tests/data/isa/vectors.tsv"));
  ASSERT_EQ(rows.size(), 2684);
  Bench bench(kernel_for(rows, read_flags));
  const soc::AddressRange code = bench.elf().code();
  ASSERT_EQ(isa::Program(code.begin, bench.device().bytes(code.begin, code.size()), false).ignores_flags(),
            !read_flags);

  const State noise = noisy_state();
  const uint64_t states = bench.elf().symbol("states");
  std::vector<State> before(rows.size(), noise);
  std::vector<State> after;
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint64_t address = states + i * sizeof(State);
    before[i].x[spare_register(hex(rows[i].text("word")))] = address;
    assign(before[i], rows[i].words("in"), address + offsetof(State, memory));
    assign(after.emplace_back(before[i]), rows[i].words("out"), address + offsetof(State, memory));
    if (read_flags) after[i].fflags = hex(rows[i].text("fflags"));
  }
  for (const bool timed : {true, false}) {
    bench.device().write(states, std::as_bytes(std::span(before)));
    const auto report = bench.run({.shire_mask = 1, .minion_mask = 1, .timed = timed});
    ASSERT_TRUE(report.succeeded()) << report.findings.front().message;
    std::vector<State> actual(rows.size());
    bench.device().read(states, std::as_writable_bytes(std::span(actual)));
    for (size_t i = 0; i < rows.size(); ++i) {
      SCOPED_TRACE(
          fmt::format("{}, {}, {}", rows[i].place, rows[i].text("name"), timed ? "timed" : "untimed"));
      expect_state(actual[i], after[i], rows[i].text("name"));
    }
  }
}

TEST(Vectors, EveryRowGivesItsValuesAndFlags) { expect_vectors(true); }

TEST(Vectors, EveryRowGivesItsValuesOnTheHostsVectorUnit) { expect_vectors(false); }

struct alignas(64) HalfStep {
  std::array<uint32_t, 16> a;
  std::array<uint32_t, 16> b;
  std::array<uint32_t, 8> c;
  uint32_t overwrite;
  uint32_t fflags;
};

constexpr std::string_view kHalfSteps = R"(
    csrr    t0, hartid
    bnez    t0, 2f
    la      s0, steps
    li      s1, STEPS
    li      x31, 64
1:  ori     t0, s0, 1
    csrw    tensor_load, t0
    csrwi   tensor_wait, 0
    flq2    f0, 128(s0)
    lw      t0, 160(s0)
    li      t1, 1 << 12 | 1 << 1  // B in line 1; fp16
    or      t0, t0, t1
    csrw    fflags, zero
    csrw    tensor_fma, t0
    csrwi   tensor_wait, 7
    fsq2    f0, 128(s0)
#if READ_FLAGS
    csrr    t0, fflags
    sw      t0, 164(s0)
#endif
    addi    s0, s0, 192
    addi    s1, s1, -1
    bnez    s1, 1b
2:
    .bss
    .balign 64
steps: .skip 192 * STEPS
)";

TEST(Vectors, EveryHalfPrecisionTensorStepGivesItsValueAndFlags) {
  const auto rows = sim::read_tsv(source_path("tests/data/isa/tensor_fma16.tsv"));
  ASSERT_EQ(rows.size(), 600);
  for (const bool read_flags : {true, false}) {
    Bench bench(
        fmt::format("#define STEPS {}\n#define READ_FLAGS {:d}\n{}", rows.size(), read_flags, kHalfSteps));
    for (const bool timed : {true, false}) {
      for (size_t i = 0; i < rows.size(); ++i) {
        HalfStep step{};
        step.a.fill(hex(rows[i].text("a1")) | hex(rows[i].text("a2")) << 16);
        step.b.fill(hex(rows[i].text("b1")) | hex(rows[i].text("b2")) << 16);
        step.c.fill(hex(rows[i].text("c")));
        step.overwrite = hex(rows[i].text("first"));
        bench.set("steps", step, i);
      }
      ASSERT_TRUE(bench.run({.shire_mask = 1, .minion_mask = 1, .timed = timed}).succeeded());
      for (size_t i = 0; i < rows.size(); ++i) {
        SCOPED_TRACE(fmt::format("{}, timed {}, flags {}", rows[i].place, timed, read_flags));
        const auto step = bench.get<HalfStep>("steps", i);
        for (unsigned lane = 0; lane < 8; ++lane)
          EXPECT_EQ(step.c[lane], hex(rows[i].text(lane < 4 ? "result" : "c"))) << "lane " << lane;
        EXPECT_EQ(step.fflags, read_flags ? hex(rows[i].text("fflags")) : 0);
      }
    }
  }
}

}  // namespace
}  // namespace etsim::test
