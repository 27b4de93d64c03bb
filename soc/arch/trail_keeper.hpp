// Notes which pages and lines a launch uses.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "soc/launch.hpp"

namespace etsim::soc {

class TrailKeeper {
 public:
  void begin(const Launch& launch, uint64_t dram_end);
  void end(std::byte* dram);

  // From any thread, before the byte is used. `address` is in DRAM, or a canonical one in a scratchpad.
  void use(uint64_t address, const std::byte* byte) {
    if (trail_ == nullptr) return;
    const std::atomic_ref is_used(used_[page_of(address)]);
    if (is_used.load(std::memory_order_acquire) == 0) [[unlikely]] {
      use_first(address, byte);
    }
    if (is_timed_ && !in_scratchpad(address)) {
      std::atomic_ref(lines_[page_of(address)].used)
          .fetch_or(uint64_t{1} << address % kPageBytes / kLineBytes, std::memory_order_relaxed);
    }
  }

  // Lines on their way to the L3, with bit 0 set for a write. No shire may be running.
  void add_traffic(std::span<const uint64_t> traffic, size_t lines_kept);

 private:
  static constexpr uint64_t kScratchpadPages =
      (scratchpad_address(kMasterShire + 1, 0) - kScratchpadBase) / kPageBytes;

  struct LinesOfPage {
    uint64_t used = 0;
    uint64_t written = 0;
  };

  static uint64_t page_of(uint64_t address) {
    return in_scratchpad(address) ? (address - kScratchpadBase) / kPageBytes
                                  : kScratchpadPages + (address - kUserDramBase) / kPageBytes;
  }
  void use_first(uint64_t address, const std::byte* byte);
  void add_runs(uint64_t address, LinesOfPage lines);

  Trail* trail_ = nullptr;
  bool is_timed_ = false;      // else its lines come as traffic
  std::vector<uint8_t> used_;  // both by page
  std::vector<LinesOfPage> lines_;
  std::mutex saving_;
};

}  // namespace etsim::soc
