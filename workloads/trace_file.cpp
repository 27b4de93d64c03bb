#include "workloads/trace_file.hpp"

#include <stdexcept>

#include "runtime/files.hpp"
#include "runtime/hash.hpp"
#include "workloads/ggml_numbers.hpp"
#include "workloads/json_input.hpp"
#include "workloads/operation_list.hpp"
#include "workloads/spelling.hpp"

namespace etsim::workloads {

TraceFile read_trace_file(const std::filesystem::path& path, std::optional<uint32_t> max_layers,
                          const std::optional<std::string>& ggml_version) {
  if (lower_case(path.extension().string()) == ".gguf") {
    throw std::invalid_argument(path.string() + ": a model is not a trace; `etsim capture` makes one of it");
  }
  const std::optional<int> minor =
      ggml_version ? std::optional(ggml_minor_version(*ggml_version)) : std::nullopt;
  const std::string text = runtime::read_file(path, JsonDocument::kMaxFileBytes);
  const JsonDocument document = is_operation_list(text)
                                    ? JsonDocument::of(path, trace_of_operation_list(path, text, minor))
                                    : JsonDocument(path, text);
  return {read_trace(document, max_layers), runtime::sha256(text)};
}

}  // namespace etsim::workloads
