#include "soc/arch/trail_keeper.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace etsim::soc {

void TrailKeeper::begin(const Launch& launch, uint64_t dram_end) {
  trail_ = launch.trail;
  is_timed_ = launch.timed;
  if (trail_ == nullptr) return;
  *trail_ = {};
  used_.assign(page_of(dram_end) + 1, 0);
  lines_.resize(used_.size());
}

void TrailKeeper::use_first(uint64_t address, const std::byte* byte) {
  const std::atomic_ref is_used(used_[page_of(address)]);
  if (!in_scratchpad(address)) return is_used.store(1, std::memory_order_release);
  const std::lock_guard lock(saving_);
  if (is_used.load() != 0) return;
  Trail::SavedPage& page = trail_->scratchpads.emplace_back();
  page.address = address - address % kPageBytes;
  std::memcpy(page.before.data(), byte - address % kPageBytes, kPageBytes);
  is_used.store(1);
}

void TrailKeeper::add_traffic(std::span<const uint64_t> traffic, size_t lines_kept) {
  for (const uint64_t line : traffic) {
    if (page_of(line) >= lines_.size()) continue;
    LinesOfPage& lines = lines_[page_of(line)];
    const unsigned place = line % kPageBytes / kLineBytes;
    lines.used |= uint64_t{1} << place;
    lines.written |= (line & 1) << place;
  }
  std::vector<uint64_t>& last = trail_->last_traffic;
  if (last.size() > 2 * lines_kept) last.erase(last.begin(), last.end() - static_cast<ptrdiff_t>(lines_kept));
  last.insert(last.end(), traffic.begin(), traffic.end());
}

void TrailKeeper::add_runs(uint64_t address, LinesOfPage lines) {
  std::vector<LineRun>& runs = trail_->lines;
  while (lines.used != 0) {
    const unsigned first = std::countr_zero(lines.used);
    const bool written = (lines.written >> first & 1) != 0;
    const unsigned count =
        std::countr_one((lines.used & (written ? lines.written : ~lines.written)) >> first);
    const uint64_t begin = address + first * kLineBytes;
    if (runs.empty() || runs.back().end != begin || runs.back().written != written)
      runs.push_back({begin, begin, written});
    runs.back().end += count * kLineBytes;
    lines.used &= ~(~uint64_t{0} >> (64 - count) << first);
  }
}

void TrailKeeper::end(std::byte* dram) {
  if (trail_ == nullptr) return;
  std::vector<AddressRange>& pages = trail_->pages;
  const uint8_t* const end = used_.data() + used_.size();
  for (const uint8_t* flag = used_.data();
       (flag = static_cast<const uint8_t*>(std::memchr(flag, 1, end - flag))) != nullptr; ++flag) {
    const uint64_t page = flag - used_.data();
    const uint64_t address = page < kScratchpadPages ? kScratchpadBase + page * kPageBytes
                                                     : kUserDramBase + (page - kScratchpadPages) * kPageBytes;
    add_runs(address, std::exchange(lines_[page], {}));
    if (address >= kUserDramBase && address < kStackTop) {
      std::memset(dram + (address - kUserDramBase), 0, kPageBytes);
      continue;
    }
    if (pages.empty() || pages.back().end != address) pages.push_back({address, address});
    pages.back().end += kPageBytes;
  }
  trail_ = nullptr;
}

}  // namespace etsim::soc
