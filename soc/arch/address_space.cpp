#include "soc/arch/address_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace etsim::soc {
namespace {

constexpr unsigned kShireShift = 22;
constexpr uint64_t kShireBits = uint64_t{0xff} << kShireShift;
constexpr uint64_t kForFirmware = uint64_t{3} << 30;

struct RegisterRow {
  uint64_t first;
  uint64_t stride;
  unsigned count;
};

// In the order of ShireRegister::Kind. Kernels never see the last two addresses.
constexpr std::array<RegisterRow, 6> kRegisters{{{0x1'0034'00c0, 8, 4},
                                                 {0x1'0034'0100, 8, 32},
                                                 {0x1'0034'02f8, 8, 1},
                                                 {0x1'0030'0100, 1 << 13, 16},
                                                 {0x1'0030'0100 | kForFirmware, 1 << 13, 16},
                                                 {0x1'0030'0108 | kForFirmware, 1 << 13, kBanks}}};

// User mode has these too: the harts' message ports, the graphics units, and the redirection of interrupts.
bool is_register_without_a_model(uint64_t address) {
  const uint64_t local = address & ~kShireBits & ~kEsrBase;
  const uint64_t in_neighbourhood = local & ~uint64_t{0xf'0000};
  return (local & ~uint64_t{0xf'f0c0}) == 0x800 || in_neighbourhood == 0x10'0040 ||
         in_neighbourhood - 0x10'8000 < 3 * 8 || local - 0x32'0000 < 8 * 8 || local == 0x34'0080;
}

}  // namespace

uint64_t ShireRegister::address() const {
  return kRegisters[kind].first + kRegisters[kind].stride * number + (uint64_t{shire} << kShireShift);
}

std::optional<ShireRegister> find_register(uint64_t address, unsigned own_shire) {
  const unsigned shire =
      (address & kShireBits) == kShireBits ? own_shire : isa::bits(address, 29, kShireShift);
  if (shire > kMasterShire) return std::nullopt;
  for (unsigned kind = 0; kind < kRegisters.size(); ++kind) {
    const RegisterRow& row = kRegisters[kind];
    const uint64_t offset = (address & ~kShireBits) - row.first;
    if (offset >= row.stride * row.count || offset % row.stride != 0) continue;
    const auto number = static_cast<unsigned>(offset / row.stride);
    if (kind >= ShireRegister::bank_drain && number >= kBanks && number != ShireRegister::kAllBanks) break;
    return ShireRegister{shire, static_cast<ShireRegister::Kind>(kind), number};
  }
  return std::nullopt;
}

AddressSpace::AddressSpace(uint64_t scratchpad_bytes)
    : scratchpad_bytes_(scratchpad_bytes),
      scratchpad_stride_((scratchpad_bytes + kPageBytes - 1) & -kPageBytes),
      scratchpads_((kMasterShire + 1) * scratchpad_stride_) {
  scratchpads_.grow((kMasterShire + 1) * scratchpad_stride_);
  is_far_page_used_.grow(kDramBytes / kPageBytes);
}

void AddressSpace::use_far_page(uint64_t address) const {
  const std::atomic_ref is_used(is_far_page_used_.data()[(address - kDramBase) / kPageBytes]);
  if (is_used.load(std::memory_order_relaxed) == std::byte{} && is_used.exchange(std::byte{1}) == std::byte{})
    ++far_pages_;
}

std::string AddressSpace::why_not_memory(uint64_t address) const {
  if (in_scratchpad(address))
    return "it is past the end of a scratchpad, or in a shire that has none (a bus error)";
  if (address >= kUserDramBase && address < kDramBase + kDramBytes)
    return "the host does not map that much of the DRAM; lift `ulimit -v` and `ulimit -d`";
  if (address >= kDramBase && address < kUserDramBase) return "that DRAM belongs to the firmware";
  return address < 0x1000 ? "it is a null pointer" : "there is no memory there";
}

void AddressSpace::begin_launch(const Launch& launch) {
  trail_.begin(launch, near_end_);
  strayed_ = false;
  far_pages_before_ = far_pages_;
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

std::optional<Refusal> AddressSpace::refusal(const isa::Instruction& in, uint64_t address, uint32_t bytes,
                                             unsigned own_shire) const {
  const isa::MemoryUse& use = in.memory;
  const bool loads = use.direction == isa::Direction::load;
  const auto access = [&] { return fmt::format("{} {:#x}", loads ? "load from" : "store to", address); };
  const auto because = [&](std::string_view reason) {
    const unsigned cause = loads ? 5 : 7;
    return Refusal{fmt::format("{} (cause {}): {}", access(), cause, reason), address, cause};
  };
  if (in_esrs(address)) {
    if (is_register_without_a_model(address))
      return Refusal{access() + ": the card has that register, but etsim does not model it", address};
    if ((address & kForFirmware) != 0 || !find_register(address, own_shire))
      return because("it is no register that a kernel may use");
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
  if (use.direction == isa::Direction::atomic && in_scratchpad(address) && address < kStripedScratchpadBase &&
      scratchpad_shire(address) == kOwnScratchpadShire) {
    return because(
        "a global atomic through the own scratchpad's alias is a bus error (an erratum); name the shire by "
        "its number");
  }
  return std::nullopt;
}

}  // namespace etsim::soc
