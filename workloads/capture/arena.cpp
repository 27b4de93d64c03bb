#include "workloads/capture/arena.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "soc/memory_map.hpp"

namespace etsim::workloads {

Arena pack_arena(std::span<const soc::AddressRange> results) {
  std::set<std::pair<uint64_t, uint64_t>> ranges;
  for (const soc::AddressRange& result : results) ranges.emplace(result.begin, result.end);
  const auto whole_lines = [](uint64_t bytes) { return soc::line_of(bytes + soc::kLineBytes - 1); };

  Arena arena;
  for (const auto& [begin, end] : ranges) {
    uint64_t offset = 0;
    for (const auto& [lower, lower_end] : ranges) {
      if (lower == begin) break;
      offset = std::max(offset, arena.offsets.at(lower) + whole_lines(std::min(lower_end, begin) - lower));
    }
    arena.offsets[begin] = offset;
    arena.bytes = std::max(arena.bytes, offset + whole_lines(end - begin));
  }
  return arena;
}

}  // namespace etsim::workloads
