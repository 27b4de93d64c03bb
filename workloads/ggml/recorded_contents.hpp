// A captured trace's real contents: the model's weights, and what llama.cpp computed with them.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "workloads/ggml/gguf.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::workloads {

class RecordedContents {
 public:
  // Throws std::invalid_argument unless both files are those of the capture, and hold every seeded input.
  RecordedContents(const Trace& trace, const std::filesystem::path& trace_file,
                   const std::filesystem::path& model);

  // False for an input whose own fill is exact.
  bool holds(runtime::TensorId input) const;
  std::span<const std::byte> contents(runtime::TensorId id) const;

  // The result of each pass, whose `contents` are llama.cpp's.
  const std::vector<runtime::TensorId>& logits() const { return logits_; }

 private:
  const Trace& trace_;
  GgufFile model_;
  GgufFile recorded_;
  std::vector<runtime::TensorId> logits_;
};

}  // namespace etsim::workloads
