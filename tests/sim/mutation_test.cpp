// Validation must catch a small mistake in any result of any shipped trace, at the trace's own shapes.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

#include "kernels/host/half.hpp"
#include "kernels/host/simd.hpp"
#include "runtime/execute/whole_graph.hpp"
#include "runtime/reference/step.hpp"
#include "tests/support/graph_builder.hpp"
#include "tests/support/kernel.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::test {
namespace {

using runtime::Type;

// A right result, in which mistakes are made.
class Mutant {
 public:
  Mutant(const runtime::Tensor& tensor, Bytes bytes)
      : type_(tensor.type), length_(tensor.ne[0]), bytes_(std::move(bytes)) {}

  const Bytes& bytes() const { return bytes_; }

  // Each returns how many elements it has changed.
  size_t nudge_one_element(std::mt19937& random) { return nudge(random() % size(), 1); }
  size_t nudge_one_row(std::mt19937& random) { return nudge(random() % size() / length_ * length_, length_); }
  size_t nudge_the_tail(std::mt19937& random) {
    const size_t count = std::min<size_t>(1 + random() % 15, size());
    return nudge(size() - count, count);
  }
  size_t flip_one_sign(std::mt19937& random) {
    size_t i = random() % size();
    if (std::ranges::all_of(bytes_, [](std::byte byte) { return byte == std::byte{0}; })) return nudge(i, 1);
    // The sign of almost nothing is rounding's to choose.
    for (const double least = size_near(i) / 16; std::abs(get(i)) < least;) i = (i + 1) % size();
    set(i, -get(i));
    return 1;
  }

 private:
  // Less, in all of a product, is within ggml's limit for kernels that round to 8 bits.
  static constexpr double kNudge = 0.03;

  size_t size() const { return bytes_.size() / kernels::block_bytes(type_); }

  float get(size_t i) const {
    if (type_ == Type::f16) return kernels::host::widen(reinterpret_cast<const uint16_t*>(bytes_.data())[i]);
    return reinterpret_cast<const float*>(bytes_.data())[i];
  }
  void set(size_t i, float value) {
    if (type_ == Type::f16) {
      kernels::host::simd::narrow_to_halves(&value, reinterpret_cast<uint16_t*>(bytes_.data()) + i, 1);
    } else {
      reinterpret_cast<float*>(bytes_.data())[i] = value;
    }
  }

  // The mean magnitude of its row, or of 32 neighbours where rows are shorter.
  double size_near(size_t i) const {
    const size_t count = std::min(std::max<size_t>(length_, 32), size());
    const size_t first = std::min(i / count * count, size() - count);
    double sum = 0;
    for (size_t j = first; j < first + count; ++j) sum += std::isinf(get(j)) ? 1 : std::abs(get(j));
    return sum == 0 ? 1 : sum / static_cast<double>(count);  // a mask is zeros and infinities
  }

  size_t nudge(size_t first, size_t count) {
    const double near = size_near(first);
    for (size_t i = first; i < first + count; ++i)
      set(i, std::isinf(get(i)) ? 0 : get(i) + kNudge * std::max<double>(near, std::abs(get(i))));
    return count;
  }

  Type type_;
  size_t length_;
  Bytes bytes_;
};

void expect_every_mistake_caught(const runtime::Graph& graph, const runtime::Step& step,
                                 const runtime::Tolerance& users, std::mt19937& random) {
  const runtime::Step::Output& output = step.outputs().front();
  const Bytes& right = output.by_path[0];
  EXPECT_FALSE(step.compare(output, right, right, step.own_tolerance()).mismatch);
  for (const auto mutate : {&Mutant::nudge_one_element, &Mutant::nudge_one_row, &Mutant::nudge_the_tail,
                            &Mutant::flip_one_sign}) {
    Mutant mutant(graph.tensors[output.node->result], right);
    const size_t changed = (mutant.*mutate)(random);
    const auto ours = step.compare(output, right, mutant.bytes(), step.own_tolerance()).mismatch;
    EXPECT_THAT(ours ? ours->problem : "passed", testing::HasSubstr(fmt::format("; {} of ", changed)));
    EXPECT_TRUE(step.compare(output, right, mutant.bytes(), users).mismatch) << changed << " elements";
  }
}

class Mutation : public testing::TestWithParam<std::string> {};

TEST_P(Mutation, EveryMistakeIsCaughtInOurKernelsAndInUsers) {
  const workloads::Trace trace = workloads::read_trace_file(source_path("traces") / GetParam(), 1).trace;
  const runtime::Graph& graph = trace.graph;
  runtime::Device device(chip_of(1));
  const runtime::TensorMemory memory(device, graph);
  for (const runtime::TensorId id : graph.inputs()) {
    workloads::fill_tensor(graph.tensors[id], trace.fills.at(id), trace.seed, memory.bytes(id));
  }
  const std::vector<size_t> nodes = runtime::nodes_with_work(graph);
  runtime::Workspace workspace(graph, memory, nodes);
  runtime::HostPath host;
  std::mt19937 random(graph.nodes.size());
  std::set<std::pair<std::string, runtime::Shape>> seen;
  for (const size_t& index : nodes) {
    const runtime::Node& node = graph.nodes[index];
    SCOPED_TRACE(node.name);
    const runtime::Step step(graph, {&index, 1}, {&index, 1}, std::array<runtime::ReferencePath*, 1>{&host},
                             workspace);
    if (!seen.emplace(node.op, graph.tensors[node.result].ne).second) continue;
    expect_every_mistake_caught(graph, step, looser(step.own_tolerance(), ggml_tolerance(graph, node)),
                                random);
  }
  EXPECT_FALSE(seen.empty());
}

std::vector<std::string> shipped_traces() {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(source_path("traces")))
    names.insert(file.path().filename());
  return {names.begin(), names.end()};
}

INSTANTIATE_TEST_SUITE_P(ShippedTraces, Mutation, testing::ValuesIn(shipped_traces()));

// The operations that no shipped trace has.
INSTANTIATE_TEST_SUITE_P(OtherOperations, Mutation, testing::Values("../tests/data/other-operations.json"));

}  // namespace
}  // namespace etsim::test
