#pragma once

#include <cstddef>
#include <cstdint>

namespace etsim::soc {

inline constexpr uint64_t kHugePageBytes = uint64_t{2} << 20;

// Address space of the host that reads as zero, and takes memory only where it is written.
class ZeroPages {
 public:
  explicit ZeroPages(uint64_t capacity);
  ~ZeroPages();
  ZeroPages(const ZeroPages&) = delete;
  ZeroPages& operator=(const ZeroPages&) = delete;

  // Makes the first `size` bytes usable. Throws std::runtime_error if the host refuses.
  void grow(uint64_t size);
  // The same for all of the capacity. False if the host refuses, or limits what a process maps.
  bool grow_fully();
  void prefer_huge_pages(uint64_t from, uint64_t to = UINT64_MAX);

  std::byte* data() const { return data_; }
  uint64_t size() const { return size_; }

 private:
  std::byte* data_;
  uint64_t capacity_;
  uint64_t size_ = 0;
  bool is_tight_;
};

}  // namespace etsim::soc
