// Names from paths, commits and users' programs may hold any bytes. These write the unfit ones as \xNN.
#pragma once

#include <string>
#include <string_view>

namespace etsim::sim {

std::string valid_utf8(std::string_view text);

// Also without control characters, so that it stays on its line and cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace etsim::sim
