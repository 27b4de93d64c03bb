#include "tests/soc/random/tensor.hpp"

#include <algorithm>
#include <array>

#include "tests/soc/random/compute.hpp"

namespace etsim::test {
namespace {

enum Transform { kPlain, kInterleave8, kInterleave16, kTranspose8 = 5, kTranspose16, kTranspose32 };
enum ProductType { kFp32, kFp16, kInt8 = 3 };

constexpr int kScratchpadLines = 48;
constexpr std::string_view kReduceFunction = "[0|0|2|3|4|6|7|8] << 24";

int lines_read(int transform, int lines_written) {
  switch (transform) {
    case kPlain: return lines_written;
    case kInterleave8: return 4 * lines_written;
    case kInterleave16: return 2 * lines_written;
    case kTranspose8: return 64;
    case kTranspose16: return 32;
    default: return 16;
  }
}

Values operands_for(RandomSource& source, ProductType type) {
  const bool special = source.one_in(3);
  switch (type) {
    case kFp32: return special ? Values::special_floats : Values::ordinary_floats;
    case kFp16: return special ? Values::special_halves : Values::ordinary_halves;
    default: return Values::integers;
  }
}

// Each sets a bit of tensor_error and does nothing else. Address 0 is not memory.
constexpr std::array kMistakes{
    "li t0, [3|4] << 59; add t0, t0, tp; csrw tensor_load, t0",
    "li t0, [0|1|2|5|6|7] << 59 | [0..15]; csrw tensor_load, t0",
    "li t0, [0..15]; csrw tensor_load_l2, t0",
    "li t0, [0|1] << 48; csrw tensor_store, t0",
    "li t0, [1..2] << 58; csrw [evict_va|flush_va|prefetch_va], t0",
    // TenB selected but not loaded, loaded with the wrong length, and loaded but not selected.
    "li t0, 1 << 20 | [0|1|3] << 1; csrw tensor_fma, t0",
    "li t0, 1 << 52 | [0..2]; add t0, t0, tp; csrw tensor_load, t0; "
    "li t0, [3..15] << 47 | 1 << 20; csrw tensor_fma, t0",
    "li t0, 1 << 52; add t0, t0, tp; csrw tensor_load, t0; csrwi tensor_fma, 1",
    // Rows of 48 bytes, a team of three, and rows too long for the team.
    "li t0, [2 << 55|2 << 49|(3 << 55) + (1 << 49)|(1 << 55) + (3 << 49)]; csrw tensor_store, t0",
    // The minion itself as the partner, and a function that does not exist.
    "csrr t0, hartid; slli t0, t0, 2; li t1, 1 << 16 | [0|1]; or t0, t0, t1; csrw tensor_reduce, t0",
    "li t0, [1|5|9|15] << 24 | 1 << 16 | 1000 << 3 | 1; csrw tensor_reduce, t0",
};

}  // namespace

void RandomTensor::write_episode() {
  write_row_mask();
  switch (source_.between(0, 15)) {
    case 0:
    case 1:
    case 2: write_load_and_store(); break;
    case 3: write_load_to_l2(); break;
    case 4:
    case 5: write_quantisation(); break;
    case 6: write_register_store(); break;
    case 7: write_cooperative_store(); break;
    case 8: write_send_and_receive(); break;
    case 9: write_tree(); break;
    case 10: source_.one_in(4) ? write_with_scratchpad_off() : write_mistake(); break;
    default: write_products(); break;
  }
}

// The same on all harts, as cooperative loads need.
void RandomTensor::write_row_mask() {
  if (source_.one_in(3)) {
    source_.write("li t0, [0|1|2|255] << 56 | [8..40] << 32 | [0|1|3|254] << 24 | [8..40]");
    source_.write("li t1, ([-4..12] & 0xffff) << 32 | ([-4..12] & 0xffff)");
    source_.write("csrw tensor_conv_size, t0; csrw tensor_conv_ctrl, t1");
  } else {
    source_.write("li t0, [0..0xffff] | [0..0xffff]; csrw tensor_mask, t0");
  }
}

// Meanwhile the second thread goes on to its next episode, which it must be able to do undisturbed.
void RandomTensor::on_first_thread(const std::function<void()>& write_body) {
  const std::string end = source_.new_label();
  source_.format("csrr t0, hartid; andi t0, t0, 1; bnez t0, {}", end);
  write_body();
  source_.format("{}:", end);
}

// What an operation needs of x31 and the row mask it must have taken when it started.
void RandomTensor::wait(std::string_view event, int id) {
  if (source_.one_in(2)) source_.write("li x31, [0..4095]");
  if (source_.one_in(4)) write_row_mask();
  for (int i = source_.between(0, 2); i > 0; --i) write_integer_instruction(source_);
  source_.format("csrwi tensor_wait, WAIT_{} + {}", event, id);
}

RandomTensor::Load RandomTensor::any_load() {
  constexpr std::array kTransforms{kPlain,      kPlain,       kInterleave8, kInterleave16,
                                   kTranspose8, kTranspose16, kTranspose32};
  return {.first_line = source_.between(0, 63),
          .lines = source_.between(1, 16),
          .id = source_.between(0, 1),
          .transform = source_.pick(kTransforms),
          .masked = source_.one_in(3)};
}

// Reads no more than `available_lines` from the address in the register `base`.
void RandomTensor::start_load(const Load& load, std::string_view base, int available_lines,
                              bool cooperative) {
  const int steps = lines_read(load.transform, load.lines) - 1;
  const int widest = steps == 0 ? 1 : (available_lines - 1) / steps;
  const int stride = source_.between(std::min(widest, 1), std::min(widest, 4));
  source_.format("li x31, 64 * {} + {}", stride, load.id);
  source_.format(
      "li t0, {:d} << 63 | {:d} << 62 | {} << 59 | {} << 53 | {:d} << 52 | [0..{}] << 6 | "
      "[0..3] << 4 | {}",
      load.masked, cooperative, load.transform, load.first_line, load.to_tenb,
      available_lines - 1 - stride * steps, load.lines - 1);
  source_.format("add t0, t0, {}; csrw tensor_load, t0", base);
}

void RandomTensor::start_load_of_values(const Load& load, Values values) {
  const bool cooperative = team_.minion_mask() != 1 && source_.one_in(4);
  if (cooperative) {
    const int minions = (1 << team_.minions_per_neighbourhood()) - 1;
    const int group = 4 * (load.to_tenb ? 2 : load.id);  // loads in flight together need different ones
    if (team_.minions_per_neighbourhood() == 1 || source_.one_in(2)) {
      source_.format("li t0, {} << 16 | {} << 8 | {}", (1 << team_.neighbourhoods()) - 1, minions, group);
    } else {  // each neighbourhood is a group of its own
      source_.write("csrr t0, hartid; srli t0, t0, 4; andi t0, t0, 3; li t1, 1 << 16; sll t1, t1, t0");
      source_.format("or t0, t0, t1; li t1, {} << 8 | {}; or t0, t0, t1", minions, 16 + group);
    }
    source_.format("csrw tensor_coop, t0; lla t1, values + {}", offset_of(values));
  } else {
    source_.format("li t1, {}; add t1, t1, tp", offset_of(values));
  }
  start_load(load, "t1", kValueWindowBytes / 64, cooperative);
}

void RandomTensor::start_store_of_lines(int first_line, int lines) {
  source_.format("li t0, [0|0|0|1|2|3] << 62 | {} << 56 | {} << 51 | 1 << 48 | [0..{}] << 6", first_line,
                 lines - 1, kRegionLines - lines);
  source_.write("li x31, 64; add t0, t0, s0; csrw tensor_store, t0");
}

void RandomTensor::write_load_and_store() {
  const Load load = any_load();
  if (source_.one_in(2)) {
    memory_.open(memory_.any_region(), Path::local);
    on_first_thread([&] {
      start_load(load, "s0", kRegionLines, false);
      wait("LOAD", load.id);
    });
  } else {
    on_first_thread([&] {
      start_load_of_values(load, any_values(source_));
      wait("LOAD", load.id);
    });
  }
  const Region destination = memory_.any_region();
  memory_.open(destination, Path::global);
  on_first_thread([&] {
    start_store_of_lines(load.first_line, load.lines);
    wait("STORE");
  });
  memory_.write_hash(destination);
}

// Both threads may do this.
void RandomTensor::write_load_to_l2() {
  memory_.open(Region::own_scratchpad, Path::local);
  if (source_.one_in(2)) {
    memory_.open(Region::dram, Path::global);  // such a load does not look in the L2
  } else {
    source_.format("li s0, {}; add s0, s0, tp", offset_of(any_values(source_)));
  }
  const int lines = source_.between(1, kRegionLines);
  const int first_line = kOwnScratchpadOffset / 64 + source_.between(0, kRegionLines - lines);
  const int id = source_.between(0, 1);
  source_.format("li t0, [0|1] << 63 | {} << 48 | {} << 4 | {}; add t0, t0, s0", first_line / 4,
                 first_line % 4, lines - 1);
  source_.write("csrr t1, hartid; andi t1, t1, 63; slli t1, t1, 50; add t0, t0, t1");
  source_.format("li x31, {} + {}; csrw tensor_load_l2, t0", lines <= 8 ? "[64|128]" : "64", id);
  wait("LOAD_L2", id);
  memory_.write_hash(Region::own_scratchpad);
}

// A, B and a load that overlaps the products each have a third of the scratchpad.
void RandomTensor::write_products() {
  const ProductType type = source_.pick(std::array{kFp32, kFp16, kInt8});
  const Values values = operands_for(source_, type);
  const int a_line = source_.between(0, 63);
  const int b_line = (a_line + 16) % kScratchpadLines;
  on_first_thread([&] {
    start_load_of_values({.first_line = a_line, .id = 0}, values);
    start_load_of_values({.first_line = b_line, .id = 1}, values);
    wait("LOAD", 0);
    wait("LOAD", 1);
    for (int remaining = source_.between(1, 3); remaining > 0; --remaining) {
      const int steps = source_.one_in(3) ? 16 : source_.between(1, 16);
      const bool from_tenb = source_.one_in(3);
      if (from_tenb) start_load_of_values({.lines = steps, .id = 1, .to_tenb = true}, values);
      source_.format("li t0, [0|0|1] << 63 | [0|1|2|3|3] << 55 | [0..15] << 51 | {} << 47 | [0..15] << 43",
                     steps - 1);
      source_.format("li t1, {} << 21 | {:d} << 20 | {} << 12 | {} << 4 | {} << 1 | [0|1]",
                     type != kInt8 ? "0" : (remaining == 1 ? "[4..7]" : "[0..7]"), from_tenb, b_line, a_line,
                     static_cast<int>(type));
      source_.write("or t0, t0, t1; csrw tensor_fma, t0");
    }
    start_load_of_values({.first_line = (a_line + 32) % kScratchpadLines}, values);
    wait("FMA");
    wait("LOAD");
  });
}

void RandomTensor::write_quantisation() {
  const int line = source_.between(0, 63);
  uint64_t steps = 0;
  for (int count = source_.one_in(8) ? 10 : source_.between(0, 3); count > 0; --count) {
    steps = steps << 4 | source_.between(1, 10);
  }
  on_first_thread([&] {
    start_load_of_values({.first_line = line, .lines = 10}, any_values(source_));
    wait("LOAD");
    source_.format("li t0, [0..31] << 57 | [0..3] << 55 | [0..15] << 51 | {} << 45 | {:#x}", line, steps);
    source_.write("csrw tensor_quant, t0");
    wait("QUANT");
  });
}

// Not to another shire's scratchpad: part of a line would stay in the coalescing buffer, unseen by reads.
void RandomTensor::write_register_store() {
  const Region destination =
      source_.pick(std::array{Region::dram, Region::more_dram, Region::own_scratchpad});
  const int row_bytes = source_.pick(std::array{16, 32, 64});
  const int rows = source_.between(1, 16);
  const int stride = 16 * source_.between(row_bytes / 16, 4);
  const int last_start = 64 * kRegionLines - stride * (rows - 1) - row_bytes;
  memory_.open(destination, Path::global);
  on_first_thread([&] {
    source_.format("li t0, [0..3] << 62 | [0..31] << 57 | {} << 55 | {} << 51 | [0..{}/16]",
                   row_bytes / 16 - 1, rows - 1, last_start);
    source_.format("li x31, {}; add t0, t0, s0; csrw tensor_store, t0", stride);
    wait("STORE");
  });
  memory_.write_hash(destination);
}

// Two or four minions each supply a piece of every row, in the region of the first of them.
void RandomTensor::write_cooperative_store() {
  const int minions = std::min(team_.minions_per_neighbourhood(), source_.pick(std::array{2, 4}));
  const int piece_bytes = minions == 4 ? 16 : source_.pick(std::array{16, 32});
  memory_.open(Region::dram, Path::global);
  team_.write_barrier();
  on_first_thread([&] {
    source_.format("csrr t0, hartid; andi t1, t0, {}; xor t0, t0, t1", 2 * (minions - 1));
    memory_.point_at_dram_of_other_hart();
    source_.format("li t0, {}; mul t1, t1, t0; add s0, s0, t1", piece_bytes / 2);
    source_.format("li t0, [0..3] << 62 | [0..31] << 57 | {} << 55 | [0..15] << 51 | {} << 49",
                   piece_bytes / 16 - 1, minions - 1);
    source_.write("li x31, 64; add t0, t0, s0; csrw tensor_store, t0");
    wait("STORE");
  });
  team_.write_barrier();
  memory_.write_hash(Region::dram);
}

// The barrier is there because a minion can hear from only one partner at a time.
void RandomTensor::write_send_and_receive() {
  const uint32_t flipped_bits = source_.word() & team_.minion_bits();
  const int registers = source_.pick(std::array{0, 1, 1, 2, 7, 16, 32});
  team_.write_barrier();
  on_first_thread([&] {
    source_.format("csrr t1, hartid; srli t1, t1, 1; xori t0, t1, {}", flipped_bits);
    source_.write("[slt|sgt] t1, t1, t0; slli t0, t0, 3; or t0, t0, t1");
    source_.format("li t1, [0..31] << 57 | {} | {} << 16", kReduceFunction, registers);
    source_.write("or t0, t0, t1; csrw tensor_reduce, t0");
    wait("REDUCE");
  });
}

void RandomTensor::write_tree() {
  constexpr int kBroadcast = 2;
  constexpr int kReduce = 3;
  constexpr int kLevels = 7;
  const int first_register = source_.between(0, 31);
  const int registers = source_.between(1, 12);
  const auto write_level = [&](int level, int command) {
    if ((team_.minion_bits() >> level & 1) == 0) return;
    source_.format("li t0, {} << 57 | {} | {} << 16 | {} << 3 | {}; csrw tensor_reduce, t0", first_register,
                   kReduceFunction, registers, level, command);
  };
  team_.write_barrier();
  on_first_thread([&] {
    for (int level = 0; level < kLevels; ++level) write_level(level, kReduce);
    for (int level = kLevels - 1; level >= 0; --level) write_level(level, kBroadcast);
    wait("REDUCE");
  });
}

void RandomTensor::write_mistake() {
  on_first_thread([&] {
    source_.write("li x31, 64");
    source_.write(source_.pick(kMistakes));
    source_.write("wait_for_everything; csrrw t0, tensor_error, zero; fold t0");
  });
}

// Switching the scratchpad drops what the first thread has in the L1, so that is evicted first.
void RandomTensor::write_with_scratchpad_off() {
  for (int region = 0; region < kRegions; ++region) memory_.open(static_cast<Region>(region), Path::local);
  on_first_thread([&] {
    source_.write("csrci ucache_control, 2; li t0, 1 << 48; add t0, t0, s0");
    source_.write("[csrw tensor_load, s0|csrw tensor_store, t0|csrwi tensor_fma, 1|csrwi tensor_quant, 4]");
    source_.write("wait_for_everything; csrsi ucache_control, 2");
  });
}

}  // namespace etsim::test
