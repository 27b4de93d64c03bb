// What is shown only to a person at a terminal. Pipes and files get plain text.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace etsim::sim {

// One that can redraw a line.
bool is_terminal(FILE* stream);

// The same, unless NO_COLOR is set.
bool shows_colour(FILE* stream);

enum class Colour : uint8_t { red = 31, green = 32 };  // as ANSI numbers them

std::string coloured(FILE* stream, Colour colour, std::string_view text);

}  // namespace etsim::sim
