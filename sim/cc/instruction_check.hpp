// Finds the instructions in a linked kernel that would trap on the card.
#pragma once

#include <string>
#include <vector>

#include "runtime/elf_file.hpp"

namespace etsim::sim {

// One message for each, in the form of a compiler's errors. The list ends after the first few.
std::vector<std::string> find_lacking_instructions(const runtime::ElfFile& elf);

}  // namespace etsim::sim
