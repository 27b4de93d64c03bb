// Events counted during a launch. Each is named once; sums and reports loop over `kCounterNames`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// clang-format off
#define ETSIM_COUNTERS(X) \
  X(integer_ops,        "one-cycle integer instructions, fences and untaken branches") \
  X(taken_branches,     "taken branches and jumps") \
  X(multiplies,         "integer multiplies") \
  X(divides,            "integer divides and remainders") \
  X(csr_ops,            "CSR accesses and system calls") \
  X(scalar_float_ops,   "scalar instructions on the multiply-add unit") \
  X(packed_float_ops,   "packed instructions on the multiply-add unit") \
  X(packed_short_ops,   "moves, swizzles, mask logic and packed integer instructions") \
  X(float_to_int_ops,   "float or mask instructions with an integer result") \
  X(transcendentals,    "fexp.ps, flog.ps and frcp.ps") \
  X(scalar_accesses,    "scalar loads and stores through the L1") \
  X(packed_accesses,    "packed loads and stores through the L1") \
  X(gathers,            "gathers and scatters through the L1") \
  X(bypassing_accesses, "local, global and atomic instructions") \
  X(tensor_fp32_macs,   "fp32 multiply-adds of the tensor unit") \
  X(tensor_fp16_macs,   "fp16 multiply-adds of the tensor unit") \
  X(tensor_int8_macs,   "int8 multiply-adds of the tensor unit") \
  X(l1_accesses,        "passes through the L1, replays left out") \
  X(l1_misses,          "lines filled into an L1") \
  X(l1_writebacks,      "dirty lines that left an L1") \
  X(l0_fetches,         "32-byte instruction fetches") \
  X(l0_misses,          "fetches that went to the I-cache") \
  X(icache_misses,      "fetches that went to the L2") \
  X(read_buffer_hits,   "reads served by a bank's read buffer") \
  X(l2_hits,            "reads served by the L2 array") \
  X(l2_misses,          "lines filled into an L2") \
  X(l2_writes,          "writes and atomics in the L2") \
  X(scratchpad_reads,   "reads of an L2 scratchpad array") \
  X(scratchpad_writes,  "writes and atomics in an L2 scratchpad") \
  X(l3_hits,            "reads served by the L3") \
  X(l3_misses,          "lines filled into the L3") \
  X(l3_writes,          "writes and atomics in the L3") \
  X(mesh_messages,      "requests and replies on the mesh") \
  X(mesh_byte_hops,     "data bytes on the mesh, times the hops that they made") \
  X(dram_reads,         "lines read from DRAM") \
  X(dram_writes,        "lines written to DRAM") \
  X(dram_row_hits,      "DRAM accesses that found their row open") \
  X(mesh_requests,      "requests that went from a bank to a home") \
  X(mesh_wait_cycles,   "cycles that those requests lost in the mesh's buffers") \
  X(line_order_waits,   "copies and remote reads that waited for an earlier one to the same line")
// clang-format on

namespace etsim::soc {

enum class Counter : uint8_t {
#define ETSIM_ENUMERATOR(name, meaning) name,
  ETSIM_COUNTERS(ETSIM_ENUMERATOR)
#undef ETSIM_ENUMERATOR
};

struct CounterName {
  std::string_view name;
  std::string_view meaning;
};

inline constexpr std::array kCounterNames{
#define ETSIM_ROW(name, meaning) CounterName{#name, meaning},
    ETSIM_COUNTERS(ETSIM_ROW)
#undef ETSIM_ROW
};

using AccessCounts = std::array<uint64_t, 2>;  // reads and writes

struct Counters {
  std::array<uint64_t, kCounterNames.size()> values{};

  uint64_t& operator[](Counter counter) { return values[static_cast<size_t>(counter)]; }
  uint64_t operator[](Counter counter) const { return values[static_cast<size_t>(counter)]; }
  bool operator==(const Counters&) const = default;

  Counters times(double factor) const {
    Counters scaled;
    for (size_t i = 0; i < values.size(); ++i)
      scaled.values[i] = static_cast<uint64_t>(factor * static_cast<double>(values[i]));
    return scaled;
  }

  Counters& operator+=(const Counters& other) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
    return *this;
  }
};

}  // namespace etsim::soc
