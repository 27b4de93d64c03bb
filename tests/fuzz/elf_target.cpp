#include "runtime/code_map.hpp"
#include "runtime/device.hpp"
#include "tests/fuzz/accepts.hpp"
#include "tests/fuzz/targets.hpp"

namespace etsim::fuzz {
namespace {

// Everything that findings, profiles and results ask of a kernel's file.
void question(const runtime::ElfFile& elf) {
  elf.find_symbol("entry_point");
  elf.source_file("entry_point");
  elf.compiler();
  elf.instruction_runs();
  const runtime::CodeMap map(elf);
  for (const uint64_t address : {elf.entry(), elf.code().end - 1}) {
    elf.symbols();
    elf.source_line(address);
    map.at(address);
  }
}

void load_both_ways(const runtime::ElfFile& elf) {
  static runtime::Device device;
  const auto free_all = [] {
    while (!device.blocks().empty()) device.free(device.blocks().begin()->first);
  };
  free_all();
  device.load(elf);
  free_all();
  accepts(elf.name(), [&] { device.load_at_link_address(elf); });
}

}  // namespace

bool load_elf(Bytes file) {
  constexpr uint64_t kMostLoadedBytes = 4 << 20;  // a larger .bss only takes longer to clear
  const std::string name = "fuzzed.elf";
  return accepts(name, [&] {
    const runtime::ElfFile elf(name, file);
    question(elf);
    if (elf.extent().size() <= kMostLoadedBytes) load_both_ways(elf);
  });
}

}  // namespace etsim::fuzz
