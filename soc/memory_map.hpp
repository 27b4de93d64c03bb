// The chip's shape and its physical address space.
#pragma once

#include <cstdint>

namespace etsim::soc {

inline constexpr unsigned kLineBytes = 64;
inline constexpr uint64_t kPageBytes = 4096;
inline constexpr unsigned kHartsPerMinion = 2;
inline constexpr unsigned kMinionsPerNeighbourhood = 8;
inline constexpr unsigned kMinionsPerShire = 32;
inline constexpr unsigned kHartsPerShire = kMinionsPerShire * kHartsPerMinion;
inline constexpr unsigned kShires = 32;
inline constexpr unsigned kMasterShire = 32;
inline constexpr unsigned kHartIds = (kMasterShire + 1) * kHartsPerShire;
inline constexpr unsigned kKernelHarts = kHartIds - kHartsPerShire / 2;  // the firmware keeps the rest
inline constexpr unsigned kMemoryShires = 8;
inline constexpr unsigned kBanks = 4;  // of a shire's cache

inline constexpr uint64_t kDramBase = 0x80'0000'0000;
inline constexpr uint64_t kDramBytes = uint64_t{32} << 30;
inline constexpr uint64_t kUserDramBase = 0x80'0400'0000;  // the firmware owns what lies below
inline constexpr uint64_t kFirmwareStackTop = 0x80'03ff'f000;
inline constexpr uint64_t kStackTop = 0x80'0580'0000;
inline constexpr uint64_t kStackBytes = 4160;
inline constexpr uint64_t kHeapBase = 0x80'0580'1000;

// A kernel may touch all of the DRAM. So that the host's memory lasts, it gets this much behind the last
// allocation, and may write as much again in pages anywhere beyond.
inline constexpr uint64_t kDramSlack = uint64_t{1} << 30;

// The harts' trace entries, and a line for each hart that tells the device library where its own go.
inline constexpr uint64_t kTraceBuffers = 0x80'0410'0000;
inline constexpr uint64_t kTraceControls = 0x80'04f2'3000;
inline constexpr uint64_t kTraceEnd = kTraceControls + uint64_t{kKernelHarts} * kLineBytes;

// The place of a hart in the firmware's tables.
constexpr unsigned index_of_hart(unsigned hart) {
  return hart < kShires * kHartsPerShire ? hart : hart - (kHartIds - kKernelHarts);
}
constexpr unsigned hart_at_index(unsigned index) {
  return index < kShires * kHartsPerShire ? index : index + (kHartIds - kKernelHarts);
}

inline constexpr uint64_t kScratchpadBase = 0x8000'0000;
inline constexpr uint64_t kStripedScratchpadBase = 0xc000'0000;
inline constexpr uint64_t kEsrBase = 0x1'0000'0000;
inline constexpr uint64_t kEsrEnd = 0x2'0000'0000;
inline constexpr uint64_t kEnvironmentAddress = 0x9000'7740;  // in the master shire's scratchpad
inline constexpr uint64_t kEnvironmentBytes = 24;

constexpr uint64_t line_of(uint64_t address) { return address & ~uint64_t{kLineBytes - 1}; }
inline constexpr unsigned kOwnScratchpadShire = 0x7f;

constexpr bool in_scratchpad(uint64_t address) { return address >> 31 == 1; }
constexpr bool in_esrs(uint64_t address) { return address >= kEsrBase && address < kEsrEnd; }

constexpr uint64_t scratchpad_address(unsigned shire, uint64_t offset) {
  return kScratchpadBase | uint64_t{shire} << 23 | offset;
}
constexpr unsigned scratchpad_shire(uint64_t address) { return address >> 23 & 0x7f; }
constexpr uint64_t scratchpad_offset(uint64_t address) { return address & 0x7f'ffff; }

// Each scratchpad byte has up to three addresses. This is the one that names its shire by number.
constexpr uint64_t canonical_scratchpad(uint64_t address, unsigned own_shire) {
  unsigned shire = scratchpad_shire(address);
  uint64_t offset = scratchpad_offset(address);
  if (address >= kStripedScratchpadBase) {
    shire = (address >> 28 & 3) << 5 | (address >> 6 & 31);
    offset = (address >> 11 & 0x1'ffff) << 6 | (address & 63);
  }
  return scratchpad_address(shire == kOwnScratchpadShire ? own_shire : shire, offset);
}

constexpr unsigned l3_home(uint64_t address) { return address >> 6 & 31; }

// A sub-bank, with its bank in the low two bits. For the L3 they lie above the home's.
constexpr unsigned l2_place(uint64_t address) { return address >> 6 & 15; }
constexpr unsigned l3_place(uint64_t address) { return address >> 11 & 15; }
constexpr unsigned home_bank(uint64_t address) {
  return (in_scratchpad(address) ? l2_place(address) : l3_place(address)) % kBanks;
}

constexpr unsigned memory_shire_of(uint64_t address) { return address >> 6 & 7; }
constexpr unsigned dram_channel_of(uint64_t address) {
  return 2 * memory_shire_of(address) + (address >> 9 & 1);
}

}  // namespace etsim::soc
