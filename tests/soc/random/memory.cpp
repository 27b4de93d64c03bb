#include "tests/soc/random/memory.hpp"

#include "tests/soc/random/values.hpp"

namespace etsim::test {
namespace {

constexpr int kRemoteScratchpadOffset = 0x80000;
constexpr int kStripedScratchpadOffset = 0x100000;

constexpr bool in_dram(Region region) { return region == Region::dram || region == Region::more_dram; }

constexpr std::array kPlainAccesses{
    "[lb|lbu|lh|lhu|lw|lwu|ld] [x], [0..1016](s0)",
    "[lb|lbu|lh|lhu|lw|lwu|ld] [x], [0..1016/8](s0)",
    "[sb|sh|sw|sd] [x], [0..1016](s0)",
    "[sb|sh|sw|sd] [x], [0..1016/8](s0)",
    // Crowded round the end of a line, so that they overlap and split.
    "[sb|sh|sw|sd] [x], [54..68](s0); [lbu|lh|lw|ld] [x], [54..68](s0)",
    "[fsw.ps|fsq2] [f], [24..72](s0); [flw.ps|flq2|fbc.ps] [f], [24..72](s0)",
    "addi t0, s0, 1024; [ld|sd|lw|sw] [x], [-1024..-8](t0)",
    "c.[lw|sw] [c], [0..124/4](s0)",
    "c.[ld|sd] [c], [0..248/8](s0)",
    "c.[lwsp|swsp] [X], [0..252/4](sp)",
    "c.[ldsp|sdsp] [X], [0..504/8](sp)",
    "[flw|fsw|fbc.ps] [f], [0..1020](s0)",
    "[flw.ps|fsw.ps|flq2|fsq2] [f], [0..992](s0)",
    "addi t0, s0, 1024; [flw.ps|fsw.ps|flq2|fsq2] [f], [-1024..-32/32](t0)",
    "addi t0, s0, [0..1023]; [fg32|fsc32][b|h|w].ps [f], [x](t0)",
    "fandi.pi [F], [f], 511; faddi.pi [F], [F], -256; addi t0, s0, [256..764]; "
    "[fg|fsc][b|h|w].ps [f], [F](t0)",
};

// In these {0} stands for `l` or `g`.
constexpr std::array kBypassingAccesses{
    "addi t0, s0, [0..992/32]; flw{0}.ps [f], (t0)",
    "addi t0, s0, [0..992/32]; mov.m.x m0, zero, 255; fsw{0}.ps [f], (t0)",
    "addi t0, s0, [0..1023]; sb{0} [x], (t0)",
    "addi t0, s0, [0..1022/2]; sh{0} [x], (t0)",
    "fandi.pi [F], [f], 511; addi t0, s0, [0..512]; [fg|fsc]b{0}.ps [f], [F](t0)",
    "fandi.pi [F], [f], 510; addi t0, s0, [0..512/2]; [fg|fsc]h{0}.ps [f], [F](t0)",
    "fandi.pi [F], [f], 508; faddi.pi [F], [F], -512; addi t0, s0, [512..1024/4]; "
    "[fg|fsc]w{0}.ps [f], [F](t0)",
};

constexpr std::array kAtomics{
    "addi t0, s0, [0..1020/4]; amo[add|swap|and|or|xor|min|max|minu|maxu|cmpswap]{0}.w [x], [x], (t0)",
    "addi t0, s0, [0..1016/8]; amo[add|swap|and|or|xor|min|max|minu|maxu|cmpswap]{0}.d [x], [x], (t0)",
    // A comparison that succeeds.
    "addi t0, s0, [0..1016/8]; amoor{0}.d x31, zero, (t0); amocmpswap{0}.[w|d] [x], [x], (t0)",
    "fandi.pi [F], [f], [12|508]; addi t0, s0, [0..512/4]; "
    "famo[add|swap|and|or|xor|min|max|minu|maxu]{0}.pi [f], [F](t0)",
    "fandi.pi [F], [f], [12|508]; addi t0, s0, [0..512/4]; famo[min|max]{0}.ps [f], [F](t0)",
};

}  // namespace

RandomMemory::RandomMemory(RandomSource& source) : source_(source), remote_distance_(source.between(1, 31)) {}

void RandomMemory::write_initialisation() {
  for (int region = 0; region < kRegions; ++region) {
    open(static_cast<Region>(region), Path::plain);
    point_at_values(source_, any_values(source_));
    source_.write("jal fill_region");
  }
}

void RandomMemory::write_storage() { source_.format(".bss; .balign 64; dram: .skip {}", kMostHarts * 2048); }

void RandomMemory::point_at_dram_of_other_hart() {
  source_.write("slli t0, t0, 11; lla s0, dram; add s0, s0, t0");
}

void RandomMemory::point_at(Region region) {
  source_.write("csrr t0, hartid");
  switch (region) {
    case Region::dram: point_at_dram_of_other_hart(); break;
    case Region::more_dram:
      point_at_dram_of_other_hart();
      source_.write("addi s0, s0, 1024");
      break;
    case Region::own_scratchpad:
      source_.write(own_shire_by_number_ ? "srli s0, t0, 6" : "li s0, 0x7f");
      source_.format("andi t0, t0, 63; scratchpad_region {}", kOwnScratchpadOffset);
      break;
    case Region::remote_scratchpad:
      source_.format("srli s0, t0, 6; addi s0, s0, {}; andi s0, s0, 31; scratchpad_region {}",
                     remote_distance_, kRemoteScratchpadOffset);
      break;
    case Region::striped_scratchpad:
      source_.format("slli t0, t0, 11; li s0, 0xc0000000 + 32 * {}; add s0, s0, t0",
                     kStripedScratchpadOffset);
      break;
  }
}

void RandomMemory::open(Region region, Path path) {
  const Path previous = std::exchange(path_of(region), path);
  // The two names of the own scratchpad may be exchanged only while the L1 holds none of it.
  if (region == Region::own_scratchpad && previous != Path::plain) own_shire_by_number_ = source_.one_in(2);
  open_ = region;
  point_at(region);
  source_.write("mv sp, s0");
  if (path != Path::plain) {
    const int nearest = in_dram(region) && path == Path::global ? 2 : 1;
    source_.format("evict_region [{}..{}]", nearest, in_dram(region) ? 3 : 1);
  } else if (previous != Path::plain) {
    source_.write("fence");
  }
}

void RandomMemory::write_access() {
  if (path_of(open_) != Path::plain) {
    write_bypassing_access();
  } else if (source_.one_in(10)) {
    write_cache_operation();
  } else {
    source_.write(source_.pick(kPlainAccesses));
  }
}

void RandomMemory::write_bypassing_access() {
  const bool global = path_of(open_) == Path::global;
  const bool atomic = (global || in_dram(open_)) && source_.one_in(2);  // local ones fault in a scratchpad
  std::string pattern = atomic ? source_.pick(kAtomics) : source_.pick(kBypassingAccesses);
  // A global atomic may not use the alias. This changes no register that the recorded answers depend on.
  if (atomic && open_ == Region::own_scratchpad && !own_shire_by_number_) {
    constexpr std::string_view kFromTheAlias = "addi t0, s0";
    pattern.replace(pattern.find(kFromTheAlias), kFromTheAlias.size(),
                    "csrr t0, hartid; srli t0, t0, 6; addi t0, t0, -0x7f; slli t0, t0, 23; add t0, t0, s0; "
                    "addi t0, t0");
  }
  source_.format(fmt::runtime(pattern), global ? 'g' : 'l');
}

// Only locking changes what the program sees; the others must lose nothing.
void RandomMemory::write_cache_operation() {
  const auto write_command = [&](std::string_view level, int most_lines) {
    source_.format("fence; li t0, [0|1] << 63 | {} << 58 | [0..448/64] | [0..{}]; add t0, t0, s0", level,
                   most_lines - 1);
  };
  const int id = source_.between(0, 1);
  source_.format("li x31, [64|128] + {}", id);
  switch (source_.between(0, 3)) {
    case 0:
      write_command(in_dram(open_) ? "[0..3]" : "[0|3]", 4);
      source_.format("csrw prefetch_va, t0; csrwi tensor_wait, WAIT_PREFETCH + {}", id);
      break;
    case 1:
      write_command("0", 2);
      source_.write("csrw lock_va, t0; csrwi tensor_wait, WAIT_CACHE_OPS");
      source_.write("csrw unlock_va, t0; csrwi tensor_wait, WAIT_CACHE_OPS");
      break;
    default:
      write_command(in_dram(open_) ? "[0..3]" : "[0..1]", 4);
      source_.write("csrw [evict_va|flush_va], t0; csrwi tensor_wait, WAIT_CACHE_OPS");
      break;
  }
}

void RandomMemory::write_hash(Region region) {
  if (region != Region::striped_scratchpad) {
    open(region, Path::plain);
    source_.write("li t1, 64; jal hash_region");
    return;
  }
  // Read back under the other address format, in which consecutive lines lie a shire apart.
  open(region, Path::local);
  source_.format("csrr t0, hartid; slli t0, t0, 6; li s0, 0x80000000 + {}; add s0, s0, t0",
                 kStripedScratchpadOffset);
  source_.write("li t1, 1 << 23; jal hash_region; evict_region 1, 1 << 23");
}

}  // namespace etsim::test
