#include "sim/text/printable.hpp"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>

namespace etsim::sim {
namespace {

namespace utf = boost::locale::utf;

bool is_control(utf::code_point letter) { return letter < 0x20 || (letter >= 0x7f && letter < 0xa0); }

std::string escaped(std::string_view text, bool controls_too) {
  std::string result;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    if (letter == utf::illegal || letter == utf::incomplete || (controls_too && is_control(letter))) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else {
      result.append(start, next);
    }
  }
  return result;
}

}  // namespace

std::string valid_utf8(std::string_view text) { return escaped(text, false); }
std::string printable(std::string_view text) { return escaped(text, true); }

}  // namespace etsim::sim
