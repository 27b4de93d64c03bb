// Seeded programs over the whole instruction set, for comparing one simulator with another.
#pragma once

#include <cstdint>
#include <string>

namespace etsim::test {

// A program has no races and does all the cache maintenance and waiting that a card needs, so its results
// do not depend on timing. Each hart returns a 31-bit hash of the states that it went through.
struct RandomProgram {
  std::string assembly;  // a body for `assemble_text`
  uint32_t shire_mask = 0;
  uint32_t minion_mask = 0;
};

// Any change to what a seed gives means recording tests/data/random_programs.tsv again.
RandomProgram random_program(uint64_t seed);

}  // namespace etsim::test
