#include "sim/cc/request.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <regex>
#include <string_view>

#include "runtime/os/files.hpp"

namespace etsim::sim {
namespace {

bool prevents_linking(std::string_view word) {
  constexpr auto kOptions =
      std::to_array<std::string_view>({"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only", "--version"});
  return std::ranges::count(kOptions, word) != 0 || word.starts_with("-print-") || word == "-dumpversion" ||
         word == "-dumpfullversion" || word == "-dumpmachine";
}

// What the linker is given, whether through GCC's options or its own.
std::vector<std::string> linker_words(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& word : arguments) {
    std::vector<std::string> parts{word};
    if (word.starts_with("-Wl,")) boost::split(parts, word.substr(4), boost::is_any_of(","));
    if (word != "-Xlinker") words.insert(words.end(), parts.begin(), parts.end());
  }
  return words;
}

std::vector<std::string> linker_scripts(const std::vector<std::string>& words) {
  std::vector<std::string> scripts;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    const bool is_address =
        name == "-Ttext" || name == "-Tdata" || name == "-Tbss" || name.ends_with("-segment");
    if (name != "--script" && (!name.starts_with("-T") || is_address)) continue;
    const std::string joined =
        words[i].substr(std::min(words[i].size(), name == "--script" ? name.size() + 1 : 2));
    scripts.push_back(joined.empty() && i + 1 < words.size() ? words[i + 1] : joined);
  }
  return scripts;
}

// One that the linker finds along its own paths, or that includes another, may name it there.
bool may_name_entry(const std::filesystem::path& script) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(script, absent)) return true;
  const std::string text = runtime::read_file(script, 1 << 24);
  return std::regex_search(text, std::regex(R"(\b(ENTRY\s*\(|INCLUDE\s))"));
}

// The vendor's toolchain picks its C library this way. Debian's has no such files, and needs none.
bool is_newlib_choice(std::string_view word) {
  return word.ends_with("-specs=nano.specs") || word.ends_with("-specs=nosys.specs");
}

// GCC compiles such an object's code at the link, and would forget the -march that it was given.
std::optional<std::string> architecture_of_lto_object(const std::filesystem::path& path) {
  std::error_code absent;
  const bool is_object = path.extension() == ".o" || path.extension() == ".obj";
  if (!is_object || !std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  const runtime::MappedFile file(path);
  const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  const size_t start = text.find("'-march=");  // it keeps its options as a quoted command line
  if (start == std::string_view::npos || text.find(".gnu.lto_.opts") == std::string_view::npos)
    return std::nullopt;
  const std::string_view options = text.substr(start, text.find('\0', start) - start);
  const std::string_view last = options.substr(options.rfind("'-march=") + 1);
  return std::string(last.substr(0, last.find('\'')));
}

}  // namespace

CompilerRequest::CompilerRequest(const std::vector<std::string>& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (word == "-Xlinker" && i + 1 < arguments.size()) {
      options.insert(options.end(), {word, arguments[++i]});
    } else if (word == "-o" && i + 1 < arguments.size()) {
      output = arguments[++i];
    } else if (word.starts_with("-o") && word != "-o") {
      output = word.substr(2);
    } else if (!is_newlib_choice(word) &&
               word != "-pipe") {  // the assembler, given our macros, ignores a pipe
      options.push_back(word);
      if (word.starts_with("-march=") || word.starts_with("-mabi=")) machine_options.push_back(word);
      links &= !prevents_linking(word);
      wants_start_code &= word != "-nostartfiles";
    }
  }
  const std::vector<std::string> words = linker_words(arguments);
  const std::vector<std::string> scripts = linker_scripts(words);
  has_linker_script = !scripts.empty();
  names_entry =
      std::ranges::any_of(scripts, may_name_entry) || std::ranges::any_of(words, [](const auto& word) {
        return word.starts_with("-e") || word.starts_with("--entry");
      });
  for (const std::string& word : arguments) {
    if (!links || word == output) continue;
    if (const auto architecture = architecture_of_lto_object(word)) {
      options.insert(options.begin(), *architecture);
      break;
    }
  }
}

}  // namespace etsim::sim
