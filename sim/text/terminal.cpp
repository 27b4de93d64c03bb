#include "sim/text/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

namespace etsim::sim {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool is_terminal(FILE* stream) { return isatty(fileno(stream)) != 0 && variable("TERM") != "dumb"; }

bool shows_colour(FILE* stream) { return is_terminal(stream) && variable("NO_COLOR").empty(); }

std::string coloured(FILE* stream, Colour colour, std::string_view text) {
  if (!shows_colour(stream)) return std::string(text);
  return fmt::format("\x1b[1;{}m{}\x1b[0m", static_cast<int>(colour), text);
}

}  // namespace etsim::sim
