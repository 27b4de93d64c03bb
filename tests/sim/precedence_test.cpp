#include "sim/check/precedence.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

namespace etsim::sim::check {
namespace {

// The definition, by a search from the later moment backwards.
bool is_chained(const std::vector<Link>& links, Question question, unsigned harts) {
  std::vector<int64_t> known_until(harts, -1);
  known_until[question.later.hart] = question.later.cycle;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const auto& [from, to] : links) {
      if (to.cycle > known_until[to.hart] || from.cycle <= known_until[from.hart]) continue;
      known_until[from.hart] = from.cycle;
      grew = true;
    }
  }
  return question.earlier.cycle <= known_until[question.earlier.hart];
}

TEST(Precedence, ALinkCarriesOnlyWhatItsSenderKnewThen) {
  const std::vector<Link> links{{{0, 10}, {1, 20}}, {{1, 19}, {2, 30}}, {{1, 20}, {2047, 40}}};
  const std::vector<Question> yes{{{0, 10}, {1, 20}}, {{0, 10}, {2047, 40}}, {{5, 7}, {5, 7}}};
  const std::vector<Question> no{{{0, 11}, {1, 99}},
                                 {{0, 10}, {1, 19}},
                                 {{0, 10}, {2, 99}},
                                 {{5, 8}, {5, 7}},
                                 {{0, UINT32_MAX}, {1, 99}}};
  std::vector<Question> all = yes;
  all.insert(all.end(), no.begin(), no.end());
  Precedence precedence(links, all);
  for (const Question question : yes) EXPECT_TRUE(precedence.holds(question));
  for (const Question question : no) EXPECT_FALSE(precedence.holds(question));
  EXPECT_THROW(precedence.holds({{0, 10}, {3, 99}}), std::logic_error);
}

TEST(Precedence, SeededLinksAgreeWithTheDefinitionOverManyPasses) {
  constexpr unsigned kTalkers = 12;
  constexpr uint32_t kCycles = 600;
  for (unsigned seed = 1; seed <= 10; ++seed) {
    std::mt19937 random(seed);
    const auto forwards = [&](uint32_t reach) {
      const auto moment = [&](uint32_t cycle) {
        return Moment{static_cast<uint16_t>(random() % kTalkers), cycle};
      };
      const Moment first = moment(random() % kCycles);
      return Question{first, moment(first.cycle + 1 + random() % reach)};
    };
    std::vector<Link> links(250);
    for (Link& link : links) {
      const auto [from, to] = forwards(40);
      link = {from, to};
    }
    std::ranges::sort(links, {}, [](const Link& link) { return link.to.cycle; });
    std::vector<Question> questions(1000);
    for (size_t index = 0; index < questions.size(); ++index) {
      questions[index] = forwards(300);
      if (index % 3 == 1) questions[index].earlier = questions[index - 1].earlier;
    }

    Precedence precedence(links, questions);
    size_t chained = 0;
    for (const Question question : questions) {
      const bool expected = is_chained(links, question, kTalkers);
      ASSERT_EQ(precedence.holds(question), expected) << "seed " << seed;
      chained += expected ? 1 : 0;
    }
    EXPECT_GT(chained, 100U);
    EXPECT_LT(chained, 900U);
  }
}

TEST(Precedence, TheLinksWithoutNewsChangeNoAnswer) {
  constexpr unsigned kTalkers = 8;
  for (unsigned seed = 1; seed <= 5; ++seed) {
    std::mt19937 random(seed);
    const auto at = [&](uint32_t cycle) { return Moment{static_cast<uint16_t>(random() % kTalkers), cycle}; };
    std::vector<Link> links;
    for (uint32_t cycle = 30; cycle < 3000; ++cycle)
      links.push_back({at(cycle - 1 - random() % 30), at(cycle)});
    std::vector<Moment> moments(100);
    for (Moment& moment : moments) moment = at(random() % 3000);

    const std::vector<bool> has_news = links_with_news(links, moments).value_or(std::vector<bool>());
    ASSERT_EQ(has_news.size(), links.size());
    std::vector<Link> kept;
    for (size_t i = 0; i < links.size(); ++i) {
      if (has_news[i]) kept.push_back(links[i]);
    }
    EXPECT_LT(kept.size(), links.size() / 3);
    for (const Moment earlier : moments) {
      const Question question{earlier, at(earlier.cycle + random() % 150)};
      ASSERT_EQ(is_chained(kept, question, kTalkers), is_chained(links, question, kTalkers))
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace etsim::sim::check
