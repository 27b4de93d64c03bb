// The table of folders in docs/architecture.md, held against every #include.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include "tests/support/kernel.hpp"

namespace etsim {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

const std::map<std::string, Names> kTopFolders{{"soc", {}},
                                               {"kernels", {}},
                                               {"runtime", {"soc", "kernels"}},
                                               {"workloads", {"soc", "kernels", "runtime"}},
                                               {"sim", {"soc", "kernels", "runtime", "workloads"}}};

// What each may include within its top folder. The groups in brackets lie directly in it.
const std::map<std::string, std::string> kArrows{
    {"soc/(base)", ""},
    {"soc/isa", "(base)"},
    {"soc/support", "(base) isa"},
    {"soc/arch", "(base) isa"},
    {"soc/tensor", "(base) isa arch"},
    {"soc/untimed", "(base) isa support arch tensor"},
    {"soc/timing", "(base) isa support arch"},
    {"soc/minion", "(base) isa support arch tensor timing"},
    {"soc/fabric", "(base) support timing"},
    {"soc/shire", "(base) isa timing minion fabric"},
    {"soc/(top)", "all"},
    {"runtime/os", ""},
    {"runtime/(device)", "os"},
    {"runtime/launch", "os (device)"},
    {"runtime/graph", ""},
    {"runtime/plan", "(device) launch graph"},
    {"runtime/folder", "launch graph plan"},
    {"runtime/reference", "os launch graph plan"},
    {"runtime/vulkan", "graph reference"},
    {"runtime/execute", "all"},
    {"workloads/input", ""},
    {"workloads/models", "input"},
    {"workloads/trace", "input models"},
    {"workloads/ggml", "input trace"},
    {"workloads/recording", "input"},
    {"workloads/program", "ggml recording"},
    {"workloads/(top)", "all"},
    {"workloads/capture", "all"},
    {"sim/text", ""},
    {"sim/options", "text"},
    {"sim/result", "text options"},
    {"sim/instrument", "text options"},
    {"sim/check", "text options result instrument"},
    {"sim/profile", "text options result instrument"},
    {"sim/debug", "text options result instrument check"},
    {"sim/run", "text options result instrument check profile debug"},
    {"sim/stand_in", "text options result instrument run"},
    {"sim/batch", "text options result run"},
    {"sim/revisions", "text options result batch"},
    {"sim/compare", "text options result run batch revisions"},
    {"sim/report", "text options result profile"},
    {"sim/cc", "text options"},
    {"sim/commands", "all"},
};

const std::map<std::string, Names> kLooseFiles{
    {"soc/(base)", {"cards", "config", "counters", "launch", "memory_map", "zero_pages"}},
    {"soc/(top)", {"chip", "machine", "simulation"}},
    {"runtime/(device)",
     {"assembler", "code_map", "device", "device_pattern", "elf_file", "line_table", "link_range"}},
    {"workloads/(top)", {"trace_file"}}};

std::string top_of(const std::string& stem) { return stem.substr(0, stem.find('/')); }

// For a loose file that is not listed, its own name.
std::string group_of(const std::string& stem) {
  const size_t start = stem.find('/') + 1;
  for (const auto& [group, files] : kLooseFiles) {
    if (top_of(group) == top_of(stem) && files.contains(stem.substr(start))) return group;
  }
  return stem.substr(0, stem.find('/', start));
}

// By path without its ending, so that a header and its source are one.
std::map<std::string, Names> read_includes() {
  const std::string directive = "#include \"";
  std::map<std::string, Names> includes;
  for (const auto& [top, below] : kTopFolders) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(test::source_path(top))) {
      const fs::path& file = entry.path();
      if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
      Names& included = includes[top / file.lexically_relative(test::source_path(top)).replace_extension()];
      std::ifstream text(file);
      for (std::string line; std::getline(text, line);) {
        if (!line.starts_with(directive)) continue;
        fs::path path = line.substr(directive.size(), line.find('"', directive.size()) - directive.size());
        if (path.has_parent_path()) included.insert(path.replace_extension());
      }
    }
  }
  return includes;
}

bool may_include(const std::string& stem, const std::string& other) {
  if (top_of(stem) != top_of(other)) return kTopFolders.at(top_of(stem)).contains(top_of(other));
  if (top_of(stem) == "kernels" || group_of(stem) == group_of(other)) return true;
  std::istringstream allowed(kArrows.at(group_of(stem)));
  for (std::string name; allowed >> name;) {
    if (name == "all" || top_of(stem) + '/' + name == group_of(other)) return true;
  }
  return false;
}

TEST(Layering, EveryFileHasItsPlaceAndNoIncludeRunsAgainstTheArrows) {
  const std::map<std::string, Names> includes = read_includes();
  ASSERT_GT(includes.size(), 200);
  for (const auto& [stem, included] : includes) {
    ASSERT_TRUE(top_of(stem) == "kernels" || kArrows.contains(group_of(stem)))
        << stem << " is in no listed folder";
    for (const std::string& other : included)
      EXPECT_TRUE(may_include(stem, other)) << stem << " includes " << other;
  }
  EXPECT_FALSE(may_include("soc/fabric/mesh", "soc/minion/core"));
  EXPECT_FALSE(may_include("runtime/device", "sim/text/tsv"));
}

TEST(Layering, NoFilesIncludeEachOtherInALoop) {
  std::map<std::string, Names> left = read_includes();
  const auto is_settled = [&](const auto& file) {
    return std::ranges::none_of(
        file.second, [&](const std::string& other) { return other != file.first && left.contains(other); });
  };
  while (std::erase_if(left, is_settled) != 0) {
  }
  for (const auto& [stem, included] : left) ADD_FAILURE() << stem << " is in a loop, or includes one";
}

}  // namespace
}  // namespace etsim
