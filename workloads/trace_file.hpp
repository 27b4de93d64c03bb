// A file that `etsim run` takes: a trace, or a list of operations for test-backend-ops.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "workloads/trace.hpp"

namespace etsim::workloads {

struct TraceFile {
  Trace trace;
  std::string sha256;
};

// Throws std::invalid_argument with the file, the place and the cause.
TraceFile read_trace_file(const std::filesystem::path& path,
                          std::optional<uint32_t> max_layers = std::nullopt,
                          const std::optional<std::string>& ggml_version = std::nullopt);

}  // namespace etsim::workloads
