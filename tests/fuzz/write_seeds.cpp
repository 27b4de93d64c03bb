// Writes a folder of seeds for each fuzzer.
#include <cstdio>
#include <filesystem>

#include "tests/fuzz/seeds.hpp"
#include "tests/support/kernel.hpp"

int main(int argc, char** argv) {
  using namespace etsim::fuzz;
  if (argc != 2) {
    std::fputs("usage: write_fuzz_seeds FOLDER\n", stderr);
    return 2;
  }
  const std::map<std::string, Seeds> targets{{"elf", elf_seeds()},
                                             {"execution", execution_seeds()},
                                             {"gdb", gdb_seeds()},
                                             {"recording", recording_seeds()},
                                             {"trace", trace_seeds()}};
  for (const auto& [target, seeds] : targets) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / target;
    std::filesystem::create_directories(folder);
    for (const auto& [name, contents] : seeds) etsim::test::write_file(folder / name, contents);
  }
  return 0;
}
