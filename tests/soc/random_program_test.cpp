#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "soc/isa/instruction.hpp"
#include "tests/soc/random/program.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

struct Answer {
  uint64_t seed = 0;
  uint32_t harts = 0;
  int64_t sum_of_returns = 0;
};

std::vector<Answer> recorded_answers() {
  std::ifstream table(source_path("tests/data/random_programs.tsv"));
  std::vector<Answer> answers;
  for (std::string line; std::getline(table, line);) {
    if (line.starts_with('#') || line.starts_with("seed")) continue;
    Answer& answer = answers.emplace_back();
    EXPECT_TRUE(std::istringstream(line) >> answer.seed >> answer.harts >> answer.sum_of_returns) << line;
  }
  return answers;
}

void expect_answer(const soc::LaunchResult& result, const Answer& answer) {
  ASSERT_TRUE(result.succeeded()) << result.findings.front().message;
  uint32_t harts = 0;
  int64_t sum_of_returns = 0;
  for (const auto& [value, count] : result.returns) {
    harts += count;
    sum_of_returns += value * count;
  }
  EXPECT_EQ(harts, answer.harts);
  EXPECT_EQ(sum_of_returns, answer.sum_of_returns);
}

TEST(RandomProgram, EndsInTheSameStateAsOnTheVendorsSimulator) {
  const std::vector<Answer> answers = recorded_answers();
  ASSERT_FALSE(answers.empty());
  for (const Answer& answer : answers) {
    const RandomProgram program = random_program(answer.seed);
    const runtime::ElfFile elf = assemble_text(program.assembly);
    for (const bool timed : {true, false}) {
      SCOPED_TRACE(testing::Message() << (timed ? "timed" : "untimed")
                                      << "; for the source run: write_random_program " << answer.seed);
      expect_answer(
          Bench(elf).run(
              {.shire_mask = program.shire_mask, .minion_mask = program.minion_mask, .timed = timed}),
          answer);
    }
  }
}

TEST(RandomProgram, EndsTheSameAtEitherEndOfTheMinionsLatencies) {
  std::mt19937 random(1);
  for (const Answer& answer : recorded_answers()) {
    soc::Config config;
    for (const soc::ConfigKey& key : soc::config_keys()) {
      const bool is_the_minions = key.name.starts_with("cache_op.") || key.name.starts_with("tensor.") ||
                                  key.name.starts_with("l1.write_back") || key.name == "l1.mark_dirty_cycles";
      if (is_the_minions) key.value(config) = random() % 2 == 0 ? key.minimum : key.maximum;
    }
    SCOPED_TRACE(answer.seed);
    const RandomProgram program = random_program(answer.seed);
    expect_answer(Bench(assemble_text(program.assembly), config)
                      .run({.shire_mask = program.shire_mask, .minion_mask = program.minion_mask}),
                  answer);
  }
}

TEST(RandomProgram, TheRecordedSeedsUseEveryInstructionThatRunsOnTheCard) {
  std::set<std::string_view> unused;
  for (const auto table : {isa::standard_operations(), isa::vendor_operations()}) {
    for (const isa::Operation& operation : table) {
      const bool traps = operation.unit >= isa::Unit::system_call;
      if (!traps) unused.insert(operation.name);
    }
  }
  ASSERT_FALSE(unused.empty());
  for (const Answer& answer : recorded_answers()) {
    std::istringstream words(random_program(answer.seed).assembly);
    for (std::string word; words >> word;) unused.erase(word);
  }
  EXPECT_THAT(unused, testing::IsEmpty());
}

}  // namespace
}  // namespace etsim::test
