// What makes a graph legal, beside each operation's own check. All the kernels rely on it.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "runtime/graph/graph.hpp"
#include "runtime/graph/operations.hpp"
#include "runtime/graph/require.hpp"

namespace etsim::runtime {
namespace {

constexpr int64_t kMaxElements = std::numeric_limits<int32_t>::max();  // kernels count in 32 bits
constexpr uint64_t kMaxBytes = uint64_t{1} << 40;                      // the chip's address space
constexpr uint64_t kMaxElementStride = uint64_t{1} << 28;              // a gather's offsets have 32 bits

void check_size(const Tensor& tensor) {
  int64_t elements = 1;
  for (size_t i = 0; i < tensor.ne.size(); ++i) {
    require(tensor.ne[i] >= 0, "its shape {} is negative", tensor.ne);
    const int64_t size = std::max<int64_t>(tensor.ne[i], 1);
    require(size <= kMaxElements / elements, "its shape {} has more than {} elements", tensor.ne,
            kMaxElements);
    require(tensor.nb[i] <= kMaxBytes / size, "its strides {} pass the end of the address space", tensor.nb);
    elements *= size;
  }
}

void check_tensor(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  check_size(tensor);
  const uint64_t alignment = kernels::format_of(tensor.type).alignment;
  for (const uint64_t stride : tensor.nb) {
    require(stride % alignment == 0, "its strides {} are not multiples of {}", tensor.nb, alignment);
  }
  require(tensor.nb[0] < kMaxElementStride, "its elements are more than {} bytes apart",
          kMaxElementStride - 1);
  const int64_t weights = kernels::block_elements(tensor.type);
  require(weights == 1 || (tensor.ne[0] % weights == 0 && tensor.has_dense_rows()),
          "a {} row must be whole blocks of {} weights, side by side", type_name(tensor.type), weights);
  if (!tensor.view_of) return require(tensor.offset == 0, "it has an offset but is not a view");

  require(*tensor.view_of < id, "it must be a view of an earlier tensor");
  require(tensor.offset <= kMaxBytes, "its offset {} passes the end of the address space", tensor.offset);
  const Storage storage = graph.storage(id);
  const Tensor& owner = graph.tensors[storage.owner];
  require(storage.end <= owner.bytes(), "it ends at byte {} of '{}', which has {}", storage.end, owner.name,
          owner.bytes());
  require(storage.begin % alignment == 0, "its offset {} is not a multiple of {}", storage.begin, alignment);
}

// True when each dimension steps over all of the faster ones.
bool elements_are_distinct(const Tensor& tensor) {
  std::array<size_t, kernels::kDimensions> order{0, 1, 2, 3};
  std::ranges::sort(order, {}, [&](size_t i) { return tensor.nb[i]; });
  uint64_t extent = kernels::block_bytes(tensor.type);
  for (const size_t i : order) {
    if (tensor.ne[i] == 1) continue;
    if (tensor.nb[i] < extent) return false;
    extent += (tensor.ne[i] - 1) * tensor.nb[i];
  }
  return true;
}

void check_view_node(const Graph& graph, const Node& node) {
  require(node.sources.size() == 1, "it takes one source");
  require(graph.tensors[node.result].view_of &&
              graph.storage(node.result).owner == graph.storage(node.sources[0]).owner,
          "its result must be a view of its source");
}

void check_node(const Graph& graph, const Node& node) {
  const auto exists = [&](TensorId id) { return id < graph.tensors.size(); };
  require(exists(node.result) && std::ranges::all_of(node.sources, exists),
          "it names a tensor that does not exist");
  if (is_view_op(node.op)) return check_view_node(graph, node);

  const Operation* operation = find_operation(node.op);
  if (operation == nullptr) return require(graph.has_no_work(node), "there is no kernel for this operation");
  const Operation::Sources& sources = operation->sources;
  require(node.sources.size() >= sources.fewest && node.sources.size() <= sources.most,
          "it has {} sources, but takes from {} to {}", node.sources.size(), sources.fewest, sources.most);
  for (const Parameter& parameter : operation->parameters) {
    const double value = parameter.value(node.parameters);
    require(parameter.allows(value), "{} is {}, but must be from {:g} to {:g}", parameter.key, value,
            parameter.least, parameter.most);
  }
  operation->check({graph, node});
  if (graph.has_no_work(node)) return;

  require(elements_are_distinct(graph.tensors[node.result]), "elements of its result overlap each other");
  for (size_t i = 0; i < node.read_sources().size(); ++i) {
    const TensorId source = node.sources[i];
    require(graph.tensors[source].elements() != 0 || sources.may_be_empty, "'{}' is empty",
            graph.tensors[source].name);
    const bool in_place = i < sources.in_place && graph.same_elements(source, node.result);
    require(in_place || !graph.overlap(source, node.result),
            "its result would overwrite '{}' while it is read", graph.tensors[source].name);
  }
}

template <class Check>
void naming(const std::string& culprit, Check check) {
  try {
    check();
  } catch (const std::invalid_argument& problem) {
    throw std::invalid_argument(fmt::format("{}: {}", culprit, problem.what()));
  }
}

std::string title(const Node& node) { return fmt::format("node '{}' ({})", node.name, node.op); }

void check_order(const Graph& graph) {
  std::vector<bool> ready(graph.tensors.size());
  for (const TensorId input : graph.inputs()) ready[input] = true;
  for (const Node& node : graph.nodes) {
    if (is_view_op(node.op)) continue;
    for (const TensorId source : node.read_sources()) {
      require(ready[graph.storage(source).owner], "{}: it reads '{}' before any node has computed it",
              title(node), graph.tensors[source].name);
    }
    ready[graph.storage(node.result).owner] = true;
  }
}

}  // namespace

bool is_known_op(std::string_view op) { return is_view_op(op) || find_operation(op) != nullptr; }

void validate(const Graph& graph) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    naming(fmt::format("tensor '{}'", graph.tensors[id].name), [&] { check_tensor(graph, id); });
  }
  for (const Node& node : graph.nodes) naming(title(node), [&] { check_node(graph, node); });
  check_order(graph);
}

}  // namespace etsim::runtime
