// Assembly text written from patterns, whose blanks are filled from a seed.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <utility>

namespace etsim::test {

inline constexpr int kFirstDataRegister = 9;

// A blank stands in square brackets:
//   [a|b|c]              one of the alternatives
//   [4..9]  [0..64/8]    a number in the range, optionally in steps
//   [x]  [c]             a data register (x0, x9-x31); one that compressed instructions can name
//   [f]  [m]  [rm]       a vector register, a mask register, a rounding mode
//   [X]  [F]             as [x] (never x0) and [f], but the same one throughout the pattern
//
// The other integer registers hold addresses, which depend on the linker and so stay out of the hash:
//   ra links   sp, s0 the region in use   tp the hart's part of the value table   t0, t1 temporaries
//   t2 the hash so far   gp its multiplier
//
// A seed must give the same text on every platform. So nothing here uses the standard distributions, and
// no caller draws twice in one expression, where the order would be the compiler's choice.
class RandomSource {
 public:
  explicit RandomSource(uint64_t seed) : engine_(seed) {}

  uint32_t word() { return static_cast<uint32_t>(engine_()); }
  int between(int low, int high) { return low + static_cast<int>(word() % (high - low + 1)); }
  bool one_in(int n) { return between(1, n) == 1; }

  template <class Choices>
  auto pick(const Choices& choices) {
    return std::data(choices)[between(0, static_cast<int>(std::size(choices)) - 1)];
  }

  // Appends the pattern as a line; `;` separates its instructions.
  void write(std::string_view pattern);

  template <class... Args>
  void format(fmt::format_string<Args...> pattern, Args&&... args) {
    write(fmt::format(pattern, std::forward<Args>(args)...));
  }

  std::string new_label() { return fmt::format(".L{}", labels_++); }
  const std::string& text() const { return text_; }

 private:
  std::string fill(std::string_view blank);

  std::mt19937_64 engine_;
  std::string text_;
  int labels_ = 0;
  int pattern_x_ = 0;
  int pattern_f_ = 0;
};

}  // namespace etsim::test
