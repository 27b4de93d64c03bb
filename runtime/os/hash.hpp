// SHA-256 in hexadecimal, as `sha256sum` prints it. Results name their inputs by it.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace etsim::runtime {

std::string sha256(std::span<const std::byte> bytes);

inline std::string sha256(std::string_view text) { return sha256(std::as_bytes(std::span(text))); }

}  // namespace etsim::runtime
