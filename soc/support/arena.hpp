// One shire's state, side by side in a huge page: the host's TLB misses would otherwise cost more than the
// model.
#pragma once

#include <memory>
#include <memory_resource>
#include <span>

#include "soc/zero_pages.hpp"

namespace etsim::soc {

class Arena : private ZeroPages, public std::pmr::monotonic_buffer_resource {
 public:
  struct Destroy {
    void operator()(auto* object) const { std::destroy_at(object); }
  };
  template <class T>
  using Pointer = std::unique_ptr<T, Destroy>;

  // What does not fit comes from the heap.
  Arena() : ZeroPages(2 * kHugePageBytes), monotonic_buffer_resource(huge_page_in(*this), kHugePageBytes) {}

  template <class T, class... Arguments>
  Pointer<T> make(Arguments&&... arguments) {
    return Pointer<T>(new (allocate(sizeof(T), alignof(T))) T(std::forward<Arguments>(arguments)...));
  }

  // For types that need no destructor.
  template <class T>
  std::span<T> array(size_t count) {
    const std::span elements(static_cast<T*>(allocate(count * sizeof(T), alignof(T))), count);
    std::ranges::uninitialized_default_construct(elements);
    return elements;
  }

 private:
  static void* huge_page_in(ZeroPages& pages) {
    pages.grow(2 * kHugePageBytes);
    pages.prefer_huge_pages(0);
    return pages.data() + (0 - reinterpret_cast<uintptr_t>(pages.data())) % kHugePageBytes;
  }
};

}  // namespace etsim::soc
