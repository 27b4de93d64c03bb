// The JSON files that etsim writes.
#pragma once

#include <boost/json/object.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "sim/options/options.hpp"
#include "runtime/os/output_file.hpp"
#include "soc/config.hpp"
#include "soc/counters.hpp"

namespace etsim::sim {

inline constexpr int kResultVersion = 1;
inline constexpr std::string_view kRunFormat = "etsim-run";
inline constexpr std::string_view kExecFormat = "etsim-exec";
inline constexpr std::string_view kCalibrationFormat = "etsim-calibration";
inline constexpr std::string_view kConfigFormat = "etsim-config";
inline constexpr std::string_view kComparisonFormat = "etsim-comparison";
inline constexpr std::string_view kSweepFormat = "etsim-sweep";

// Added to the name of a program's collected result, for a file that exists while the result lacks something.
inline constexpr const char* kUnsavedSuffix = ".unsaved";

// The file that --json names, if it names one. It appears whole or not at all.
class ResultFile {
 public:
  // Throws std::invalid_argument now, before a long run, if the file could not be written, or is `input` or
  // the configuration.
  explicit ResultFile(const CommonOptions& options, const std::filesystem::path& input = {});

  // Puts the format, the versions, the configuration and the provenance around `fields`.
  void write(std::string_view format, const soc::Config& config, const boost::json::object& fields) const;
  void remove() const;

 private:
  std::optional<OutputFile> file_;
};

// With a line for each entry of the outer `levels`.
std::string json_text(const boost::json::value& value, size_t levels = 2);

boost::json::object to_json(const soc::Counters& counters);

}  // namespace etsim::sim
