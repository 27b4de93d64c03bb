#include "soc/zero_pages.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace etsim::soc {
namespace {

[[noreturn]] void refuse(uint64_t size) {
  throw std::runtime_error(fmt::format(
      "the host refuses to map {} MiB of memory for the card; raise `ulimit -v` or `ulimit -d`", size >> 20));
}

std::byte* reserve(std::byte* place, uint64_t size) {
  void* const pages = mmap(place, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) refuse(size);
  return static_cast<std::byte*>(pages);
}

// Further below the process's other mappings than they can spread.
std::byte* remote_place(uint64_t distance) {
  static std::atomic<unsigned> places_given = 0;
  constexpr unsigned kPlaces = 64;
  std::byte* const probe = reserve(nullptr, kHugePageBytes);
  munmap(probe, kHugePageBytes);
  const uintptr_t place = reinterpret_cast<uintptr_t>(probe) - (1 + places_given++ % kPlaces) * distance;
  return reinterpret_cast<std::byte*>(place / kHugePageBytes * kHugePageBytes);
}

}  // namespace

// `ulimit -v` counts what is merely reserved. Where that matters, the pages start small and with nothing
// behind them, so that they can grow without moving.
ZeroPages::ZeroPages(uint64_t capacity) {
  constexpr uint64_t kFirstBytes = uint64_t{128} << 20;
  rlimit limit{};
  is_tight_ = capacity > kFirstBytes && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < 4 * capacity;
  capacity_ = is_tight_ ? kFirstBytes : capacity;
  data_ = reserve(is_tight_ ? remote_place(8 * capacity) : nullptr, capacity_);
}

ZeroPages::~ZeroPages() { munmap(data_, capacity_); }

void ZeroPages::grow(uint64_t size) {
  if (size <= size_) return;
  if (size > capacity_) {
    const uint64_t capacity = (size + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
    const uint64_t last = capacity_ - kHugePageBytes;
    if (mremap(data_ + last, kHugePageBytes, capacity - last, 0) == MAP_FAILED) refuse(size);
    capacity_ = capacity;
  }
  if (mprotect(data_, size, PROT_READ | PROT_WRITE) != 0) refuse(size);
  size_ = size;
}

bool ZeroPages::grow_fully() {
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) != 0 || limit.rlim_cur < 4 * capacity_) return false;
  }
  if (is_tight_ || mprotect(data_, capacity_, PROT_READ | PROT_WRITE) != 0) return false;
  // A core dump would walk through it all, and a stray byte would take a huge page.
  madvise(data_, capacity_, MADV_DONTDUMP);
  madvise(data_ + size_, capacity_ - size_, MADV_NOHUGEPAGE);
  size_ = capacity_;
  return true;
}

void ZeroPages::prefer_huge_pages(uint64_t from, uint64_t to) {
  if (from < to) madvise(data_ + from, std::min(to, capacity_) - from, MADV_HUGEPAGE);
}

}  // namespace etsim::soc
