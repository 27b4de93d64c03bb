// The JSON files that etsim writes.
#pragma once

#include <boost/json/object.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/os/output_file.hpp"
#include "sim/options/formats.hpp"
#include "sim/options/options.hpp"
#include "soc/config.hpp"
#include "soc/counters.hpp"

namespace etsim::sim {

// The file that --json names, if it names one. It appears whole or not at all.
class ResultFile {
 public:
  // Throws std::invalid_argument now, before a long run, if the file could not be written, or is `input` or
  // the configuration.
  explicit ResultFile(const Options& options, const std::filesystem::path& input = {});

  // Puts the format, the versions, the configuration and the provenance around `fields`.
  void write(std::string_view format, const soc::Config& config, const boost::json::object& fields) const;
  void remove() const;

 private:
  std::optional<runtime::OutputFile> file_;
};

// With a line for each entry of the outer `levels`.
std::string json_text(const boost::json::value& value, size_t levels = 2);

boost::json::object to_json(const soc::Counters& counters);

}  // namespace etsim::sim
