// Advice on the instructions that trap to firmware, which emulates none of them.
#pragma once

#include <string_view>

namespace etsim::isa {

inline std::string_view way_around_microcode(std::string_view name) {
  if (name.ends_with(".pi")) return "use the scalar div and rem, or multiply and shift";
  if (name.starts_with("fdiv")) return "multiply by frcp.ps of the divisor";
  if (name.starts_with("fsqrt")) return "take fexp.ps of 0.5 times flog.ps";
  if (name.starts_with("frsq")) return "take fexp.ps of -0.5 times flog.ps";
  if (name.starts_with("fsin")) return "reduce the range and use a polynomial";
  if (name.starts_with("fcvt")) return "convert through a 32-bit integer";
  return "leave it out: a kernel has no paging and cannot change its code";
}

}  // namespace etsim::isa
