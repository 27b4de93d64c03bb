#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>

#include "tests/support/kernel.hpp"

namespace etsim {
namespace {

namespace fs = std::filesystem;

// The first folder in the path of each #include "...".
std::set<std::string> included_folders(const fs::path& file) {
  const std::string directive = "#include \"";
  std::set<std::string> folders;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) {
    const size_t slash = line.find('/');
    if (!line.starts_with(directive) || slash > line.find('"', directive.size())) continue;
    folders.insert(line.substr(directive.size(), slash - directive.size()));
  }
  return folders;
}

TEST(Layering, NoIncludeRunsAgainstTheArrows) {
  const std::map<std::string, std::set<std::string>> forbidden{
      {"sim", {"..", "tests"}},
      {"workloads", {"..", "tests", "sim"}},
      {"runtime", {"..", "tests", "sim", "workloads"}},
      {"soc", {"..", "tests", "sim", "workloads", "runtime", "kernels"}},
      {"kernels", {"..", "tests", "sim", "workloads", "runtime", "soc"}},
  };
  for (const auto& [folder, above] : forbidden) {
    size_t includes = 0;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(test::source_path(folder))) {
      if (!file.is_regular_file()) continue;
      for (const std::string& included : included_folders(file)) {
        ++includes;
        EXPECT_FALSE(above.contains(included)) << file.path() << " includes from " << included;
      }
    }
    EXPECT_GT(includes, 0) << folder;
  }
}

}  // namespace
}  // namespace etsim
