#include "tests/soc/random/team.hpp"

#include <array>
#include <bit>

namespace etsim::test {

// Small teams are the likeliest, since every hart costs time and they all run the same code.
RandomTeam::RandomTeam(RandomSource& source) : source_(source) {
  minions_ = source.pick(std::array{1, 1, 2, 2, 4, 4, 8});
  neighbourhoods_ = source.pick(std::array{1, 1, 1, 1, 1, 2, 2, 4});
  shires_ = source.pick(std::array{1, 1, 1, 1, 1, 2, 2, 4});
}

uint32_t RandomTeam::minion_mask() const {
  uint32_t mask = 0;
  for (int n = 0; n < neighbourhoods_; ++n) mask |= ((1U << minions_) - 1) << 8 * n;
  return mask;
}

// The last hart of each shire waits for the other shires, and then sends its own the credits.
void RandomTeam::write_barrier() {
  ++barriers_;
  const int harts = 2 * std::popcount(minion_mask());
  const int counter = source_.between(0, 1);
  source_.format("fence; li t0, {} << 5 | {}; csrrw t0, flb, t0; beqz t0, 2f", harts - 1, barriers_ % 32);
  source_.write("lla ra, arrivals; amoaddg.w zero, t0, (ra)");
  source_.format("li t1, {}; 1: amoorg.w t0, zero, (ra); blt t0, t1, 1b", barriers_ * shires_);
  source_.format("li ra, OWN_CREDITS + 8 * {}; li t0, {:#x}; sd t0, 0(ra); sd t0, 16(ra)", counter,
                 minion_mask());
  source_.format("2: csrwi fcc, {}", counter);
}

void RandomTeam::write_exchange(RandomMemory& memory) {
  const uint32_t flipped_bits = source_.word() & (minion_bits() << 1 | 1);
  const bool same_shire = flipped_bits < 64;
  memory.open(Region::dram, same_shire ? Path::local : Path::global);
  write_barrier();
  source_.format("csrr t0, hartid; xori t0, t0, {}", flipped_bits);
  memory.point_at_dram_of_other_hart();
  source_.format("li t1, 64; jal hash_region; evict_region {}", same_shire ? 1 : 2);
  write_barrier();
}

// A shire's block or the chip's: one word for atomics, and from byte 64 on a byte for each hart.
void RandomTeam::write_shared_updates() {
  const bool global = source_.one_in(2);
  const char scope = global ? 'g' : 'l';
  source_.write("csrr t0, hartid");
  if (global) {
    source_.write("lla s0, chip_block");
  } else {
    source_.write("srli t1, t0, 6; slli t1, t1, 9; lla s0, shire_blocks; add s0, s0, t1");
  }
  source_.format("amo[add|xor|min|maxu]{0}.d zero, t2, (s0); add t0, t0, s0; addi t0, t0, 64; sb{0} t2, (t0)",
                 scope);
  write_barrier();
  source_.format("addi t1, s0, {}", 64 + kMostHarts);
  source_.format("1: amoor{}.d t0, zero, (s0); fold t0; addi s0, s0, 8; bne s0, t1, 1b", scope);
  write_barrier();
}

void RandomTeam::write_storage() {
  source_.format(".bss; .balign 64; arrivals: .skip 64; chip_block: .skip 512; shire_blocks: .skip {}",
                 512 * shires_);
}

}  // namespace etsim::test
