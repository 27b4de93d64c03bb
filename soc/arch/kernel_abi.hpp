// How the firmware starts a hart, and the calls that it answers.
#pragma once

#include <cstdint>

#include "soc/arch/address_space.hpp"
#include "soc/isa/hart_state.hpp"
#include "soc/launch.hpp"

namespace etsim::soc {

enum AbiRegister : uint8_t { kSp = 2, kA0 = 10, kA1, kA2, kA3 };

enum SystemCall : uint16_t {
  kEvictBySetAndWay = 1,
  kFlushBySetAndWay = 2,
  kLockWay = 3,
  kUnlockWay = 4,
  kInvalidateInstructions = 5,
  kEvictL1 = 6,
  kBankOperation = 7,
  kReturn = 8,
  kSampleCacheCounter = 9,
  kSampleMemoryCounter = 10,
  kEvictL1AndL2 = 11,
  kSetL1Mode = 301,
  kFlushL3 = 302,
};

enum class L1Mode : uint8_t { shared, split, scratchpad };

// The CSR `ucache_control`, which a minion's harts share.
struct CacheControl {
  L1Mode mode = L1Mode::scratchpad;
  uint16_t limits = 8 << 6;  // the rate of cache operations, and how many may be outstanding

  uint64_t read() const { return limits | (mode == L1Mode::shared ? 0 : mode == L1Mode::split ? 1 : 3); }
  unsigned outstanding_limit() const { return limits >> 6 != 0 ? limits >> 6 : 32; }

  void write(uint64_t value, unsigned thread) {
    limits = value & 0x7dc;
    if (thread == 0 && mode != L1Mode::shared) mode = isa::bit(value, 1) ? L1Mode::scratchpad : L1Mode::split;
  }
  // The system call acts only if it changes the split.
  void set_mode(bool split, bool scratchpad) {
    if (split == (mode != L1Mode::shared)) return;
    mode = !split ? L1Mode::shared : scratchpad ? L1Mode::scratchpad : L1Mode::split;
  }
};

// A shire's fast local barriers.
struct Barriers {
  std::array<uint8_t, 32> counts{};

  // True for the hart that comes last.
  bool arrive(uint64_t value) {
    uint8_t& count = counts[value & 31];
    const bool last = count == isa::bits(value, 12, 5);
    count = last ? 0 : count + 1;
    return last;
  }
};

// The commands of a cache's bank that system call 7 passes on.
enum class BankCommand : uint8_t { flush_l2 = 2, evict_l2 = 3, flush_l3 = 5, evict_l3 = 6, drain = 10 };

// Nothing for arguments that the firmware refuses.
std::optional<ShireRegister> bank_register_of(const isa::HartState& hart, unsigned own_shire);

// The three counters of a bank or a memory shire, as the firmware sets them up.
enum SampledCounter : uint8_t { kSampledCycles, kSampledReads, kSampledWrites, kSampledCounters };

void write_environment(const AddressSpace& memory, const Launch& launch, unsigned megahertz);
void start_hart(isa::HartState& hart, unsigned id, const AddressSpace& memory, const Launch& launch);
// After the caches have been evicted.
std::vector<HartTrace> collect_traces(const AddressSpace& memory, const Launch& launch);

}  // namespace etsim::soc
