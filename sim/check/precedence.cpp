#include "sim/check/precedence.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "sim/check/hazard.hpp"

namespace etsim::sim::check {
namespace {

constexpr unsigned kMomentsPerPass = 64;

// Moments that are close in time share a pass, which keeps it short.
auto sort_key(const Question& question) {
  return std::tuple(question.earlier.cycle, question.earlier.hart, question.later.cycle, question.later.hart);
}

// A bit stands for one of the pass's earlier moments.
class Pass {
 public:
  void ask(unsigned bit, Question question) {
    start_ = std::min(start_, question.earlier.cycle);
    end_ = std::max(end_, question.later.cycle);
    learn(bit, question.earlier);
    const uint64_t unknown =
        uint64_t{1} << bit & ~known_[question.later.hart] & ~wanted_[question.later.hart];
    wanted_[question.later.hart] |= unknown;
    open_ += unknown != 0 ? 1 : 0;
  }

  // Until all that was asked is known.
  void follow(std::span<const Link> links) {
    auto link = std::ranges::lower_bound(links, start_, {}, [](const Link& each) { return each.to.cycle; });
    for (; open_ != 0 && link != links.end() && link->to.cycle <= end_; ++link) {
      if (link->from.cycle >= start_) open_ -= std::popcount(carry(*link) & wanted_[link->to.hart]);
    }
  }

  // Returns the bits that were news to its end.
  uint64_t carry(const Link& link) {
    const uint64_t before = known_[link.to.hart];
    for (uint64_t news = known_[link.from.hart] & ~before; news != 0; news &= news - 1) {
      const unsigned bit = std::countr_zero(news);
      if (knows(bit, link.from)) learn(bit, link.to);
    }
    return known_[link.to.hart] & ~before;
  }

  bool knows(unsigned bit, Moment moment) const {
    return (known_[moment.hart] >> bit & 1) != 0 && known_from_[moment.hart][bit] <= moment.cycle;
  }

  void learn(unsigned bit, Moment moment) {
    known_[moment.hart] |= uint64_t{1} << bit;
    known_from_[moment.hart][bit] = moment.cycle;
  }

 private:
  std::array<uint64_t, kHarts> known_{};
  std::array<uint64_t, kHarts> wanted_{};
  std::vector<std::array<uint32_t, kMomentsPerPass>> known_from_{kHarts};
  size_t open_ = 0;  // wanted bits that are not yet known
  uint32_t start_ = UINT32_MAX;
  uint32_t end_ = 0;
};

}  // namespace

Precedence::Precedence(std::span<const Link> links, std::vector<Question> questions)
    : links_(links), questions_(std::move(questions)) {
  std::ranges::sort(questions_, {}, sort_key);
  questions_.erase(std::unique(questions_.begin(), questions_.end()), questions_.end());
  answers_.resize(questions_.size(), Answer::open);
  size_t moments = 0;
  for (size_t index = 0; index < questions_.size(); ++index) {
    if (index > 0 && questions_[index].earlier == questions_[index - 1].earlier) continue;
    if (moments++ % kMomentsPerPass == 0) pass_starts_.push_back(index);
  }
  pass_starts_.push_back(questions_.size());
}

bool Precedence::holds(Question question) {
  const auto found = std::ranges::lower_bound(questions_, sort_key(question), {}, sort_key);
  if (found == questions_.end() || *found != question) throw std::logic_error("an unannounced question");
  const auto index = static_cast<size_t>(found - questions_.begin());
  if (answers_[index] == Answer::open) {
    const auto next_pass = std::ranges::upper_bound(pass_starts_, index);
    answer(next_pass[-1], *next_pass);
  }
  return answers_[index] == Answer::yes;
}

void Precedence::answer(size_t first, size_t end) {
  const auto for_each_question = [&](const auto& visit) {
    unsigned bit = 0;
    for (size_t index = first; index < end; ++index) {
      if (index > first && questions_[index].earlier != questions_[index - 1].earlier) ++bit;
      visit(bit, index);
    }
  };
  Pass pass;
  for_each_question([&](unsigned bit, size_t index) { pass.ask(bit, questions_[index]); });
  pass.follow(links_);
  for_each_question([&](unsigned bit, size_t index) {
    answers_[index] = pass.knows(bit, questions_[index].later) ? Answer::yes : Answer::no;
  });
}

std::optional<std::vector<bool>> links_with_news(std::span<const Link> links, std::vector<Moment> moments) {
  constexpr size_t kMostPasses = 256;
  // All that a hart did between two of its links travels together, as if done at the second.
  std::vector<std::vector<uint32_t>> departures(kHarts);
  for (const Link& link : links) departures[link.from.hart].push_back(link.from.cycle);
  for (std::vector<uint32_t>& cycles : departures) std::ranges::sort(cycles);
  for (Moment& moment : moments) {
    const auto next = std::ranges::lower_bound(departures[moment.hart], moment.cycle);
    moment.cycle = next != departures[moment.hart].end() ? *next : UINT32_MAX;
  }
  std::erase_if(moments, [](Moment moment) { return moment.cycle == UINT32_MAX; });
  std::ranges::sort(moments, {}, [](Moment moment) { return std::pair(moment.cycle, moment.hart); });
  moments.erase(std::unique(moments.begin(), moments.end()), moments.end());
  if (moments.size() > kMostPasses * kMomentsPerPass) return std::nullopt;

  std::vector<bool> has_news(links.size());
  for (size_t first = 0; first < moments.size(); first += kMomentsPerPass) {
    Pass pass;
    for (size_t i = first; i < std::min(first + kMomentsPerPass, moments.size()); ++i)
      pass.learn(i - first, moments[i]);
    for (size_t i = 0; i < links.size(); ++i) {
      if (pass.carry(links[i]) != 0) has_news[i] = true;
    }
  }
  return has_news;
}

}  // namespace etsim::sim::check
