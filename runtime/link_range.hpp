#pragma once

#include "runtime/elf_file.hpp"

namespace etsim::runtime {

// The whole lines that a kernel takes at its link address. Throws std::invalid_argument, with the way out,
// if kernels may not lie there.
soc::AddressRange link_range(const ElfFile& elf);

}  // namespace etsim::runtime
