#include "runtime/launch/l3_history.hpp"

#include <algorithm>
#include <boost/range/adaptor/reversed.hpp>

namespace etsim::runtime {
namespace {

using soc::kLineBytes;

constexpr size_t kMostEntries = 1024;

// With four ways, some lines outlast the capacity.
uint64_t reach_of(uint64_t capacity) { return capacity + capacity / 4; }

uint64_t lines_in(const soc::LineRun& run) { return (run.end - run.begin) / kLineBytes; }

// Leaves out the first `skipped` lines.
void append_lines(std::vector<uint64_t>& traffic, std::span<const soc::LineRun> runs, uint64_t skipped = 0) {
  for (const soc::LineRun& run : runs) {
    const uint64_t here = std::min(skipped, lines_in(run));
    skipped -= here;
    for (uint64_t line = run.begin + here * kLineBytes; line < run.end; line += kLineBytes)
      traffic.push_back(line | uint64_t{run.written});
  }
}

}  // namespace

Footprint::Footprint(const soc::Trail& trail, const LoadedKernel& kernel, Device& device)
    : image(device.block_around(kernel.entry, 1).value_or(kernel.code)),
      of_kernel{{soc::line_of(kernel.code.begin), soc::line_of(kernel.code.end + kLineBytes - 1)}} {
  const soc::AddressRange arguments = device.argument_range();
  Facts facts;
  for (const soc::LineRun& run : trail.lines) {
    if (run.end <= soc::kStackTop) {
      stacks.push_back(run);
    } else if (run.begin >= image.begin && run.end <= image.end) {
      of_kernel.push_back(run);
    } else if (run.begin < arguments.begin || run.end > arguments.end) {
      data.push_back(run);
      lines += lines_in(run);
      written_lines += run.written ? lines_in(run) : 0;
      facts.add(run.begin, run.end, run.written);
    }
  }
  digest = facts.digest();
}

void L3History::add_copy(soc::AddressRange range, bool is_kernel) {
  if (range.size() == 0) return;
  if (is_kernel) return add({.kernel = range.begin});
  const soc::LineRun run{soc::line_of(range.begin), soc::line_of(range.end + kLineBytes - 1)};
  add({{run}, lines_in(run), Facts(run.begin, run.end).digest()});
}

void L3History::add_launch(const Footprint& footprint) {
  add({footprint.data, footprint.lines, footprint.digest, footprint.image.begin, true});
}

void L3History::add(Entry entry) {
  std::erase_if(entries_,
                [&](const Entry& old) { return old.digest == entry.digest && old.kernel == entry.kernel; });
  entries_.push_front(std::move(entry));
  size_t kept = 0;
  for (uint64_t lines = 0; kept < std::min(entries_.size(), kMostEntries) && lines < reach_of(capacity_);
       ++kept)
    lines += entries_[kept].lines;
  entries_.resize(kept);
}

L3History::Warmth L3History::warmth(const Footprint& next) const {
  Warmth warmth;
  std::vector<std::pair<uint64_t, uint64_t>> shared;
  uint64_t lines = 0;
  for (const Entry& entry : entries_) {
    warmth.has_code |= next.image.contains(entry.kernel) && lines + entry.lines < capacity_;
    for (const soc::LineRun& run : boost::adaptors::reverse(entry.data)) {
      if (lines >= capacity_) break;
      const uint64_t held = std::min(lines_in(run), capacity_ - lines);
      const uint64_t begin = run.end - held * kLineBytes;
      lines += held;
      warmth.dirty_lines += run.written ? held : 0;
      for (auto own = std::ranges::upper_bound(next.data, begin, {}, &soc::LineRun::end);
           own != next.data.end() && own->begin < run.end; ++own)
        shared.emplace_back(std::max(own->begin, begin), std::min(own->end, run.end));
    }
  }
  warmth.is_crowded = next.lines > capacity_ / 64 && lines + next.lines > capacity_ - capacity_ / 4;
  std::ranges::sort(shared);
  uint64_t counted_to = 0;
  for (const auto& [begin, end] : shared) {
    if (end > counted_to)
      warmth.lines += (end - std::max(begin, std::exchange(counted_to, end))) / kLineBytes;
  }
  return warmth;
}

Digest L3History::digest(const Footprint& next) const {
  Facts facts(next.image.begin, next.digest);
  for (const Entry& entry : entries_) {
    const bool is_own = next.image.contains(entry.kernel);
    if (entry.lines != 0 || entry.is_launch || is_own) facts.add(entry.digest, is_own, entry.is_launch);
  }
  return facts.digest();
}

bool L3History::is_repeat(const Footprint& next) const {
  return 2 * next.lines > capacity_ && std::ranges::count(entries_, next.digest, &Entry::digest) != 0;
}

std::vector<uint64_t> L3History::traffic(const Footprint& next, std::span<const uint64_t> own_traffic) const {
  std::vector<uint64_t> traffic;
  const auto last_launch = std::ranges::find_if(entries_, &Entry::is_launch);
  for (const Entry& entry : boost::adaptors::reverse(entries_)) {
    if (next.image.contains(entry.kernel)) append_lines(traffic, next.of_kernel);
    if (entry.digest == next.digest && is_repeat(next)) {
      traffic.insert(traffic.end(), own_traffic.begin(), own_traffic.end());
    } else {
      append_lines(traffic, entry.data, entry.lines - std::min(entry.lines, reach_of(capacity_)));
    }
    if (last_launch != entries_.end() && &entry == &*last_launch) append_lines(traffic, next.stacks);
  }
  return traffic;
}

}  // namespace etsim::runtime
