#include "workloads/trace_file.hpp"
#include "workloads/trace/trace_reader.hpp"

#include <stdexcept>

#include "runtime/os/files.hpp"
#include "runtime/os/hash.hpp"
#include "workloads/ggml/ggml_numbers.hpp"
#include "workloads/ggml/operation_list.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::workloads {

Trace read_trace_text(const std::string& name, std::string_view text, std::optional<uint32_t> max_layers,
                      std::optional<int> ggml_minor_version) {
  const JsonDocument document =
      is_operation_list(text)
          ? JsonDocument::of(name, trace_of_operation_list(name, text, ggml_minor_version))
          : JsonDocument(name, text);
  return read_trace(document, max_layers);
}

TraceFile read_trace_file(const std::filesystem::path& path, std::optional<uint32_t> max_layers,
                          const std::optional<std::string>& ggml_version) {
  if (lower_case(path.extension().string()) == ".gguf") {
    throw std::invalid_argument(path.string() + ": a model is not a trace; `etsim capture` makes one of it");
  }
  const std::optional<int> minor =
      ggml_version ? std::optional(ggml_minor_version(*ggml_version)) : std::nullopt;
  const std::string text = runtime::read_file(path, JsonDocument::kMaxFileBytes);
  return {read_trace_text(path, text, max_layers, minor), runtime::sha256(text)};
}

}  // namespace etsim::workloads
