// The chip's findings, for people and for scripts.
#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "runtime/elf_file.hpp"
#include "soc/launch.hpp"

namespace etsim::sim {

// The finding's `pc` is a link address.
std::string describe(const soc::Finding& finding, const runtime::ElfFile& elf);
boost::json::object to_json(const soc::Finding& finding, const runtime::ElfFile& elf);

}  // namespace etsim::sim
