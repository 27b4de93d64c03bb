// From an address to its row in a kernel's table of source lines.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>

namespace etsim::runtime {

// Null if there is none, or if `dwarf` is. It asks each unit: Clang writes no index of addresses, and
// --gc-sections spoils GCC's.
inline Dwarf_Line* find_line(Dwarf* dwarf, uint64_t address) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    if (dwarf_haspc(&root, address) != 1) continue;
    if (Dwarf_Line* line = dwarf_getsrc_die(&root, address)) return line;
  }
  return nullptr;
}

}  // namespace etsim::runtime
