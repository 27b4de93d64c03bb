#include "sim/profile/memory_use.hpp"

#include <algorithm>

#include "sim/profile/recording.hpp"

namespace etsim::sim {
namespace {

using enum soc::Counter;

std::optional<double> hit_rate(uint64_t hits, uint64_t accesses) {
  if (accesses == 0) return std::nullopt;
  return std::min(fraction(hits, accesses), 1.0);
}

// Prefetches fill lines that no access asked for, so there can be more misses than accesses.
std::optional<double> rate_of_rest(uint64_t misses, uint64_t accesses) {
  return hit_rate(accesses - std::min(misses, accesses), accesses);
}

double lane_operations(const soc::Counters& count) {
  constexpr double kFp16PerLane = 2;
  constexpr double kInt8PerLane = 8;
  const auto real = [&](soc::Counter counter) { return static_cast<double>(count[counter]); };
  return real(scalar_float_ops) + isa::kLanes * real(packed_float_ops) + real(tensor_fp32_macs) +
         real(tensor_fp16_macs) / kFp16PerLane + real(tensor_int8_macs) / kInt8PerLane;
}

}  // namespace

std::array<LevelUse, 6> level_uses(const soc::Counters& count) {
  constexpr uint64_t kLine = soc::kLineBytes;
  constexpr uint64_t kFetchBytes = 32;
  const uint64_t l2_served = count[l2_hits] + count[read_buffer_hits];
  const uint64_t l2_reads = l2_served + count[l2_misses];
  const uint64_t l3_reads = count[l3_hits] + count[l3_misses];
  return {{
      {"l0", rate_of_rest(count[l0_misses], count[l0_fetches]), kFetchBytes * count[l0_fetches], 0},
      {"icache", rate_of_rest(count[icache_misses], count[l0_misses]), kLine * count[l0_misses], 0},
      {"l1", rate_of_rest(count[l1_misses], count[l1_accesses]), kLine * count[l1_misses],
       kLine * count[l1_writebacks]},
      {"l2", hit_rate(l2_served, l2_reads), kLine * (l2_reads + count[scratchpad_reads]),
       kLine * (count[l2_writes] + count[scratchpad_writes])},
      {"l3", hit_rate(count[l3_hits], l3_reads), kLine * l3_reads, kLine * count[l3_writes]},
      {"dram", hit_rate(count[dram_row_hits], count[dram_reads] + count[dram_writes]),
       kLine * count[dram_reads], kLine * count[dram_writes]},
  }};
}

Roofline::Roofline(const soc::Counters& counters, uint64_t cycles, const soc::Config& config)
    : operations(lane_operations(counters)),
      dram_bytes(static_cast<double>(soc::kLineBytes * (counters[dram_reads] + counters[dram_writes]))),
      cycles(static_cast<double>(cycles)),
      peak_operations_per_cycle(config.chip.shires * soc::kMinionsPerShire * isa::kLanes) {
  const double picoseconds_per_cycle = 1e6 / config.clock.minion_mhz;
  peak_bytes_per_cycle =
      kDramChannels * soc::kLineBytes * picoseconds_per_cycle / config.dram.line_interval_ps;
}

double Roofline::reached() const {
  return fraction(std::max(dram_bytes / peak_bytes_per_cycle, operations / peak_operations_per_cycle),
                  cycles);
}

}  // namespace etsim::sim
