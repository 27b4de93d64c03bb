#include "sim/check/memory_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "soc/kernel_abi.hpp"

namespace etsim::sim::check {
namespace {

uint64_t start_of(const Region& region) { return region.range.begin; }

std::vector<Region> allocated_regions(const runtime::WatchedLaunch& launch) {
  const uint64_t arguments = launch.device.argument_block();
  const soc::AddressRange image = launch.elf.extent();
  std::vector<Region> regions{
      {{soc::kScratchpadBase, soc::kStripedScratchpadBase}, Region::scratchpads},
      {{soc::stack_top(kHarts), soc::kStackTop}, Region::stacks},
      {{soc::line_of(launch.kernel.device_address(image.begin)), launch.kernel.device_address(image.end)},
       Region::kernel,
       true,
       "the kernel's image"},
      {{arguments, arguments + runtime::Device::kMaxArgumentBytes},
       Region::arguments,
       true,
       "the arguments"}};
  for (const runtime::PlacedTensor& tensor : launch.tensors) {
    regions.push_back({tensor.range, Region::tensor, tensor.has_contents, tensor.name, tensor.in_place});
  }
  std::ranges::sort(regions, {}, start_of);

  // Of the device's other blocks nothing is known, so they count as written.
  std::vector<Region> all = regions;
  for (const auto& [begin, end] : launch.device.blocks()) {
    const auto inside = std::ranges::lower_bound(regions, begin, {}, start_of);
    if (inside == regions.end() || inside->range.begin >= end)
      all.push_back({{begin, end}, Region::allocation, true});
  }
  std::ranges::sort(all, {}, start_of);
  return all;
}

}  // namespace

MemoryLayout::MemoryLayout(const runtime::WatchedLaunch& launch) : launch_(launch) {
  uint64_t end = 0;
  for (const Region& region : allocated_regions(launch)) {
    if (region.range.begin > end) regions_.push_back({{end, region.range.begin}});
    regions_.push_back(region);
    end = region.range.end;
  }
  regions_.push_back({{end, std::numeric_limits<uint64_t>::max()}});
}

const Region& MemoryLayout::region_of(uint64_t address) const {
  return *(std::ranges::upper_bound(regions_, address, {}, start_of) - 1);
}

bool MemoryLayout::is_launched(unsigned hart) const {
  return isa::bit(launch_.shire_mask, shire_of(hart)) &&
         isa::bit(launch_.minion_mask, hart / soc::kHartsPerMinion % soc::kMinionsPerShire);
}

unsigned MemoryLayout::stack_owner(uint64_t address) {
  return (soc::kStackTop - 1 - address) / soc::kStackBytes;
}

uint64_t MemoryLayout::initialised_bytes(uint64_t line) const {
  constexpr unsigned kFirmwareFrameBytes = 16;
  const Region& region = region_of(line);
  if (region.type == Region::stacks) {
    const uint64_t frame = soc::stack_top(stack_owner(line)) - kFirmwareFrameBytes;
    return soc::line_of(frame) == line ? soc::byte_mask(frame, kFirmwareFrameBytes) : 0;
  }
  // An access outside every allocation is reported as that.
  const bool filled =
      region.has_contents || region.type == Region::unallocated || line == soc::kEnvironmentAddress;
  return filled ? soc::kWholeLine : 0;
}

isa::Instruction MemoryLayout::instruction_at(uint64_t pc) const {
  uint32_t word = 0;
  std::memcpy(&word, launch_.device.bytes(pc, sizeof word).data(), sizeof word);
  return isa::decode(word);
}

Place MemoryLayout::place_of(uint64_t address) const {
  const Region* region = &region_of(address);
  if (region == &regions_.front()) return {"null", static_cast<int64_t>(address)};
  if (region->type == Region::unallocated) {
    // Named after the nearer neighbour, since that is most likely what was meant.
    const bool has_next = region != &regions_.back();
    const bool next_is_nearer = has_next && region->range.end - address <= address - region->range.begin;
    region += next_is_nearer ? 1 : -1;
    if (region->type == Region::stacks)
      return {"the stacks", static_cast<int64_t>(address - start_of(*region))};
  }
  const auto offset = static_cast<int64_t>(address - region->range.begin);
  switch (region->type) {
    case Region::tensor: return {fmt::format("tensor '{}'", region->name), offset};
    case Region::allocation: return {fmt::format("the allocation at {:#x}", region->range.begin), offset};
    case Region::scratchpads:
      return {fmt::format("shire {}'s scratchpad", soc::scratchpad_shire(address)),
              static_cast<int64_t>(soc::scratchpad_offset(address))};
    case Region::stacks:
      return {fmt::format("the top of hart {}'s stack", stack_owner(address)),
              static_cast<int64_t>(address - soc::stack_top(stack_owner(address)))};
    case Region::kernel:
      if (const auto symbol = launch_.elf.symbol_before(launch_.kernel.link_address(address))) {
        return {fmt::format("'{}'", symbol->name),
                static_cast<int64_t>(launch_.kernel.link_address(address) - symbol->address)};
      }
      [[fallthrough]];
    default: return {std::string(region->name), offset};
  }
}

}  // namespace etsim::sim::check
