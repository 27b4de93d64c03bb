// A trace: a graph and the contents of its inputs. docs/traces.md defines the file format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/graph/graph.hpp"
#include "workloads/trace/fill.hpp"

namespace etsim::workloads {

inline constexpr std::string_view kTraceFormat = "etsim-trace";
inline constexpr int kTraceVersion = 1;

// What llama.cpp computed with the real weights while the trace was captured.
struct CapturedResults {
  std::string file;  // beside the trace
  std::string sha256;
  std::string model_sha256;
  bool unrounded = false;  // its products took their operands as F32
};

struct Trace {
  std::string name;
  uint64_t seed = 0;
  std::optional<uint32_t> tokens;  // that one pass computes, if it is a language model's
  uint64_t layers = 0;             // in `graph`
  uint64_t layers_in_file = 0;
  std::optional<CapturedResults> recording;
  runtime::Graph graph;
  std::map<runtime::TensorId, Fill> fills;  // one for each of the graph's inputs

  bool is_whole() const { return layers == layers_in_file; }
};

}  // namespace etsim::workloads
