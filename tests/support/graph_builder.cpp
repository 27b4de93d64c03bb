#include "tests/support/graph_builder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/host/operations.hpp"
#include "kernels/host/simd.hpp"
#include "runtime/graph/dispatch.hpp"

namespace etsim::test {
namespace {

using runtime::TensorId;

template <class Scalar>
void append(Bytes& bytes, Scalar value) {
  const auto added = std::as_bytes(std::span(&value, 1));
  bytes.insert(bytes.end(), added.begin(), added.end());
}

uint16_t narrow(float value) {
  uint16_t half = 0;
  kernels::host::simd::narrow_to_halves(&value, &half, 1);
  return half;
}

}  // namespace

int64_t GraphBuilder::pick(int64_t lowest, int64_t highest) {
  return std::uniform_int_distribution(lowest, highest)(random_);
}

TensorId GraphBuilder::add(runtime::Tensor tensor) {
  if (tensor.name.empty()) tensor.name = "t" + std::to_string(graph.tensors.size());
  graph.tensors.push_back(std::move(tensor));
  return graph.tensors.size() - 1;
}

TensorId GraphBuilder::tensor(const Shape& ne, Type type, const std::string& name, float largest) {
  const TensorId id = add({name, type, ne, runtime::contiguous_strides(type, ne)});
  const uint64_t size = graph.tensors[id].bytes();
  std::uniform_real_distribution<float> value(-largest, largest);
  Bytes& bytes = contents[id];
  while (bytes.size() < size) {
    if (kernels::is_quantised(type) && type != Type::q8_0) {
      const kernels::Format& format = kernels::format_of(type);
      for (int at = 0; at < format.bytes; at += 2) {
        const bool is_scale = at >= format.scales_at && at < format.scales_at + 2 * format.scales;
        const uint16_t denormal = random_() & 0x83ff;
        const auto scale = static_cast<float>(value(random_) / format.deviation / 2);
        append(bytes, !is_scale         ? static_cast<uint16_t>(random_())
                      : pick(0, 3) == 0 ? denormal
                                        : narrow(scale));
      }
    } else if (type == Type::q8_0) {
      append(bytes, narrow(value(random_) / 128));
      for (uint64_t i = 0; i < kernels::block_bytes(type) / 4; ++i)
        append(bytes, static_cast<uint32_t>(random_()));
    } else if (type == Type::f16) {
      append(bytes, narrow(value(random_)));
    } else {
      append(bytes, value(random_));
    }
  }
  return id;
}

TensorId GraphBuilder::floats(const std::vector<float>& values, Type type) {
  const TensorId id = tensor({std::ssize(values), 1, 1, 1}, type);
  contents[id].clear();
  for (const float value : values) {
    if (type == Type::f32) append(contents[id], value);
    if (type == Type::f16) append(contents[id], narrow(value));
  }
  return id;
}

TensorId GraphBuilder::indices(Type type, const Shape& ne, const std::vector<int64_t>& values) {
  const TensorId id = tensor(ne, type);
  contents[id].clear();
  for (const int64_t value : values) {
    if (type == Type::i64) append(contents[id], value);
    if (type == Type::i32) append(contents[id], static_cast<int32_t>(value));
  }
  return id;
}

TensorId GraphBuilder::view(TensorId base, const Shape& ne, uint64_t offset) {
  return view(base, ne, runtime::contiguous_strides(graph.tensors[base].type, ne), offset);
}

TensorId GraphBuilder::view(TensorId base, const Shape& ne, const runtime::Strides& nb, uint64_t offset) {
  return add({{}, graph.tensors[base].type, ne, nb, base, offset});
}

TensorId GraphBuilder::alias(TensorId base) {
  return view(base, graph.tensors[base].ne, graph.tensors[base].nb);
}

TensorId GraphBuilder::unaligned(const Shape& ne) {
  constexpr int64_t kMargin = 20;
  const TensorId base = tensor({ne[0] * ne[1] * ne[2] * ne[3] + kMargin, 1, 1, 1});
  return view(base, ne, pick(0, kMargin) * sizeof(float));
}

TensorId GraphBuilder::scattered(const Shape& ne, Type type, bool dense_rows) {
  const int64_t per_block = kernels::block_elements(type);
  const uint64_t block = kernels::block_bytes(type);
  const bool keeps_rows = dense_rows || kernels::is_quantised(type) || pick(0, 2) != 0;
  std::array<size_t, kernels::kDimensions> order{0, 1, 2, 3};
  std::shuffle(order.begin() + (keeps_rows ? 1 : 0), order.end(), random_);

  runtime::Strides nb{};
  int64_t blocks = keeps_rows ? 1 : pick(1, 2);
  for (const size_t i : order) {
    nb[i] = blocks * block;
    blocks = blocks * (i == 0 ? ne[0] / per_block : ne[i]) + (toss() ? pick(1, 3) : 0);
  }
  const int64_t first = toss() ? pick(1, 33) : 0;
  return view(tensor({(first + blocks) * per_block, 1, 1, 1}, type), ne, nb, first * block);
}

TensorId GraphBuilder::output(TensorId id) {
  graph.tensors[id].is_output = true;
  return id;
}

TensorId GraphBuilder::node(const std::string& op, const std::vector<TensorId>& sources, TensorId result,
                            const runtime::OpParameters& parameters) {
  graph.nodes.push_back({graph.tensors[result].name, op, sources, result, parameters});
  return result;
}

soc::Config chip_of(uint32_t shires) {
  soc::Config config;
  config.chip.shires = shires;
  return config;
}

std::vector<std::string> GraphRun::kernels() const {
  std::vector<std::string> names;
  names.reserve(launches.size());
  for (const runtime::LaunchRecord& launch : launches) names.push_back(launch.kernel);
  return names;
}

uint64_t GraphRun::cycles() const {
  uint64_t total = 0;
  for (const runtime::LaunchRecord& launch : launches)
    total += launch.device.cycles + launch.device.launch_cycles;
  return total;
}

GraphRun run_graph(runtime::Device& device, const GraphBuilder& builder, const RunOptions& options) {
  runtime::Executor executor(device, builder.graph);
  executor.fill_inputs([&](TensorId id, std::span<std::byte> bytes) {
    std::ranges::copy(builder.contents.at(id), bytes.begin());
  });
  runtime::Launcher launcher(device, options);
  executor.run(launcher, options);
  GraphRun run{launcher.records(), {}};
  for (TensorId id = 0; id < builder.graph.tensors.size(); ++id) {
    if (!builder.graph.tensors[id].is_output) continue;
    run.outputs[id].assign(executor.contents(id).begin(), executor.contents(id).end());
  }
  return run;
}

std::map<TensorId, Bytes> run_on_host(const GraphBuilder& builder) {
  const runtime::Graph& graph = builder.graph;
  std::map<TensorId, Bytes> memory = builder.contents;
  const auto first_byte = [&](TensorId id) {
    return memory.at(graph.storage(id).owner).data() + graph.storage(id).begin;
  };
  const auto address_of = [&](TensorId id) { return reinterpret_cast<uint64_t>(first_byte(id)); };
  for (const runtime::Node& node : graph.nodes) {
    if (graph.has_no_work(node)) continue;
    std::visit([](const auto& arguments) { kernels::host::run(arguments); },
               runtime::node_arguments(graph, node, address_of));
  }
  std::map<TensorId, Bytes> outputs;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].is_output)
      outputs[id].assign(first_byte(id), first_byte(id) + graph.tensors[id].bytes());
  }
  return outputs;
}

}  // namespace etsim::test
