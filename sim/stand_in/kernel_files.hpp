// The ELFs that a program has loaded. It passes only their bytes, so their names have to be worked out.
#pragma once

#include "runtime/launch/launch_record.hpp"

namespace etsim::sim::stand_in {

class KernelFiles {
 public:
  // The same bytes give the same file. No two files share a name.
  std::shared_ptr<const runtime::KernelFile> add(std::span<const std::byte> image);

  const auto& all() const { return files_; }

 private:
  std::string unused_name(const std::string& wanted) const;

  std::vector<std::shared_ptr<const runtime::KernelFile>> files_;
};

}  // namespace etsim::sim::stand_in
