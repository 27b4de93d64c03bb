#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace etsim::runtime {

// Throws std::system_error, with errno's cause after `what`.
inline void check_call(bool succeeded, const std::string& what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace etsim::runtime
