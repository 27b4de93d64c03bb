// The chip's findings, for people and for scripts.
#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "runtime/elf_file.hpp"
#include "soc/launch.hpp"

namespace etsim::sim {

// `elf` is the kernel if it ran at its link address, and gives the source line; else it is null.
std::string describe(const soc::Finding& finding, const runtime::ElfFile* elf);
boost::json::object to_json(const soc::Finding& finding, const runtime::ElfFile* elf);

}  // namespace etsim::sim
