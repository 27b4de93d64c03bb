#include "sim/run/logit_check.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/reference/comparison.hpp"

namespace etsim::sim {
namespace {

size_t largest(std::span<const std::byte> bytes) {
  std::vector<float> logits(bytes.size() / sizeof(float));
  std::memcpy(logits.data(), bytes.data(), bytes.size());
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace

std::vector<PassLogits> check_logits(const runtime::Graph& graph, const runtime::TensorMemory& chip,
                                     runtime::Workspace& host, const workloads::RecordedContents& recorded) {
  std::vector<PassLogits> passes;
  for (const runtime::TensorId id : recorded.logits()) {
    const std::span<const std::byte> ours = chip.bytes(id);
    const auto against = [&](std::span<const std::byte> theirs) {
      return PassLogits::Other{largest(theirs), runtime::compare(runtime::Type::f32, theirs, ours, {}).nmse};
    };
    passes.push_back({graph.tensors[id].name, largest(ours),
                      against({reinterpret_cast<const std::byte*>(host.tensor(id).data), ours.size()}),
                      against(recorded.contents(id))});
  }
  return passes;
}

}  // namespace etsim::sim
