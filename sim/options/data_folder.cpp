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

std::optional<std::filesystem::path> cache_folder(const std::optional<std::string>& given) {
  if (given && given->empty()) throw std::invalid_argument("--cache needs a folder's name");
  if (given) return std::filesystem::absolute(*given);
  for (const auto& [variable, below] :
       {std::pair{"ETSIM_CACHE", ""}, {"XDG_CACHE_HOME", "etsim"}, {"HOME", ".cache/etsim"}}) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::filesystem::absolute(value) / below;
  }
  return std::nullopt;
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
