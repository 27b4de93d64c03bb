// How the rules for a graph refuse it.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>
#include <utility>

namespace etsim::runtime {

template <class... Values>
void require(bool condition, fmt::format_string<Values...> problem, Values&&... values) {
  if (!condition) throw std::invalid_argument(fmt::format(problem, std::forward<Values>(values)...));
}

}  // namespace etsim::runtime
