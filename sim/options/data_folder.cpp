#include "sim/options/data_folder.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <stdexcept>
#include <vector>

namespace etsim::sim {

std::filesystem::path this_program() { return std::filesystem::canonical("/proc/self/exe"); }

std::filesystem::path data_folder() {
  std::filesystem::path folder = this_program().parent_path().parent_path() / "share" / "etsim";
  if (!std::filesystem::is_directory(folder)) {
    throw std::runtime_error(folder.string() + " is missing; use `cmake --install` to move the program");
  }
  return folder;
}

std::map<std::string, std::filesystem::path> shipped_traces() {
  std::map<std::string, std::filesystem::path> traces;
  for (const std::filesystem::directory_entry& file :
       std::filesystem::directory_iterator(data_folder() / "traces")) {
    if (file.path().extension() == ".json") traces[file.path().stem()] = file;
  }
  return traces;
}

std::filesystem::path find_trace(const std::filesystem::path& given) {
  if (std::filesystem::exists(given) && !std::filesystem::is_directory(given)) return given;
  if (given.has_parent_path() || given.extension() == ".json")
    return given;  // reading it will say what is wrong
  std::vector<std::string> names;
  for (const auto& [name, path] : shipped_traces()) {
    if (boost::iequals(name, given.string())) return path;
    names.push_back(name);
  }
  throw std::invalid_argument(
      fmt::format("'{}' is neither a file nor a shipped trace ({})", given.string(), fmt::join(names, ", ")));
}

}  // namespace etsim::sim
