#include "runtime/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "runtime/device_pattern.hpp"
#include "runtime/link_range.hpp"

namespace etsim::runtime {
namespace {

constexpr uint64_t kPageBytes = Device::kPageBytes;

constexpr uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }
constexpr uint64_t round_down(uint64_t value, uint64_t step) { return value / step * step; }

// Looks before it writes, so that a large .bss costs no host memory until the kernel touches it.
void clear(std::span<std::byte> bytes) {
  static constexpr std::array<std::byte, kPageBytes> kZeros{};
  for (size_t at = 0; at < bytes.size(); at += kPageBytes) {
    const size_t size = std::min<size_t>(kPageBytes, bytes.size() - at);
    if (std::memcmp(&bytes[at], kZeros.data(), size) != 0) std::memset(&bytes[at], 0, size);
  }
}

template <size_t Size>
void swap_bytes(std::array<std::byte, Size>& held, std::span<std::byte> memory) {
  const std::array<std::byte, Size> was = held;
  std::ranges::copy(memory.first<Size>(), held.begin());
  std::ranges::copy(was, memory.begin());
}

LoadedKernel displaced(const ElfFile& elf, uint64_t displacement) {
  return {.code = {elf.code().begin + displacement, elf.code().end + displacement},
          .entry = elf.entry() + displacement,
          .displacement = displacement};
}

}  // namespace

Device::Device(const soc::Config& config, unsigned threads, DeviceLog* log)
    : config_(config), simulation_(config, threads), log_(log), pattern_(std::make_unique<PatternLayer>()) {}

Device::~Device() = default;

uint32_t Device::shire_mask() const {
  return static_cast<uint32_t>((uint64_t{1} << config_.chip.shires) - 1);
}

uint64_t Device::allocate(uint64_t size, uint64_t alignment) {
  if (!std::has_single_bit(alignment) || alignment > soc::kDramBytes) {
    throw std::invalid_argument(fmt::format("{} is no alignment for device memory", alignment));
  }
  alignment = std::max<uint64_t>(alignment, soc::kLineBytes);
  const uint64_t padded = round_up(std::clamp<uint64_t>(size, 1, soc::kDramBytes), soc::kLineBytes);
  const uint64_t heap = soc::kHeapBase + uint64_t{config_.placement.heap_lines} * soc::kLineBytes;
  for (const auto& [begin, end] : gaps_) {
    const uint64_t address = round_up(std::max(begin, heap), alignment);
    if (address + padded > end) continue;
    allocate_at({address, address + padded});
    return address;
  }
  throw std::runtime_error(
      fmt::format("the card's {} GiB of DRAM have no room for {} more bytes", soc::kDramBytes >> 30, size));
}

void Device::allocate_at(soc::AddressRange block) {
  const auto after = gaps_.upper_bound(block.begin);
  if (after == gaps_.begin() || block.end <= block.begin || block.end > std::prev(after)->second)
    throw std::invalid_argument(fmt::format("the card's memory at {:#x} is in use", block.begin));
  if (blocks_.empty() || block.end > blocks_.rbegin()->second) simulation_.map_dram(block.end);
  blocks_[block.begin] = block.end;
  const auto gap = std::prev(after);
  if (block.end < gap->second) gaps_[block.end] = gap->second;
  gap->second = block.begin;
  if (gap->first == block.begin) gaps_.erase(gap);
  if (log_ != nullptr) log_->allocated(block);
}

std::optional<soc::AddressRange> Device::block_around(uint64_t address, uint64_t size) const {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return std::nullopt;
  const auto [begin, end] = *std::prev(after);
  return address < end && size <= end - address ? std::optional(soc::AddressRange{begin, end}) : std::nullopt;
}

bool Device::is_allocated(uint64_t address, uint64_t size) const {
  const auto gap = gaps_.upper_bound(address);
  const uint64_t end = gap != gaps_.end() ? gap->first : soc::kDramBase + soc::kDramBytes;
  return block_around(address, 1) && size <= end - address;
}

soc::AddressRange Device::stack_range(const soc::Stacks& stacks) const {
  const std::optional<soc::AddressRange> block = block_around(stacks.top - 1, 1);
  const uint64_t begin = stacks.top - std::min(stacks.top, stacks.bytes * soc::kKernelHarts);
  return {std::max(begin, block ? block->begin : 0), stacks.top};
}

void Device::spoil(soc::AddressRange range) {
  pattern_->cover(bytes(range.begin, range.size()));
  if (log_ != nullptr) log_->spoiled(range);
}

void Device::free(uint64_t address) {
  auto block = blocks_.extract(address);
  if (!block)
    throw std::invalid_argument(fmt::format("{:#x} is not the start of a device allocation", address));
  if (log_ != nullptr) log_->freed(address);
  if (const auto after = gaps_.extract(block.mapped())) block.mapped() = after.mapped();
  const auto gap = gaps_.insert(std::move(block)).position;
  if (gap == gaps_.begin() || std::prev(gap)->second != address) return;
  std::prev(gap)->second = gap->second;
  gaps_.erase(gap);
}

void Device::write(uint64_t address, std::span<const std::byte> source) {
  pattern_->unshare(bytes(address, source.size()));
  std::ranges::copy(source, bytes(address, source.size()).begin());
  warm(address, source.size());
  host_copies_.bytes_in += source.size();
  account_copy(source.size(), true);
  if (log_ != nullptr) log_->wrote(address, source);
}

void Device::warm(uint64_t address, uint64_t size, bool is_kernel) {
  warm_ ? warm_({address, address + size}, is_kernel) : simulation_.note_host_write(address, size);
}

void Device::read(uint64_t address, std::span<std::byte> destination) {
  std::ranges::copy(read_in_place(address, destination.size()), destination.begin());
}

std::span<const std::byte> Device::read_in_place(uint64_t address, uint64_t size) {
  const std::span<const std::byte> source = bytes(address, size);
  host_copies_.bytes_out += size;
  account_copy(size, false);
  if (log_ != nullptr) log_->read(address, source);
  return source;
}

void Device::account_copy(uint64_t size, bool to_card) {
  ++host_copies_.count;
  const uint64_t cycles = cycles_of(config_.host.copy_picoseconds(size, to_card) / 1000);
  host_copies_.cycles += cycles;
  spend(cycles);
}

uint64_t Device::cycles_of(uint64_t nanoseconds) const {
  return nanoseconds * config_.clock.minion_mhz / 1000;
}

void Device::copy_segments(const ElfFile& elf, uint64_t displacement) {
  for (const ElfFile::Segment& segment : elf.segments()) {
    const std::span<std::byte> target = bytes(segment.address + displacement, segment.memory_size);
    std::ranges::copy(elf.image().subspan(segment.file_offset, segment.file_size), target.begin());
    clear(target.subspan(segment.file_size));
    warm(segment.address + displacement, segment.file_size, true);
  }
}

// Moving by whole pages keeps the kernel's own alignments, and with them its timing.
uint64_t Device::bytes_to_load(const ElfFile& elf) {
  return elf.extent().end - round_down(elf.extent().begin, kPageBytes);
}

LoadedKernel Device::load(const ElfFile& elf) { return load_at(elf, allocate(bytes_to_load(elf))); }

LoadedKernel Device::load_at(const ElfFile& elf, uint64_t block) {
  const uint64_t displacement = block - round_down(elf.extent().begin, kPageBytes);
  copy_segments(elf, displacement);
  for (const uint64_t place : elf.absolute_pointers()) {
    std::byte* const word = bytes(place + displacement, sizeof(uint64_t)).data();
    uint64_t pointer = 0;
    std::memcpy(&pointer, word, sizeof pointer);
    pointer += displacement;
    std::memcpy(word, &pointer, sizeof pointer);
  }
  const LoadedKernel kernel = displaced(elf, displacement);
  if (log_ != nullptr) log_->loaded(elf, block, kernel);
  return kernel;
}

LoadedKernel Device::load_at_link_address(const ElfFile& elf) {
  const soc::AddressRange range = link_range(elf);
  const auto overlaps = [&](const auto& block) {
    return block.first < range.end && range.begin < block.second;
  };
  if (std::ranges::any_of(blocks_, overlaps)) {
    throw std::invalid_argument(fmt::format("{}: its link address {:#x} is in use", elf.name(), range.begin));
  }
  allocate_at(range);
  copy_segments(elf, 0);
  return displaced(elf, 0);
}

uint64_t Device::launch_cycles(uint64_t shire_mask, size_t argument_bytes) const {
  const int64_t first = config_.host.launch_first_shire_ns;
  const int64_t all = config_.host.launch_all_shires_ns;
  const int64_t further_shires = std::popcount(shire_mask) - 1;
  const int64_t copy = argument_bytes > kInlineArgumentBytes ? config_.host.argument_copy_ns : 0;
  return cycles_of(copy + first + (all - first) * further_shires / int64_t{soc::kShires - 1});
}

soc::AddressRange Device::argument_range(size_t least_bytes) {
  if (argument_block_.size() < std::max<size_t>(least_bytes, 1)) {
    const uint64_t size = least_bytes <= kUsualArgumentBytes ? kUsualArgumentBytes : kMaxArgumentBytes;
    set_argument_block(allocate(size));
  }
  return argument_block_;
}

void Device::prepare_launch(std::span<const std::byte> arguments, const LaunchOptions& options) {
  const uint64_t shires = options.shire_mask.value_or(shire_mask());
  if (shires == 0 || options.minion_mask == 0) {
    throw std::invalid_argument("a launch needs at least one shire and one minion");
  }
  if ((shires & ~(shire_mask() | uint64_t{1} << soc::kMasterShire)) != 0) {
    throw std::invalid_argument(
        fmt::format("the shire mask {:#x} goes beyond chip.shires = {}", shires, config_.chip.shires));
  }
  if (arguments.size() > kMaxArgumentBytes) {
    throw std::invalid_argument(
        fmt::format("{} bytes of arguments; the limit is {}", arguments.size(), kMaxArgumentBytes));
  }
  std::ranges::copy(arguments, bytes(argument_range(arguments.size()).begin, arguments.size()).begin());
}

LaunchReport Device::launch(const LoadedKernel& kernel, std::span<const std::byte> arguments,
                            const LaunchOptions& options) {
  prepare_launch(arguments, options);
  // This copy is part of the launch's cost.
  if (!arguments.empty()) simulation_.note_host_write(argument_block(), arguments.size());
  const uint64_t shires = options.shire_mask.value_or(shire_mask());
  const uint64_t cost = launch_cycles(shires, arguments.size());
  const uint64_t idle = std::max(now_ + cost, chips_now_) - chips_now_;
  const bool reconsiders = options.afterwards && options.observer != nullptr;
  soc::Changes changes;
  const soc::Launch launch{.code = kernel.code,
                           .entry = kernel.entry,
                           .arguments = argument_block(),
                           .shire_mask = shires,
                           .minion_mask = options.minion_mask,
                           .max_cycles = options.max_cycles,
                           .timed = options.timed,
                           .observer = options.observer,
                           .poll = options.poll,
                           .warms_l3 = options.warms_l3,
                           .changes = reconsiders && options.changes == nullptr ? &changes : options.changes,
                           .trail = options.trail,
                           .firmware = options.firmware,
                           .may_be_repeated = reconsiders || options.may_be_repeated,
                           .repeats_with = options.repeats_with};
  LaunchReport report{simulation_.run(launch, idle), cost};
  chips_now_ += idle + report.cycles;
  if (options.trail == nullptr) spend(cost + report.cycles);
  if (reconsiders && report.succeeded())
    options.afterwards(report, std::bind_front(&Device::repeat, this, std::cref(launch), report.cycles));
  return report;
}

std::optional<uint64_t> Device::repeat(const soc::Launch& first, uint64_t cycles, soc::Ideal ideal) {
  const auto swap_launch = [&](const soc::Launch& launch) {
    swap(*launch.changes);
    if (launch.trail != nullptr) swap_scratchpads(*launch.trail);
  };
  soc::Changes changes;
  soc::Trail trail;
  soc::Launch again = first;
  again.max_cycles = std::min(2 * cycles + 1000, first.max_cycles);
  again.observer = nullptr;
  again.poll = nullptr;
  again.changes = &changes;
  again.trail = &trail;
  again.may_be_repeated = false;
  again.repeats_with = ideal;
  swap_launch(first);
  const soc::LaunchResult result = simulation_.run(again, 0);
  chips_now_ += result.cycles;
  swap_launch(again);
  swap_launch(first);
  return result.succeeded() ? std::optional(result.cycles) : std::nullopt;
}

void Device::swap(soc::Changes& changes) {
  for (soc::ChangedLine& line : changes) swap_bytes(line.before, bytes(line.address, soc::kLineBytes));
}

void Device::swap_scratchpads(soc::Trail& trail) {
  for (soc::Trail::SavedPage& page : trail.scratchpads)
    swap_bytes(page.before, pages({page.address, page.address + kPageBytes}));
}

}  // namespace etsim::runtime
