// Each optimisation of the Vulkan path, on against off, by the device's timestamps. Given traces, it instead
// checks each whole graph against the host, fused and unfused.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/kernels/vulkan_check.hpp"
#include "tests/kernels/vulkan_graphs.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/trace/trace_reader.hpp"

namespace etsim::test {
namespace {

using runtime::TensorId;
using runtime::Type;
using runtime::VulkanBackend;
using runtime::VulkanOptions;

constexpr int kFewestRounds = 7;
constexpr std::chrono::seconds kTimeForRow{1};  // in which short dispatches get hundreds of rounds

// One side of a comparison. It has passed the check against the host before it is timed.
class Side {
 public:
  Side(const VulkanOptions& options, GraphBuilder builder)
      : backend_(options), builder_(std::move(builder)), dispatches_(plan_all(backend_, builder_.graph)) {
    const std::string failure = check_on_vulkan(backend_, builder_.graph, builder_.contents).failure;
    if (!failure.empty()) throw std::runtime_error(failure);
  }

  void time_once(bool by_wall_clock) {
    const runtime::AddressOf address_of = addresses_in(builder_.graph, builder_.contents);
    const auto start = std::chrono::steady_clock::now();
    double seconds = 0;
    for (const auto& dispatch : dispatches_) seconds += backend_.run(builder_.graph, dispatch, address_of);
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
    least_ = std::min(least_, by_wall_clock ? wall.count() : seconds);
  }

  double microseconds() const { return 1e6 * least_; }

 private:
  VulkanBackend backend_;
  GraphBuilder builder_;
  std::vector<runtime::VulkanDispatch> dispatches_;
  double least_ = std::numeric_limits<double>::infinity();
};

void print_row(std::string_view what, Side off, Side on, bool by_wall_clock = false) {
  const auto end = std::chrono::steady_clock::now() + kTimeForRow;
  for (int round = 0; round < kFewestRounds || std::chrono::steady_clock::now() < end; ++round) {
    off.time_once(by_wall_clock);
    on.time_once(by_wall_clock);
  }
  fmt::print("| {} | {:.0f} | {:.0f} | {:.2f} |\n", what, off.microseconds(), on.microseconds(),
             off.microseconds() / on.microseconds());
  std::fflush(stdout);
}

// The switches are on for one side. Every other fusion is off for both.
void compare(std::string_view what, const GraphBuilder& builder,
             std::initializer_list<bool VulkanOptions::*> switches, VulkanOptions off = without_fusions(),
             bool by_wall_clock = false) {
  VulkanOptions on = off;
  for (const auto option : switches) {
    off.*option = false;
    on.*option = true;
  }
  print_row(what, {off, builder}, {on, builder}, by_wall_clock);
}

// What a product would pay first if it needed its weights as [K, N].
GraphBuilder with_transposed_copy(GraphBuilder builder) {
  const TensorId weights = builder.graph.nodes[0].sources[0];
  const runtime::Tensor rows = builder.graph.tensors[weights];
  const runtime::Shape shape{rows.ne[1], rows.ne[0], 1, 1};
  builder.node("CONT", {builder.view(weights, shape, {rows.nb[1], rows.nb[0], 0, 0})},
               builder.tensor(shape, rows.type));
  return builder;
}

void compare_optimisations() {
  using O = VulkanOptions;
  const VulkanBackend backend;
  fmt::print("{}{}; the least of interleaved runs\n\n", backend.device_name(),
             backend.is_cpu() ? ", a CPU" : "");
  fmt::print("| Optimisation | Off, µs | On, µs | Speed-up |\n|---|---|---|---|\n");

  compare("RMS norm + MUL, 2,048", heads_graph({2048, 1, 1, 1}, {.norm = true}), {&O::norm_mul_fusion});
  const runtime::Shape heads{128, 8, 1, 1};
  compare("RoPE + SET_ROWS, 8 heads of 128", heads_graph(heads, {.rope = true, .cache = true}),
          {&O::rope_cache_fusion});
  compare("RMS norm + MUL + RoPE, the same", heads_graph(heads, {.norm = true, .rope = true}),
          {&O::norm_rope_fusion});
  compare("RMS norm + MUL + RoPE + SET_ROWS, the same",
          heads_graph(heads, {.norm = true, .rope = true, .cache = true}),
          {&O::norm_rope_fusion, &O::rope_cache_fusion});

  constexpr int64_t kDepth = 1024;
  constexpr int64_t kRows = 1024;
  const auto product = [](Type type, const ProductParts& parts) {
    return product_graph({kDepth, kRows, 1, 1}, type, parts);
  };
  compare("Residual add, F16 1,024 × 1,024", product(Type::f16, {.residual = true}), {&O::residual_fusion});
  compare("Norm folded in, the same", product(Type::f16, {.norm = true}), {&O::norm_product_fusion});
  compare("Gate and up with SwiGLU, the same", product(Type::f16, {.gate = Activation::silu}),
          {&O::gate_up_fusion});
  compare("Gate and up with GeGLU, the same", product(Type::f16, {.gate = Activation::gelu}),
          {&O::gate_up_fusion});
  for (const Type type : {Type::f16, Type::f32}) {
    const GraphBuilder plain = product(type, {});
    print_row(fmt::format("No transposed copy, {} 1,024 × 1,024", runtime::type_name(type)),
              {{}, with_transposed_copy(plain)}, {{}, plain});
  }

  VulkanOptions narrow;
  narrow.variant = {8, kernels::vulkan::Reduction::subgroup};
  compare("Two-dimensional grid, 65,600 workgroups", product_graph({8, 8 * 65'600, 1, 1}, Type::f16, {}),
          {&O::two_dimensional_grid}, narrow);
  compare("Search, F16 1,024 × 1,024", product(Type::f16, {}), {&O::tune});
  compare("Search, RMS norm + MUL of 32 × 2,048", heads_graph({2048, 32, 1, 1}, {.norm = true}), {&O::tune},
          {});
  if (!backend.is_cpu()) return;
  compare("Imported memory, Q8_0 2,048 × 8,192, by the wall clock",
          product_graph({2048, 8192, 1, 1}, Type::q8_0, {}), {&O::import_host_memory}, {}, true);
}

bool check_trace(const char* path) {
  const workloads::Trace trace = workloads::read_trace(workloads::JsonDocument::read(path));
  bool passed = true;
  for (const bool fused : {false, true}) {
    VulkanBackend backend(fused ? VulkanOptions{} : without_fusions());
    const VulkanRun run = check_on_vulkan(backend, trace.graph, contents_of(trace));
    fmt::print("{}, {}: {} dispatches, {:.3f} s, {}\n", trace.name, fused ? "fused" : "unfused",
               run.shaders.size(), run.seconds, run.failure.empty() ? "agrees with the host" : run.failure);
    passed = passed && run.failure.empty();
  }
  return passed;
}

}  // namespace
}  // namespace etsim::test

int main(int argc, char** argv) {
  try {
    if (argc == 1) etsim::test::compare_optimisations();
    return std::count_if(argv + 1, argv + argc, etsim::test::check_trace) == argc - 1 ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
