#include "runtime/os/digest.hpp"

#include <xxhash.h>

namespace etsim::runtime {

Digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace etsim::runtime
