#pragma once

#include <stdexcept>
#include <string_view>

namespace etsim::fuzz {

// False if `read` refuses its file as the program promises to: as bad input, and by name.
template <class Read>
bool accepts(std::string_view name, const Read& read) {
  try {
    read();
    return true;
  } catch (const std::invalid_argument& refusal) {
    if (!std::string_view(refusal.what()).starts_with(name)) throw;
    return false;
  }
}

}  // namespace etsim::fuzz
