// Prints the random program of a seed, so that a mismatch can be run and cut down by hand.
#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <string_view>

#include "tests/soc/random/program.hpp"
#include "tests/support/kernel.hpp"

int main(int argc, char** argv) {
  const std::string_view text = argc == 2 ? argv[1] : "";
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  if (error != std::errc() || end != text.end()) {
    fmt::print(stderr, "usage: write_random_program SEED > program.S\n");
    return 2;
  }
  const etsim::test::RandomProgram program = etsim::test::random_program(seed);
  fmt::print("// etsim exec --shires {:#x} --minions {:#x}\n{}", program.shire_mask, program.minion_mask,
             etsim::test::kernel_source(program.assembly));
  return 0;
}
