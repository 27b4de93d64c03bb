#include "sim/data_folder.hpp"

#include <stdexcept>

namespace etsim::sim {

std::filesystem::path data_folder() {
  const std::filesystem::path program = std::filesystem::canonical("/proc/self/exe");
  std::filesystem::path folder = program.parent_path().parent_path() / "share" / "etsim";
  if (!std::filesystem::is_directory(folder)) {
    throw std::runtime_error(folder.string() + " is missing; use `cmake --install` to move the program");
  }
  return folder;
}

}  // namespace etsim::sim
