#include "runtime/launch/changes.hpp"

#include <algorithm>

namespace etsim::runtime {

bool changes_any_byte(const Changes& changes, Device& device, soc::AddressRange range) {
  auto line = std::ranges::lower_bound(changes, soc::line_of(range.begin), {}, &soc::ChangedLine::address);
  for (; line != changes.end() && line->address < range.end; ++line) {
    const uint64_t begin = std::max(line->address, range.begin);
    const uint64_t size = std::min(line->address + soc::kLineBytes, range.end) - begin;
    if (!std::ranges::equal(std::span(line->before).subspan(begin - line->address, size),
                            device.bytes(begin, size)))
      return true;
  }
  return false;
}

std::vector<soc::AddressRange> changed_ranges(const Changes& changes, const Device& device,
                                              uint64_t most_between) {
  std::vector<soc::AddressRange> ranges;
  soc::AddressRange block;
  for (const soc::ChangedLine& line : changes) {
    const bool goes_on = block.contains(line.address) && line.address - ranges.back().end <= most_between;
    if (!goes_on) {
      block = device.block_around(line.address, soc::kLineBytes).value_or(soc::AddressRange());
      if (block.size() == 0) continue;
      ranges.push_back({line.address});
    }
    ranges.back().end = line.address + soc::kLineBytes;
  }
  return ranges;
}

}  // namespace etsim::runtime
