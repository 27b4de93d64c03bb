#include "sim/result_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <system_error>

#include "sim/configuration.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

// Boost.JSON writes everything on one line. Here the outer two levels get a line for each entry, so that
// results can be read and diffed.
std::string laid_out(const json::value& value, size_t depth) {
  if (value.is_double()) {
    return std::isfinite(value.get_double()) ? fmt::format("{}", value.get_double()) : "null";
  }
  if (!value.is_structured()) return json::serialize(value);

  std::vector<std::string> entries;
  if (value.is_array()) {
    for (const json::value& element : value.get_array()) entries.push_back(laid_out(element, depth + 1));
  } else {
    for (const auto& [key, member] : value.get_object()) {
      entries.push_back(json::serialize(key) + ": " + laid_out(member, depth + 1));
    }
  }
  const std::string_view brackets = value.is_array() ? "[]" : "{}";
  if (depth >= 2 || entries.empty()) {
    return fmt::format("{}{}{}", brackets[0], fmt::join(entries, ", "), brackets[1]);
  }
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  return fmt::format("{0}{1}  {2}{1}{3}", brackets[0], indent, fmt::join(entries, "," + indent + "  "),
                     brackets[1]);
}

// Renaming over a pipe or a device would replace it.
bool is_stream(const fs::path& path) { return fs::is_other(fs::status(path)); }

bool write_text(const fs::path& path, std::string_view text) {
  FILE* const file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

std::invalid_argument unwritable(const fs::path& path, std::string_view cause) {
  return std::invalid_argument(fmt::format("{}: cannot write: {}", path.string(), cause));
}

void replace_file(const fs::path& path, std::string_view text) {
  const fs::path target = fs::weakly_canonical(path);
  const fs::path partial = target.parent_path() / fmt::format(".etsim-{}.partial", getpid());
  if (write_text(partial, text) && std::rename(partial.c_str(), target.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::remove(partial.c_str());
  throw unwritable(path, cause);
}

}  // namespace

ResultFile::ResultFile(const CommonOptions& options, const fs::path& input) : path_(options.json) {
  if (!path_ || is_stream(*path_)) return;
  if (!path_->has_filename() || fs::is_directory(*path_))
    throw unwritable(*path_, "--json needs a file's name");
  const fs::path folder = fs::weakly_canonical(fs::absolute(*path_)).parent_path() / "";
  if (access(folder.c_str(), W_OK) != 0) throw unwritable(*path_, std::strerror(errno));
  std::error_code absent;
  if (fs::equivalent(*path_, input, absent)) throw unwritable(*path_, "it is this command's input");
}

void ResultFile::write(std::string_view format, const soc::Config& config, const json::object& fields) const {
  if (!path_) return;
  json::object result{{"format", format}, {"version", kResultVersion}, {"etsim", ETSIM_VERSION}};
  result.insert(fields.begin(), fields.end());
  result["config"] = to_json(config);
  const std::string text = laid_out(result, 0) + '\n';

  std::fflush(stdout);
  std::error_code absent;
  if (fs::equivalent(*path_, "/dev/stdout", absent)) {
    fmt::print("{}", text);  // replacing the file would lose the report that is already in it
  } else if (!is_stream(*path_)) {
    replace_file(*path_, text);
  } else if (!write_text(*path_, text)) {
    throw unwritable(*path_, std::strerror(errno));
  }
}

json::object to_json(const soc::Counters& counters) {
  json::object values;
  for (size_t i = 0; i < soc::kCounterNames.size(); ++i)
    values[soc::kCounterNames[i].name] = counters.values[i];
  return values;
}

}  // namespace etsim::sim
