#include "soc/arch/address_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <bit>

namespace etsim::soc {

std::optional<ShireRegister> find_register(uint64_t address, unsigned own_shire) {
  constexpr uint64_t kShireBits = uint64_t{0xff} << 22;
  constexpr uint64_t kCredits = 0x1'0034'00c0;
  constexpr uint64_t kBarriers = 0x1'0034'0100;
  const unsigned shire = (address & kShireBits) == kShireBits ? own_shire : isa::bits(address, 29, 22);
  const uint64_t local = address & ~kShireBits;
  if (shire > kMasterShire || address % 8 != 0) return std::nullopt;
  if (local - kCredits < 4 * 8)
    return ShireRegister{shire, false, static_cast<unsigned>(local - kCredits) / 8};
  if (local - kBarriers < 32 * 8)
    return ShireRegister{shire, true, static_cast<unsigned>(local - kBarriers) / 8};
  return std::nullopt;
}

AddressSpace::AddressSpace(uint64_t scratchpad_bytes)
    : scratchpad_bytes_(scratchpad_bytes),
      scratchpad_stride_((scratchpad_bytes + kPageBytes - 1) & -kPageBytes),
      scratchpads_((kMasterShire + 1) * scratchpad_stride_) {
  scratchpads_.grow((kMasterShire + 1) * scratchpad_stride_);
}

std::string AddressSpace::why_not_memory(uint64_t address) const {
  if (in_scratchpad(address))
    return "it is past the end of a scratchpad, or in a shire that has none (a bus error)";
  if (address >= kUserDramBase && address < kDramBase + kDramBytes) {
    return fmt::format("it is more than {} MiB past the last allocation", kDramSlack >> 20);
  }
  if (address >= kDramBase && address < kUserDramBase) return "that DRAM belongs to the firmware";
  return address < 0x1000 ? "it is a null pointer" : "there is no memory there";
}

void AddressSpace::begin_launch(const Launch& launch) {
  trail_.begin(launch.trail, dram_bytes_);
  changes_ = launch.changes;
  if (changes_ == nullptr) return;
  changes_->clear();
  originals_ = {};
}

void AddressSpace::end_launch() {
  trail_.end(dram_);
  if (changes_ == nullptr) return;
  for (const auto& of_home : originals_) {
    for (const auto& [address, before] : of_home) {
      if (line(address).bytes != before) changes_->push_back({address, before});
    }
  }
  std::ranges::sort(*std::exchange(changes_, nullptr), {}, &ChangedLine::address);
}

std::optional<std::string> AddressSpace::refusal(const isa::Instruction& in, uint64_t address, uint32_t bytes,
                                                 unsigned own_shire) const {
  const isa::MemoryUse& use = in.memory;
  const auto because = [&](std::string_view reason) {
    return fmt::format("{} {:#x} (cause {}): {}",
                       use.direction == isa::Direction::load ? "load from" : "store to", address,
                       use.direction == isa::Direction::load ? 5 : 7, reason);
  };
  if (in_esrs(address)) {
    if (!find_register(address, own_shire)) return because("it is no credit or barrier register of a shire");
    if (in.span_bytes != 8 || use.direction == isa::Direction::atomic) {
      return because("a shire's registers take only plain accesses of 8 bytes");
    }
    return std::nullopt;
  }
  for (const uint64_t byte : {address + std::countr_zero(bytes), address + 31 - std::countl_zero(bytes)}) {
    if (!is_memory(byte, own_shire)) return because(why_not_memory(byte));
  }
  if (use.scope != isa::Scope::cached && address % in.span_bytes != 0) {
    return because(
        fmt::format("local, global and atomic accesses must be aligned, here to {} bytes", in.span_bytes));
  }
  if (use.scope == isa::Scope::local && use.direction == isa::Direction::atomic && in_scratchpad(address)) {
    return because("a scratchpad takes global atomics, but not local ones");
  }
  return std::nullopt;
}

}  // namespace etsim::soc
