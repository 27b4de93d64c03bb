// A file that `etsim run` takes: a trace, or a list of operations for test-backend-ops.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "workloads/trace/trace.hpp"

namespace etsim::workloads {

struct TraceFile {
  Trace trace;
  std::string sha256;
};

// Both throw std::invalid_argument with the file, the place and the cause.
Trace read_trace_text(const std::string& name, std::string_view text, std::optional<uint32_t> max_layers,
                      std::optional<int> ggml_minor_version);
TraceFile read_trace_file(const std::filesystem::path& path,
                          std::optional<uint32_t> max_layers = std::nullopt,
                          const std::optional<std::string>& ggml_version = std::nullopt);

}  // namespace etsim::workloads
