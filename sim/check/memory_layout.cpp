#include "sim/check/memory_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime/device_pattern.hpp"

namespace etsim::sim::check {
namespace {

constexpr auto kStart = [](const auto& region) { return region.range.begin; };

Region region_from(const Region& region) { return region; }
Region region_from(const runtime::PlacedTensor& tensor) {
  return {tensor.range, Region::tensor, tensor.has_contents, tensor.name, tensor.in_place};
}

// Of two that start together, the first to be offered stays.
void offer(auto& neighbours, const Region& region, uint64_t address) {
  auto& [below, above] = neighbours;
  if (kStart(region) <= address && (!below || kStart(region) > kStart(*below))) below = region;
  if (kStart(region) > address && (!above || kStart(region) < kStart(*above))) above = region;
}

}  // namespace

MemoryLayout::MemoryLayout(const runtime::WatchedLaunch& launch)
    : launch_(launch), stack_range_(launch.device.stack_range(launch.stacks)) {
  const soc::AddressRange image = launch.elf.extent();
  fixed_ = {
      {{soc::kScratchpadBase, soc::kStripedScratchpadBase}, Region::scratchpads},
      {stack_range_, Region::stacks},
      {{soc::kTraceBuffers, soc::kTraceEnd}, Region::traces, true, "the trace buffers"},
      {{soc::line_of(launch.kernel.device_address(image.begin)), launch.kernel.device_address(image.end)},
       Region::kernel,
       true,
       "the kernel's image"},
      {launch.device.argument_range(), Region::arguments, true, "the arguments"}};
  std::ranges::sort(fixed_, {}, kStart);
  symbols_ = launch.elf.symbols();
  for (runtime::ElfFile::Symbol& symbol : symbols_)
    symbol.address = launch.kernel.device_address(symbol.address);
  for (const auto& [address, bytes] : launch.elf.instruction_runs()) {
    const uint64_t begin = launch.kernel.device_address(address);
    code_.push_back({begin, begin + bytes.size()});
  }
}

const runtime::ElfFile::Symbol* MemoryLayout::symbol_before(uint64_t address) const {
  const auto above = std::ranges::upper_bound(symbols_, address, {}, &runtime::ElfFile::Symbol::address);
  return above != symbols_.begin() ? &above[-1] : nullptr;
}

bool MemoryLayout::is_code(uint64_t address) const {
  return std::ranges::any_of(code_, [&](soc::AddressRange run) { return run.contains(address); });
}

uint64_t MemoryLayout::start_of_object(uint64_t address) const {
  const Region region = region_of(address);
  const auto* symbol = region.type == Region::kernel ? symbol_before(address) : nullptr;
  return symbol != nullptr ? symbol->address : region.range.begin;
}

std::optional<Place> MemoryLayout::symbol_starting_in(soc::AddressRange range) const {
  const auto* symbol = symbol_before(range.end - 1);
  if (symbol == nullptr || symbol->address <= range.begin || symbol->size < soc::kLineBytes)
    return std::nullopt;
  return Place{place_of(symbol->address).name, static_cast<int64_t>(symbol->address - range.begin)};
}

MemoryLayout::Neighbours MemoryLayout::known_neighbours(uint64_t address) const {
  Neighbours found;
  const auto search = [&](const auto& regions) {
    const auto above = std::ranges::upper_bound(regions, address, {}, kStart);
    if (above != regions.begin()) offer(found, region_from(above[-1]), address);
    if (above != regions.end()) offer(found, region_from(*above), address);
  };
  search(launch_.operands);
  search(launch_.tensors);
  search(fixed_);
  return found;
}

MemoryLayout::Neighbours MemoryLayout::neighbours(uint64_t address) const {
  Neighbours found = known_neighbours(address);
  if (found.below && found.below->range.contains(address)) return found;
  // Only their bytes tell whether the device's other blocks are written. The nearest block on either side
  // may be the one around a known region, so the next is looked at too.
  const std::map<uint64_t, uint64_t>& blocks = launch_.device.blocks();
  auto block = blocks.upper_bound(address);
  for (int step = 0; step < 2 && block != blocks.begin(); ++step) --block;
  for (int step = 0; step < 4 && block != blocks.end(); ++step, ++block) {
    const std::optional<Region> inside = known_neighbours(block->second - 1).below;
    if (inside && kStart(*inside) >= block->first) continue;
    offer(found, {{block->first, block->second}, Region::allocation, true}, address);
  }
  return found;
}

Region MemoryLayout::region_of(uint64_t address) const {
  const auto [below, above] = neighbours(address);
  if (below && below->range.contains(address)) return *below;
  return {{below ? below->range.end : 0, above ? kStart(*above) : std::numeric_limits<uint64_t>::max()}};
}

bool MemoryLayout::is_launched(unsigned hart) const {
  return soc::is_launched(launch_.shire_mask, launch_.minion_mask, hart);
}

unsigned MemoryLayout::stack_owner(uint64_t address) const {
  return soc::hart_at_index((stacks().top - 1 - address) / stacks().bytes);
}

uint64_t MemoryLayout::initialised_bytes(uint64_t line) const {
  constexpr unsigned kFirmwareFrameBytes = 16;
  const Region region = region_of(line);
  if (region.type == Region::stacks) {
    const uint64_t frame = stacks().top_of(stack_owner(line)) - kFirmwareFrameBytes;
    return soc::line_of(frame) == line ? soc::byte_mask(frame, kFirmwareFrameBytes) : 0;
  }
  if (region.type == Region::scratchpads && launch_.used_scratchpads) {
    const auto after =
        std::ranges::upper_bound(*launch_.used_scratchpads, line, {}, &soc::AddressRange::begin);
    if (after != launch_.used_scratchpads->begin() && after[-1].contains(line)) return soc::kWholeLine;
  }
  // An access outside every allocation is reported as that.
  const bool filled =
      region.has_contents || region.type == Region::unallocated || line == soc::kEnvironmentAddress;
  if (filled && region.type >= Region::tensor)
    return ~runtime::unwritten_bytes(line, launch_.device.bytes(line, soc::kLineBytes).data());
  return filled ? soc::kWholeLine : 0;
}

isa::Instruction MemoryLayout::instruction_at(uint64_t pc) const {
  uint32_t word = 0;
  std::memcpy(&word, launch_.device.bytes(pc, sizeof word).data(), sizeof word);
  return isa::decode(word);
}

Place MemoryLayout::place_of(uint64_t address) const {
  const auto [below, above] = neighbours(address);
  if (!below) return {"null", static_cast<int64_t>(address)};
  const Region* region = &*below;
  if (!region->range.contains(address)) {
    // Named after the nearer neighbour, since that is most likely what was meant.
    if (above && kStart(*above) - address <= address - region->range.end) region = &*above;
    if (region->type == Region::stacks)
      return {"the stacks", static_cast<int64_t>(address - kStart(*region))};
  }
  const auto offset = static_cast<int64_t>(address - region->range.begin);
  switch (region->type) {
    case Region::tensor:
      if (!region->name.empty()) return {fmt::format("tensor '{}'", region->name), offset};
      [[fallthrough]];
    case Region::allocation: {
      const uint64_t block = launch_.device.block_around(kStart(*region), 1).value_or(region->range).begin;
      return {fmt::format("the allocation at {:#x}", block), static_cast<int64_t>(address - block)};
    }
    case Region::scratchpads:
      return {fmt::format("shire {}'s scratchpad", soc::scratchpad_shire(address)),
              static_cast<int64_t>(soc::scratchpad_offset(address))};
    case Region::stacks:
      return {fmt::format("the top of hart {}'s stack", stack_owner(address)),
              static_cast<int64_t>(address - stacks().top_of(stack_owner(address)))};
    case Region::kernel:
      if (const auto* symbol = symbol_before(address))
        return {fmt::format("'{}'", symbol->name), static_cast<int64_t>(address - symbol->address)};
      [[fallthrough]];
    default: return {std::string(region->name), offset};
  }
}

}  // namespace etsim::sim::check
