#include "sim/result/source_text.hpp"

#include <boost/algorithm/string.hpp>
#include <map>
#include <set>

#include "runtime/os/files.hpp"
#include "sim/options/options.hpp"
#include "sim/text/printable.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::sim {
namespace {

// An ELF may come from anywhere, and must not get other files into a result that is passed on.
bool is_source(const std::filesystem::path& path) {
  static const std::set<std::string> kEndings{".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".s"};
  return kEndings.contains(workloads::lower_case(path.extension().string()));
}

}  // namespace

std::string read_source_file(const std::string& path) {
  constexpr uint64_t kMostBytes = 4 << 20;
  try {
    return std::filesystem::is_regular_file(path) ? runtime::read_file(path, kMostBytes) : "";
  } catch (const std::exception&) {
    return "";  // the page then shows the line's number alone
  }
}

void quote_source(boost::json::value& profile, const SourceReader& read) {
  constexpr size_t kMostLetters = 200;
  std::map<std::string, std::vector<std::string>> files;
  const auto text_at = [&](const std::string& place) -> std::string {
    const size_t colon = place.rfind(':');
    const std::string path = place.substr(0, colon);
    if (!is_source(path)) return "";
    const auto [file, is_new] = files.try_emplace(path);
    if (is_new)
      boost::split(file->second, std::string(workloads::without_byte_order_mark(read(path))),
                   boost::is_any_of("\n"));
    const uint64_t index = parse_unsigned(place.substr(colon + 1)).value_or(0) - 1;
    if (index >= file->second.size()) return "";
    return printable(
        boost::replace_all_copy(boost::trim_copy(file->second[index]), "\t", " ").substr(0, kMostLetters));
  };
  for (boost::json::value& kernel : profile.at("kernels").as_array()) {
    boost::json::value* const lines = kernel.as_object().if_contains("hot_lines");
    if (lines == nullptr) continue;
    for (boost::json::value& line : lines->as_array()) {
      for (const auto& [place, key] : {std::pair{"source", "text"}, {"caller", "caller_text"}}) {
        line.as_object()[key] = text_at(std::string(line.at(place).as_string()));
      }
    }
  }
}

}  // namespace etsim::sim
