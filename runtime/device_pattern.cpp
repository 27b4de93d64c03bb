#include "runtime/device_pattern.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <system_error>
#include <vector>

#include "soc/zero_pages.hpp"

namespace etsim::runtime {
namespace {

constexpr uint64_t kStretchBytes = soc::kHugePageBytes;

uint64_t offset_in(const std::byte* place, uint64_t unit) {
  return reinterpret_cast<uintptr_t>(place) % unit;
}

void copy_pattern(std::span<std::byte> bytes) {
  const auto page = std::as_bytes(std::span(kUnwrittenPage));
  while (!bytes.empty()) {
    const auto rest = page.subspan(offset_in(bytes.data(), page.size()));
    const size_t size = std::min(rest.size(), bytes.size());
    std::memcpy(bytes.data(), rest.data(), size);
    bytes = bytes.subspan(size);
  }
}

void map_stretch(std::byte* place, int kind, int file) {
  if (mmap(place, kStretchBytes, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE | kind, file,
           0) == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "the host refuses to map the card's memory");
}

}  // namespace

constexpr std::array<uint32_t, soc::kPageBytes / 4> kUnwrittenPage = [] {
  std::array<uint32_t, soc::kPageBytes / 4> words{};
  uint64_t state = 1;
  for (uint32_t& word : words) {
    state = state * 6364136223846793005 + 1442695040888963407;
    word = (state >> 32 & 0x83ff'83ff) | 0x4400'4400;
  }
  return words;
}();

uint64_t unwritten_bytes(uint64_t line, const std::byte* bytes) {
  const uint32_t* const pattern = &kUnwrittenPage[line % soc::kPageBytes / 4];
  uint64_t found = 0;
  for (unsigned at = 0; at < soc::kLineBytes; at += 4)
    found |= std::memcmp(bytes + at, &pattern[at / 4], 4) == 0 ? uint64_t{15} << at : 0;
  return std::popcount(found) > 4 ? found : 0;
}

PatternLayer::~PatternLayer() {
  if (file_ >= 0) close(file_);
}

void PatternLayer::share(std::byte* stretch) {
  if (file_ < 0) {
    file_ = memfd_create("unwritten DRAM", MFD_CLOEXEC);
    for (uint64_t at = 0; at < kStretchBytes; at += soc::kPageBytes) {
      if (write(file_, kUnwrittenPage.data(), soc::kPageBytes) != soc::kPageBytes)
        throw std::system_error(errno, std::generic_category(), "the host has no memory for the card");
    }
  }
  map_stretch(stretch, 0, file_);
  shared_.insert(stretch);
}

void PatternLayer::cover(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kStretchBytes - offset_in(bytes.data(), kStretchBytes));
    size == kStretchBytes ? share(bytes.data()) : copy_pattern(bytes.first(size));
    bytes = bytes.subspan(size);
  }
}

void PatternLayer::unshare(std::span<std::byte> bytes) {
  if (bytes.size() < kStretchBytes / 8) return;
  const std::byte* const end = bytes.data() + bytes.size();
  for (auto next = shared_.lower_bound(bytes.data() - offset_in(bytes.data(), kStretchBytes));
       next != shared_.end() && *next < end; next = shared_.erase(next)) {
    std::byte* const stretch = *next;
    const bool is_replaced = stretch >= bytes.data() && stretch + kStretchBytes <= end;
    const std::vector<std::byte> kept(stretch, stretch + (is_replaced ? 0 : kStretchBytes));
    map_stretch(stretch, MAP_ANONYMOUS, -1);
    madvise(stretch, kStretchBytes, MADV_HUGEPAGE);
    std::ranges::copy(kept, stretch);
  }
}

}  // namespace etsim::runtime
