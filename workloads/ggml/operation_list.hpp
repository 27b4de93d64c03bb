// The files of `test-backend-ops --test-file`: one operation a line, in ggml's numbers.
#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace etsim::workloads {

// The first says how to read a file that is given as a trace. The second is sure of any file.
bool is_operation_list(std::string_view text);
bool starts_with_operation(std::string_view text);

// A trace in which each line is a node with seeded inputs of its own. Without the version of the ggml that
// wrote the file, only numbers that mean the same in all versions are accepted.
// Throws std::invalid_argument with the file, the line and the cause.
boost::json::object trace_of_operation_list(const std::string& file, std::string_view text,
                                            std::optional<int> ggml_minor_version);

}  // namespace etsim::workloads
