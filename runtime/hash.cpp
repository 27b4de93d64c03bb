#include "runtime/hash.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace etsim::runtime {

std::string sha256(std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace etsim::runtime
