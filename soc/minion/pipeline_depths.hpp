// The latencies that the minion's stages fix. They are no configuration keys, because the timelines of 64
// cycles rely on them. All are the RTL's; each group names the probes in probes/rtl that show it.
#pragma once

#include "soc/timing/packet.hpp"

namespace etsim::soc {

// Fetch: b_empty, b_align_*, b_branch_*, c_empty_empty.
inline constexpr Cycle kRedirectCycles = 3;  // a jump resolves in two cycles, and then requests its target
inline constexpr Cycle kBufferToDecode = 2;
inline constexpr Cycle kHandshakeCycles = 2;  // for which a request holds the port that the harts share
inline constexpr Cycle kLookupCycles = 4;     // from a fetch to the I-cache's request
inline constexpr Cycle kSecondHartStart = 4;

// Issue: b_load_chain, b_csr_*, b_mul_use, b_gather_use, c_miss_alu64.
inline constexpr Cycle kLoadCycles = 4;      // from an L1 hit to its use
inline constexpr Cycle kPipelineCycles = 5;  // until an instruction has left the integer pipeline
inline constexpr Cycle kSchedulerLag = 3;    // from a reason to sleep or wake to the first cycle affected
inline constexpr Cycle kMultiplierScoreboarded =
    2;                                  // before this a dependent instruction stalls, after it sleeps
inline constexpr Cycle kFirstLane = 2;  // a gather reads its indices first

// Misses: d_miss_*, d_replacement.
inline constexpr Cycle kLineOnLink = 2;
inline constexpr Cycle kHandlerToReplay = 2;  // from a handler's last busy cycle to the replay of what waited
inline constexpr Cycle kTagRewritten = 2;
inline constexpr Cycle kBypassLead = kRequestLead + 1;

// The tensor sequencer: e_fma32_*.
inline constexpr Cycle kStreamLead = 4;  // the first line of B may arrive this long after the FMA was issued
inline constexpr Cycle kQueuedOverlap =
    3;  // of an overhead, what a queued operation hides behind the one before
inline constexpr Cycle kVectorFreeLate = 2;
inline constexpr Cycle kFirstOperandRead = 8;

}  // namespace etsim::soc
