// The ELFs that a program has loaded. It passes only their bytes, so their names have to be worked out.
#pragma once

#include <boost/json/array.hpp>
#include <deque>
#include <span>
#include <string>

#include "runtime/elf_file.hpp"

namespace etsim::sim::stand_in {

class KernelFiles {
 public:
  // The same bytes give the same file, which never moves. No two files share a name.
  const runtime::ElfFile& add(std::span<const std::byte> image);

  boost::json::array to_json() const;

 private:
  struct File {
    runtime::ElfFile elf;
    std::string origin;
  };

  std::string unused_name(const std::string& wanted) const;

  std::deque<File> files_;
};

}  // namespace etsim::sim::stand_in
