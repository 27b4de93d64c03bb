// The text of the source lines that a profile names.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <string>

namespace etsim::sim {

// A file's contents, or nothing.
using SourceReader = std::function<std::string(const std::string& path)>;

std::string read_source_file(const std::string& path);

// Gives each of the profile's `hot_lines` its `text` and `caller_text`, where they can be had.
void quote_source(boost::json::value& profile, const SourceReader& read);

}  // namespace etsim::sim
