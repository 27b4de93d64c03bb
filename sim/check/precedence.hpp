// Whether a chain of links leads from one hart's moment to another's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace etsim::sim::check {

struct Moment {
  uint16_t hart;
  uint32_t cycle;

  bool operator==(const Moment&) const = default;
};

// What `from` had done is known at `to`, which is no earlier.
struct Link {
  Moment from;
  Moment to;
};

struct Question {
  Moment earlier;
  Moment later;

  bool operator==(const Question&) const = default;
};

// A long launch has millions of links and of questions, and vector clocks for 2,048 harts would not fit in
// memory. So one pass over the links follows 64 earlier moments at once, and answers all that is asked of
// them.
class Precedence {
 public:
  // `links` are sorted by the cycle at which they end. Only the `questions` may be asked.
  Precedence(std::span<const Link> links, std::vector<Question> questions);

  // Runs the question's pass if it has not run: a kernel that is plainly wrong needs few of them.
  bool holds(Question question);

 private:
  enum class Answer : uint8_t { open, no, yes };

  void answer(size_t first, size_t end);

  std::span<const Link> links_;
  std::vector<Question> questions_;
  std::vector<Answer> answers_;
  std::vector<size_t> pass_starts_;  // in `questions_`, and then its size
};

// For each of the sorted `links`: whether it is the first to tell some hart of one of these moments. The
// others change no answer about them, nor about any moment after the links. Gives up if that would take too
// long.
std::optional<std::vector<bool>> links_with_news(std::span<const Link> links, std::vector<Moment> moments);

}  // namespace etsim::sim::check
