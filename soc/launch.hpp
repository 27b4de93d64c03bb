// What is asked of the chip for one kernel, and what comes back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "soc/counters.hpp"
#include "soc/memory_map.hpp"

namespace etsim::soc {

// A sixth of a second on the card, where a whole token takes less than half of that.
inline constexpr uint64_t kDefaultMaxCycles = 100'000'000;
inline constexpr uint64_t kLargestMaxCycles = 4'000'000'000;  // the model counts in 32 bits

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return address >= begin && address < end; }
  uint64_t size() const { return end - begin; }
  bool operator==(const AddressRange&) const = default;
};

struct ChangedLine {
  uint64_t address = 0;
  std::array<std::byte, kLineBytes> before{};
};

// The lines above the stacks that a launch has left different, in the order of their addresses.
using Changes = std::vector<ChangedLine>;

// Lines of DRAM that go through the L3.
struct LineRun {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool written = false;
};

// What a launch has used of the memory that outlasts it: enough to know it again, and to undo it. A launch
// that keeps one leaves its stacks zero.
struct Trail {
  struct SavedPage {
    uint64_t address = 0;
    std::array<std::byte, kPageBytes> before{};
  };

  std::vector<AddressRange> pages;  // of the scratchpads, and of DRAM above the stacks, in order
  std::deque<SavedPage> scratchpads = {};
  std::vector<LineRun> lines = {};  // a timed launch marks none as written
  // Only of an untimed launch: the last lines that it used, with bit 0 set for a write.
  std::vector<uint64_t> last_traffic = {};
};

// The stacks lie below `top`, by the harts' numbers, whether or not those run.
struct Stacks {
  uint64_t top = kStackTop;
  uint64_t bytes = kStackBytes;

  uint64_t top_of(unsigned hart) const { return top - bytes * index_of_hart(hart); }
  AddressRange range() const { return {top - bytes * kKernelHarts, top}; }
  bool operator==(const Stacks&) const = default;
};

// Whose `et_printf` and other trace entries are kept, with the masks of the vendor's runtime.
struct Tracing {
  uint64_t shires = 0;
  uint64_t harts = ~uint64_t{0};  // of each
  uint32_t events = ~0U;
  uint32_t filters = ~0U;

  bool includes(unsigned hart) const {
    return (shires >> hart / kHartsPerShire & harts >> hart % kHartsPerShire & 1) != 0;
  }
};

// What a host may ask of the firmware beyond the kernel, its arguments and its harts.
struct FirmwareOptions {
  Stacks stacks = {};
  Tracing tracing = {};
  bool evicts_l3 = false;  // the slices of the launch's shires, before it starts
};

// Bit 32 of a shire mask is the master shire, whose first 16 minions stay with the firmware.
constexpr uint32_t launched_minions(uint64_t shire_mask, uint32_t minion_mask, unsigned shire) {
  return (shire_mask >> shire & 1) == 0 ? 0 : shire == kMasterShire ? minion_mask & 0xffff'0000 : minion_mask;
}
constexpr bool is_launched(uint64_t shire_mask, uint32_t minion_mask, unsigned hart) {
  const uint32_t minions = launched_minions(shire_mask, minion_mask, hart / kHartsPerShire);
  return (minions >> hart % kHartsPerShire / kHartsPerMinion & 1) != 0;
}

// A part of the chip that costs nothing in one launch, to learn what it costs in the real one.
enum class Ideal : uint8_t {
  nothing,
  instruction_caches,  // every fetch hits
  memory,              // every access is served as soon as an L2 hit
  banks,               // no request waits for one
  mesh,                // nor for a link
  dram,                // it answers at once
  atomics,             // global ones are served as soon as an L2 hit
};

class LaunchObserver;

// A host that looks at DRAM while the kernel runs, at no cost. It is called whenever the whole chip stands at
// one cycle, which is 0 in an untimed launch.
using Poll = std::function<void(uint64_t cycle)>;

struct Launch {
  AddressRange code;  // the kernel's executable bytes in DRAM; a fetch from elsewhere faults
  uint64_t entry = 0;
  uint64_t arguments = 0;
  uint64_t shire_mask = 1;
  uint32_t minion_mask = 0xffffffff;
  uint64_t max_cycles = kDefaultMaxCycles;  // untimed, it bounds each hart's instructions
  bool timed = true;
  LaunchObserver* observer = nullptr;  // only for a timed launch
  bool portable = false;  // keeps arithmetic off the host's vector unit; results and cycles are the same
  Poll poll = {};
  bool warms_l3 = true;        // an untimed launch may skip that, if no timed one needs it
  Changes* changes = nullptr;  // these two are filled as the launch ends
  Trail* trail = nullptr;
  FirmwareOptions firmware = {};
  bool may_be_repeated = false;
  // Then it starts with the L3 that the last such launch found, and leaves the L3 as it is.
  std::optional<Ideal> repeats_with = {};
};

// The kinds of finding that a host tells apart from a trap.
inline constexpr const char* kDeadlock = "deadlock";
inline constexpr const char* kCycleLimit = "cycle-limit";
inline constexpr const char* kSelfAbort = "self-abort";
inline constexpr const char* kNegativeReturn = "negative-return";

// Harts that make the same mistake at the same instruction share one finding.
struct Finding {
  std::string kind;     // "illegal-instruction", "bad-address", "deadlock", "cycle-limit", ...
  std::string message;  // the cause, without the place
  uint32_t hart = 0;    // the lowest one
  uint32_t hart_count = 1;
  uint64_t pc = 0;
};

// As the firmware reports it to the host.
struct FailedHart {
  enum Way : uint8_t { hung, trapped, stopped_by_another, aborted_itself, returned_an_error };

  uint32_t hart = 0;
  Way way = hung;
  uint64_t pc = 0;
  uint64_t cause = 0;  // these two as in mcause and mtval
  uint64_t value = 0;
  std::array<uint64_t, 32> x{};
};

// A hart's entries, in the format of et-trace/layout.h.
struct HartTrace {
  uint32_t hart = 0;
  std::string entries;
  bool overflowed = false;  // so the earliest are lost
};

struct LaunchResult {
  uint64_t cycles = 0;  // from the first instruction to the last return; 0 when untimed
  uint64_t instructions = 0;
  uint64_t most_instructions = 0;       // of one hart
  bool read_a_counter = false;          // so its results may depend on its timing
  std::map<int64_t, uint32_t> returns;  // each value, and how many harts returned it
  std::vector<Finding> findings;        // a negative return or a self-abort is one too
  Counters counters;                    // 0 when untimed
  std::vector<FailedHart> failed_harts = {};
  std::vector<HartTrace> traces = {};  // of the harts that made any entry
  bool strayed = false;                // far from all allocations, where no Trail follows it

  bool succeeded() const { return findings.empty(); }
};

}  // namespace etsim::soc
