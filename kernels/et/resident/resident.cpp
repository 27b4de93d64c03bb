// Runs a list of the other kernels in one launch, and does between them what the firmware does between
// launches.
//
// After each step every hart empties its L1 and the shire meets. At the end of a phase each shire also evicts
// from its L2 every line that any shire may have written: that publishes its own results and drops its stale
// copies of the others'. Only then does it count itself in at the chip's barrier. Meanwhile a few harts
// prefetch the next weights, into the L3, where nothing can go stale.
#include "kernel_list.hpp"
#include "kernels/et/lib/prefetch.hpp"
#include "kernels/et/lib/shire_barrier.hpp"
#include "kernels/resident_arguments.hpp"

#define ETSIM_DECLARE(name) extern "C" int name##_entry_point(void* params, void* env);
ETSIM_HELD(ETSIM_DECLARE)

// A kernel may overwrite every other register, and the stack would have left the caches by its end.
#define ETSIM_KEPT_IN(Type, name, reg)          \
  ETSIM_INLINE Type name() {                    \
    Type value{};                               \
    asm volatile("mv %0, " #reg : "=r"(value)); \
    return value;                               \
  }                                             \
  ETSIM_INLINE void set_##name(Type value) { asm volatile("mv " #reg ", %0" : : "r"(value)); }

namespace etsim::kernels::et {
namespace {

using StepPointer = const ResidentStep*;
using Pointer = void*;
ETSIM_KEPT_IN(StepPointer, step, gp)
ETSIM_KEPT_IN(uint64_t, next_round, tp)
ETSIM_KEPT_IN(Pointer, environment, s0)

// Kernels may be using any of the shire's barriers while the first harts arrive here.
constexpr uint64_t kShireArrivals = kOwnScratchpad + kTunedScratchpadBytes;

// A minion has one unit for cache operations, so each kind of work has minions of its own.
constexpr uint32_t kEvictingMinions = 24;
constexpr uint32_t kArgumentMinions = 4;
constexpr uint32_t kWeightMinions = kMinionsPerShire - kEvictingMinions - kArgumentMinions;
constexpr uint64_t kLinesPerPiece = kPrefetchRoundBytes / kShires / kWeightMinions / kLineBytes;

enum KernelNumber : uint8_t {
#define ETSIM_NUMBER(name) name##_number,
  ETSIM_HELD(ETSIM_NUMBER)
};

ETSIM_INLINE int run_kernel() {
  void* arguments = reinterpret_cast<void*>(step()->arguments);
  switch (step()->kernel) {
#define ETSIM_CALL(name) \
  case name##_number: return name##_entry_point(arguments, environment());
    ETSIM_HELD(ETSIM_CALL)
    default: return kUnsupported;
  }
}

ETSIM_INLINE uint32_t add_globally(uint64_t address, uint32_t value) {
  uint32_t old = 0;
  asm volatile("fence\n amoaddg.w %0, %1, (%2)" : "=r"(old) : "r"(value), "r"(address) : "memory");
  return old;
}

// Polls that were atomics would keep the word's sub-bank busy, and starve the shire that is its home.
ETSIM_INLINE uint32_t load_globally(uint64_t address) {
  uint32_t value = 0;
  asm volatile("flwg.ps f31, (%1)\n fmvz.x.ps %0, f31, 0" : "=r"(value) : "r"(address) : "memory");
  return value;
}

enum SystemCall : uint8_t { kEvictL1 = 6, kEvictL1AndL2 = 11 };

template <SystemCall kCall>
ETSIM_INLINE void evict_by_firmware() {
  asm volatile("fence\n li a0, %0\n li a1, 0\n li a2, %1\n ecall"
               :
               : "i"(kCall), "i"(CacheLevel::l2)
               : "a0", "a1", "a2", "memory");
}

ETSIM_INLINE void await_own_prefetches() {
  asm volatile("csrwi tensor_wait, 4\n csrwi tensor_wait, 5" : : : "memory");
}

ETSIM_INLINE bool has_credit() {
  uint64_t credits = 0;
  asm volatile("csrr %0, fccnb" : "=r"(credits));
  return credits % 0x10000 != 0;
}

ETSIM_INLINE void prefetch_next_step(uint32_t part) {
  const uint64_t lines = step()->next_argument_lines;
  for (uint64_t line = part * kUsualRequests; line < lines; line += kArgumentMinions * kUsualRequests) {
    prefetch_lines(step()->next_arguments + line * kLineBytes, smaller(lines - line, kUsualRequests));
  }
  if (part == 0 && !step()->is_last) prefetch_lines(reinterpret_cast<uint64_t>(step() + 1), 1);
}

ETSIM_INLINE void prefetch_weights_until_released(uint32_t part) {
  const uint64_t piece = hart_id() / kHartsPerShire * kWeightMinions + part;
  const auto* rounds = reinterpret_cast<const uint64_t*>(step()->rounds);
  const uint64_t end = step()->end_round;
  uint64_t round = next_round() < step()->first_round ? step()->first_round : next_round();
  if (round < end) limit_requests(kUsualRequests);
  for (; round < end && !has_credit(); ++round) {
    prefetch_lines<CacheLevel::l3>(rounds[round] + piece * kLinesPerPiece * kLineBytes, kLinesPerPiece);
  }
  set_next_round(round);
}

ETSIM_INLINE void evict_share_of_ranges(uint32_t minion) {
  const auto* range = reinterpret_cast<const LineRange*>(step()->ranges);
  for (const LineRange* end = range + step()->range_count; range != end; ++range) {
    const uint32_t lines = static_cast<uint32_t>(range->lines);
    const uint32_t each =
        smaller<uint32_t>((lines + kEvictingMinions - 1) / kEvictingMinions, kMostLinesAtOnce);
    for (uint32_t line = minion * each; line < lines; line += kEvictingMinions * each) {
      evict_lines(CacheLevel::l3, range->first + line * kLineBytes, smaller(lines - line, each));
    }
  }
  await_evicts();
}

// One hart of each shire calls this, and then lets the others go.
ETSIM_INLINE void meet_other_shires() {
  const uint64_t arrivals = step()->arrivals;
  const uint32_t all = step()->phases_done * (team_of(environment()).size / kHartsPerShire);
  for (uint32_t arrived = add_globally(arrivals, 1) + 1; arrived < all;) arrived = load_globally(arrivals);
  release_shire();
}

// Every hart gets one credit when it may go on. The evicting ones get another before that.
ETSIM_INLINE void end_step() {
  const uint32_t minion = hart_id() / 2 % kMinionsPerShire;
  const bool is_first_hart = hart_id() % 2 == 0;
  const StepEnd end = step()->end;
  const bool evicts = end == StepEnd::evict_ranges && is_first_hart && minion < kEvictingMinions;
  await_own_prefetches();
  evict_by_firmware<kEvictL1>();
  if (!is_first_hart && minion - kEvictingMinions < kArgumentMinions)
    prefetch_next_step(minion - kEvictingMinions);

  if (add_globally(by_shire_number(kShireArrivals), 1) % kHartsPerShire == kHartsPerShire - 1) {
    if (end == StepEnd::shire_barrier) {
      release_shire();
    } else if (end == StepEnd::evict_ranges) {
      release_first_harts((1U << kEvictingMinions) - 1);
    } else {
      evict_by_firmware<kEvictL1AndL2>();
      meet_other_shires();
    }
  }
  if (evicts) {
    limit_requests(kUsualRequests);
    take_credit();
    evict_share_of_ranges(minion);
    if (arrives_last(0, kEvictingMinions)) meet_other_shires();
  } else if (!is_first_hart && minion >= kMinionsPerShire - kWeightMinions) {
    prefetch_weights_until_released(kMinionsPerShire - 1 - minion);
  }
  take_credit();
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ResidentArguments*>(params);
  set_environment(env);
  set_step(reinterpret_cast<StepPointer>(arguments.steps));
  set_next_round(0);
  if (place_in_shire() == 0) swap_globally(by_shire_number(kShireArrivals), 0);
  meet_shire(0);
  for (;; set_step(step() + 1)) {
    if (const int result = run_kernel(); result < 0) return result;
    end_step();
    if (step()->is_last) return kDone;
  }
}

}  // namespace etsim::kernels::et
