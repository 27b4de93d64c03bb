// Markup in which a string stays text unless its type says otherwise.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace etsim::sim {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

inline std::string to_markup(const Html& fragment) { return fragment.markup; }

// Safe between tags and inside a quoted attribute.
inline std::string to_markup(std::string_view text) {
  std::string markup;
  for (const char letter : text) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    markup += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return markup;
}

template <class Number>
requires std::is_arithmetic_v<Number> Number to_markup(Number number) { return number; }

// Like fmt::format, but it escapes every string argument.
template <class... Arguments>
Html html(fmt::format_string<decltype(to_markup(std::declval<const Arguments&>()))...> pattern,
          const Arguments&... arguments) {
  return {fmt::format(pattern, to_markup(arguments)...)};
}

}  // namespace etsim::sim
