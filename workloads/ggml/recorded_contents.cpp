#include "workloads/ggml/recorded_contents.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace etsim::workloads {
namespace {

std::filesystem::path recorded_file(const Trace& trace, const std::filesystem::path& trace_file) {
  if (!trace.recording) {
    throw std::invalid_argument(fmt::format(
        "{}: --weights needs a trace that `etsim capture` made without --graph-only", trace_file.string()));
  }
  return trace_file.parent_path() / trace.recording->file;
}

void check_hash(const GgufFile& file, const std::filesystem::path& path, const std::string& expected) {
  const std::string found = file.sha256();
  if (found == expected) return;
  throw std::invalid_argument(
      fmt::format("{}: not the file that the trace was captured with: its SHA-256 is {}, not {}",
                  path.string(), found, expected));
}

}  // namespace

RecordedContents::RecordedContents(const Trace& trace, const std::filesystem::path& trace_file,
                                   const std::filesystem::path& model)
    : trace_(trace), model_(model), recorded_(recorded_file(trace, trace_file)) {
  check_hash(model_, model, trace.recording->model_sha256);
  check_hash(recorded_, recorded_file(trace, trace_file), trace.recording->sha256);
  for (const auto& [input, fill] : trace.fills) {
    if (holds(input)) contents(input);
  }
  for (const runtime::Node& node : trace.graph.nodes) {
    const runtime::Tensor& result = trace.graph.tensors[node.result];
    if (!result.is_output || result.type != runtime::Type::f32 || !recorded_.holds(result.name)) continue;
    if (!contents(node.result).empty()) logits_.push_back(node.result);
  }
  if (logits_.empty()) {
    throw std::invalid_argument(fmt::format("{}: no output has recorded logits", trace_file.string()));
  }
}

bool RecordedContents::holds(runtime::TensorId input) const {
  return std::holds_alternative<RandomFill>(trace_.fills.at(input));
}

std::span<const std::byte> RecordedContents::contents(runtime::TensorId id) const {
  const runtime::Tensor& tensor = trace_.graph.tensors[id];
  return (recorded_.holds(tensor.name) ? recorded_ : model_).contents(tensor);
}

}  // namespace etsim::workloads
