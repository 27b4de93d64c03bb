// The host's quantised products beside ggml's, on one thread and from memory. With the argument `formats` it
// only holds each format's dequantisation to ggml's, bit for bit.
#include <fmt/core.h>
#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <chrono>
#include <cmath>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "tests/kernels/host_tensor.hpp"

namespace etsim::test {
namespace {

namespace host = kernels::host;
using kernels::Type;

constexpr std::array kTypes{Type::q4_0, Type::q5_0, Type::q4_k, Type::q5_k, Type::q6_k};

// Rows of ever smaller weights, so that most scales are denormals in some.
bool dequantises_as_ggml(Type type) {
  constexpr int64_t kLength = 1024;
  constexpr int64_t kRows = 20;
  const HostTensor floats({kLength, kRows, 1, 1});
  const std::span<float> values = floats.as<float>();
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = std::ldexp(values[i], static_cast<int>(-i / kLength));
  const HostTensor blocks({kLength * kRows, 1, 1, 1}, type);
  const auto theirs = static_cast<ggml_type>(type);
  ggml_quantize_chunk(theirs, values.data(), blocks.as<uint8_t>().data(), 0, kRows, kLength, nullptr);
  ggml_get_type_traits(theirs)->to_float(blocks.as<uint8_t>().data(), values.data(), kLength * kRows);
  const HostTensor ours({kLength, kRows, 1, 1});
  host::copy_elements(host::elements_of(blocks, {}), host::elements_of(ours, {}), kLength * kRows);
  const bool agrees = ours.bytes() == floats.bytes();
  fmt::print("{} {}\n", format_of(type).name, agrees ? "agrees with ggml" : "DIFFERS from ggml");
  return agrees;
}

// The two take turns, and each keeps its shortest time.
void measure(ggml_backend_t backend, Type type) {
  using Clock = std::chrono::steady_clock;
  constexpr int64_t kDepth = 2048;
  constexpr int64_t kRows = 256 << 10;
  const HostTensor weights({kDepth, kRows, 1, 1}, type);
  const HostTensor x({kDepth, 1, 1, 1});
  const HostTensor result({kRows, 1, 1, 1});
  const ggml_context_ptr context(
      ggml_init({8 * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true}));
  ggml_tensor* product = ggml_mul_mat(
      context.get(), ggml_new_tensor_2d(context.get(), static_cast<ggml_type>(type), kDepth, kRows),
      ggml_new_tensor_1d(context.get(), GGML_TYPE_F32, kDepth));
  product->src[0]->data = weights.as<uint8_t>().data();
  product->src[1]->data = x.as<uint8_t>().data();
  product->data = result.as<uint8_t>().data();
  ggml_cgraph* graph = ggml_new_graph(context.get());
  ggml_build_forward_expand(graph, product);
  std::array best{Clock::duration::max(), Clock::duration::max()};
  for (int turn = 0; turn < 20; ++turn) {
    const Clock::time_point start = Clock::now();
    if (turn % 2 == 0) host::run(kernels::MulMatArguments{weights, x, result, {}});
    if (turn % 2 == 1) ggml_backend_graph_compute(backend, graph);
    best[turn % 2] = std::min(best[turn % 2], Clock::now() - start);
  }
  const auto rate = [&](Clock::duration time) {
    return static_cast<double>(weights.as<uint8_t>().size()) /
           std::chrono::duration<double, std::nano>(time).count();
  };
  fmt::print("{:<6} {:>11.1f} {:>11.1f} {:>6.2f}\n", format_of(type).name, rate(best[0]), rate(best[1]),
             rate(best[0]) / rate(best[1]));
}

}  // namespace
}  // namespace etsim::test

int main(int argc, char** argv) {
  using namespace etsim::test;
  if (argc == 2 && std::string_view(argv[1]) == "formats")
    return std::ranges::all_of(kTypes, dequantises_as_ggml) ? 0 : 1;
  ggml_backend_load_all();
  const ggml_backend_ptr backend(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
  ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(backend.get()));
  reinterpret_cast<ggml_backend_set_n_threads_t>(
      ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads"))(backend.get(), 1);
  fmt::print("Format  Ours, GB/s  ggml, GB/s  Ratio\n");
  for (const Type type : kTypes) measure(backend.get(), type);
}
