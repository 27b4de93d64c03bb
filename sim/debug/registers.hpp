// A hart's registers, as GDB is told of them.
#pragma once

#include "sim/debug/hart_picture.hpp"

namespace etsim::sim::debug {

inline constexpr unsigned kPcRegister = 32;  // after the integer registers

std::string target_description();
// In the protocol's hexadecimal; nothing for a number that is no register.
std::optional<std::string> register_text(const HartPicture& hart, uint64_t number);

std::string hex_of(std::span<const std::byte> bytes);

}  // namespace etsim::sim::debug
