// For tests of error messages.
#pragma once

#include <exception>
#include <string>

namespace etsim::test {

// The message of what `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace etsim::test
