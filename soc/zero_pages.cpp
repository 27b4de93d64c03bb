#include "soc/zero_pages.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <stdexcept>

namespace etsim::soc {

ZeroPages::ZeroPages(uint64_t capacity)
    : data_(static_cast<std::byte*>(
          mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      capacity_(capacity) {
  if (data_ == MAP_FAILED) {
    throw std::runtime_error(fmt::format("the host cannot reserve {} MiB of address space", capacity >> 20));
  }
}

ZeroPages::~ZeroPages() { munmap(data_, capacity_); }

void ZeroPages::grow(uint64_t size) {
  if (size <= size_) return;
  if (mprotect(data_, size, PROT_READ | PROT_WRITE) != 0) {
    throw std::runtime_error(fmt::format("the host refuses {} MiB of memory", size >> 20));
  }
  size_ = size;
}

void ZeroPages::prefer_huge_pages(uint64_t from) { madvise(data_ + from, capacity_ - from, MADV_HUGEPAGE); }

}  // namespace etsim::soc
