#include <vector>

#include "tests/fuzz/accepts.hpp"
#include "tests/fuzz/targets.hpp"
#include "workloads/trace/trace_reader.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::fuzz {

bool read_trace(Bytes file) {
  constexpr uint32_t kLayers = 3;  // a first, a middle and a last one
  constexpr uint64_t kMostFilledBytes = 1024;
  const std::string name = "fuzzed";
  return accepts(name, [&] {
    const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
    const workloads::Trace trace = workloads::read_trace_text(name, text, kLayers, std::nullopt);
    for (const auto& [input, fill] : trace.fills) {
      const runtime::Tensor& tensor = trace.graph.tensors[input];
      if (tensor.bytes() > kMostFilledBytes) continue;
      std::vector<std::byte> contents(tensor.bytes());
      workloads::fill_tensor(tensor, fill, trace.seed, contents);
    }
  });
}

}  // namespace etsim::fuzz
