#include "tests/soc/random/program.hpp"

#include <array>
#include <string_view>

#include "tests/soc/random/compute.hpp"
#include "tests/soc/random/memory.hpp"
#include "tests/soc/random/source.hpp"
#include "tests/soc/random/team.hpp"
#include "tests/soc/random/tensor.hpp"
#include "tests/soc/random/values.hpp"

namespace etsim::test {
namespace {

constexpr int kEpisodes = 24;

constexpr std::string_view kDefinitions = R"(
    .equ WAIT_LOAD, 0; .equ WAIT_LOAD_L2, 2; .equ WAIT_PREFETCH, 4; .equ WAIT_CACHE_OPS, 6
    .equ WAIT_FMA, 7; .equ WAIT_STORE, 8; .equ WAIT_REDUCE, 9; .equ WAIT_QUANT, 10
    .equ OWN_CREDITS, 0x13ff400c0

    .macro fold value               # the shift lets the high bits reach the low ones
    add t2, t2, \value
    mul t2, t2, gp
    srli t0, t2, 29
    xor t2, t2, t0
    .endm

    .macro fold_lanes vector
    .irp lane, 0, 1, 2, 3, 4, 5, 6, 7
    fmvz.x.ps t0, \vector, \lane
    add t2, t2, t0
    mul t2, t2, gp
    .endr
    .endm

    .macro scratchpad_region offset # s0: from a shire's number to region t0 of its scratchpad
    slli s0, s0, 23
    slli t0, t0, 10
    add s0, s0, t0
    li t0, 0x80000000 + \offset
    add s0, s0, t0
    .endm

    .macro evict_region level, stride=64
    fence
    li t0, \level << 58 | 15
    add t0, t0, s0
    li x31, \stride
    csrw evict_va, t0
    csrwi tensor_wait, WAIT_CACHE_OPS
    .endm

    .macro wait_for_everything
    .irp event, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
    csrwi tensor_wait, \event
    .endr
    .endm
)";

constexpr std::string_view kSubroutines = R"(
fill_region:                        # copies 1 KB from t0 to s0
    addi t1, s0, 1024
1:  flq2 f0, 0(t0)
    fsq2 f0, 0(s0)
    addi t0, t0, 32
    addi s0, s0, 32
    bne s0, t1, 1b
    ret

hash_region:                        # 16 lines from s0, t1 bytes apart
    slli sp, t1, 4
    add sp, sp, s0
1:  .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    ld t0, \offset(s0)
    fold t0
    .endr
    add s0, s0, t1
    bne s0, sp, 1b
    slli t1, t1, 4
    sub s0, s0, t1
    ret

hash_registers:
    .irp n, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    fold x\n
    .endr
    .if READS_FLAGS
    csrr t0, fcsr
    fold t0
    .endif
    .irp csr, frm, tensor_mask, tensor_error
    csrr t0, \csr
    fold t0
    .endr
    mova.x.m t0
    fold t0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    fold_lanes f\n
    .endr
    .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    fold_lanes f\n
    .endr
    ret
)";

class Generator {
 public:
  explicit Generator(uint64_t seed) : source_(seed) {}

  RandomProgram generate() {
    source_.write(kDefinitions);
    // The model has quicker arithmetic for kernels that never look at the flags.
    source_.write(".equ READS_FLAGS, [0|1]");
    write_start();
    for (int episode = 0; episode < kEpisodes; ++episode) {
      source_.format("// episode {}", episode);
      write_episode();
      source_.write("jal hash_registers");
    }
    write_end();
    source_.write(kSubroutines);
    write_value_table(source_);
    memory_.write_storage();
    team_.write_storage();
    return {source_.text(), team_.shire_mask(), team_.minion_mask()};
  }

 private:
  void write_start() {
    source_.write("li gp, 0x9e3779b97f4a7c15; csrr t2, hartid");
    source_.format("li t0, {}; remu t0, t2, t0; slli t0, t0, 6; lla tp, values; add tp, tp, t0",
                   kHartSkewBytes / 64 + 1);
    memory_.write_initialisation();
    tensor_.write_row_mask();
    for (int n = 0; n < 32; ++n) {
      point_at_values(source_, any_values(source_));
      source_.format("flq2 f{}, 0(t0)", n);
      if (n >= kFirstDataRegister) source_.format("ld x{}, 32(t0)", n);
    }
  }

  void write_episode() {
    const int roll = source_.between(0, 19);
    if (roll < 4) {
      write_control_flow(source_, 40, [&] { write_register_instruction(source_); });
    } else if (roll < 11) {
      write_accesses();
    } else if (roll < 12) {
      source_.one_in(2) ? team_.write_exchange(memory_) : team_.write_shared_updates();
    } else {
      tensor_.write_episode();
    }
  }

  void write_accesses() {
    const Region region = memory_.any_region();
    memory_.open(region, source_.pick(std::array{Path::plain, Path::plain, Path::local, Path::global}));
    write_control_flow(source_, 40, [&] {
      source_.one_in(2) ? memory_.write_access() : write_register_instruction(source_);
    });
    if (source_.one_in(4)) memory_.write_hash(region);
  }

  void write_end() {
    source_.write("// end");
    for (int region = 0; region < kRegions; ++region) memory_.write_hash(static_cast<Region>(region));
    source_.write("srli t2, t2, 33; return_register t2");
  }

  RandomSource source_;
  RandomTeam team_{source_};
  RandomMemory memory_{source_};
  RandomTensor tensor_{source_, memory_, team_};
};

}  // namespace

RandomProgram random_program(uint64_t seed) { return Generator(seed).generate(); }

}  // namespace etsim::test
