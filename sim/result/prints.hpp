// What kernels have printed with et_printf.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/launch/launch_record.hpp"

namespace etsim::sim {

// Lines such as "ffn_up-3, hart 5: text", in the order of their cycles. The launch is named if there are
// several.
std::vector<std::string> printed_lines(std::span<const runtime::LaunchRecord> launches);

}  // namespace etsim::sim
