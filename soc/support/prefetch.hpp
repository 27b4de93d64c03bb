#pragma once

#include <cstddef>
#include <cstdint>

namespace etsim::soc {

// Asks the host's cache for these bytes. `first` may be null, so the offsets are added to a number.
template <size_t Bytes = 1>
[[gnu::always_inline]] inline void prefetch_bytes(const void* first) {
#pragma GCC unroll 32
  for (size_t offset = 0; offset < Bytes; offset += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(first) + offset));
  asm volatile("");  // GCC drops calls to functions that do nothing but prefetch
}

}  // namespace etsim::soc
