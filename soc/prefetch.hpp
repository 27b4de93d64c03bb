#pragma once

#include <cstddef>

namespace etsim::soc {

// Asks the host's cache for these bytes.
template <size_t Bytes>
[[gnu::always_inline]] inline void prefetch_bytes(const void* first) {
#pragma GCC unroll 32
  for (size_t offset = 0; offset < Bytes; offset += 64)
    __builtin_prefetch(static_cast<const char*>(first) + offset, 1, 2);
}

}  // namespace etsim::soc
