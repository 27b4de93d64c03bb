#include "tests/soc/random/source.hpp"

#include <vector>

namespace etsim::test {
namespace {

std::vector<std::string_view> split_alternatives(std::string_view blank) {
  std::vector<std::string_view> alternatives;
  for (size_t bar = blank.find('|'); bar != std::string_view::npos; bar = blank.find('|')) {
    alternatives.push_back(blank.substr(0, bar));
    blank.remove_prefix(bar + 1);
  }
  alternatives.push_back(blank);
  return alternatives;
}

int leading_number(std::string_view text) { return std::stoi(std::string(text), nullptr, 0); }

}  // namespace

void RandomSource::write(std::string_view pattern) {
  pattern_x_ = between(kFirstDataRegister, 31);
  pattern_f_ = between(0, 31);
  for (size_t open = pattern.find('['); open != std::string_view::npos; open = pattern.find('[')) {
    const size_t close = pattern.find(']', open);
    text_ += pattern.substr(0, open);
    text_ += fill(pattern.substr(open + 1, close - open - 1));
    pattern.remove_prefix(close + 1);
  }
  text_ += pattern;
  text_ += '\n';
}

std::string RandomSource::fill(std::string_view blank) {
  if (blank == "x") return one_in(24) ? "x0" : fmt::format("x{}", between(kFirstDataRegister, 31));
  if (blank == "c") return fmt::format("x{}", between(kFirstDataRegister, 15));
  if (blank == "f") return fmt::format("f{}", between(0, 31));
  if (blank == "m") return fmt::format("m{}", between(0, 7));
  if (blank == "X") return fmt::format("x{}", pattern_x_);
  if (blank == "F") return fmt::format("f{}", pattern_f_);
  if (blank == "rm") return fill("rne|rtz|rdn|rup|rmm|dyn|dyn");

  const size_t dots = blank.find("..");
  if (dots == std::string_view::npos) return std::string(pick(split_alternatives(blank)));

  const size_t slash = blank.find('/');
  const int low = leading_number(blank);
  const int high = leading_number(blank.substr(dots + 2));
  const int step = slash == std::string_view::npos ? 1 : leading_number(blank.substr(slash + 1));
  return std::to_string(low + step * between(0, (high - low) / step));
}

}  // namespace etsim::test
