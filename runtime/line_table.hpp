// From an address to its row in a kernel's table of source lines.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace etsim::runtime {

struct SourceLine {
  std::string file;
  int number = 0;
};

// A relative name counts from the folder in which the unit was compiled.
inline std::string source_path(Dwarf_Die& unit, const char* name) {
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return (std::filesystem::path(folder != nullptr && *folder == '/' ? folder : "") / name).lexically_normal();
}

// `dwarf` may be null. It asks each unit: Clang writes no index of addresses, and --gc-sections spoils GCC's.
inline std::optional<SourceLine> find_line(Dwarf* dwarf, uint64_t address) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    Dwarf_Line* line = dwarf_haspc(&root, address) == 1 ? dwarf_getsrc_die(&root, address) : nullptr;
    const char* file = dwarf_linesrc(line, nullptr, nullptr);
    if (int number = 0; file != nullptr && dwarf_lineno(line, &number) == 0)
      return SourceLine{source_path(root, file), number};
  }
  return std::nullopt;
}

}  // namespace etsim::runtime
