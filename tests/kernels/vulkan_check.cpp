#include "tests/kernels/vulkan_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <variant>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "runtime/execute/whole_graph.hpp"
#include "runtime/reference/comparison.hpp"

namespace etsim::test {
namespace {

namespace host = kernels::host;
using runtime::AddressOf;
using runtime::Graph;
using runtime::Node;
using runtime::TensorId;
using runtime::Tolerance;
using Bytes = std::vector<std::byte>;

constexpr size_t kSmallBytes = size_t{64} << 10;

// The rows that a node writes, in either side's memory.
class Result {
 public:
  Result(const Graph& graph, const Node& node, const AddressOf& address_of)
      : graph_(graph), id_(node.result) {
    const bool listed = node.op == "SET_ROWS";
    host::for_each_row(describe(listed ? node.sources[0] : id_, address_of), [&](host::RowIndex row) {
      if (listed) row.i1 = host::listed_index(describe(node.sources[1], address_of), row);
      rows_.push_back(row);
    });
  }

  Bytes read(const AddressOf& address_of) const {
    const kernels::Tensor tensor = describe(id_, address_of);
    Bytes bytes(rows_.size() * row_bytes());
    for (size_t i = 0; i < rows_.size(); ++i) host::pack_row(tensor, rows_[i], &bytes[i * row_bytes()]);
    return bytes;
  }

  void write(const Bytes& bytes, const AddressOf& address_of) const {
    const kernels::Tensor tensor = describe(id_, address_of);
    for (size_t i = 0; i < rows_.size(); ++i) host::unpack_row(&bytes[i * row_bytes()], tensor, rows_[i]);
  }

 private:
  kernels::Tensor describe(TensorId id, const AddressOf& address_of) const {
    return runtime::describe(graph_.tensors[id], address_of(id));
  }
  size_t row_bytes() const {
    return graph_.tensors[id_].ne[0] * kernels::block_bytes(graph_.tensors[id_].type);
  }

  const Graph& graph_;
  TensorId id_;
  std::vector<host::RowIndex> rows_;
};

// In `copies` if the tensor's owner is there.
AddressOf overlaid(const Graph& graph, Contents& copies, const AddressOf& otherwise) {
  return [&graph, &copies, otherwise](TensorId id) {
    return copies.contains(graph.storage(id).owner) ? addresses_in(graph, copies)(id) : otherwise(id);
  };
}

Tolerance tolerance_of_copy(const Graph& graph, const Node& node) {
  const bool narrows = graph.tensors[node.sources[0]].type == runtime::Type::f32 &&
                       graph.tensors[node.result].type == runtime::Type::f16;
  return {.kind = narrows ? Tolerance::Kind::narrowing : Tolerance::Kind::bits, .element_limit = 0};
}

// Returns docs/references.md's tolerance for the last result.
Tolerance run_on_host(const Graph& graph, const std::vector<size_t>& nodes, const AddressOf& address_of,
                      std::optional<runtime::Terms>& terms) {
  Tolerance tolerance;
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    const runtime::NodeArguments arguments = runtime::node_arguments(graph, node, address_of);
    if (const auto* rope = std::get_if<kernels::RopeArguments>(&arguments)) {
      tolerance.nmse_limit += host::angle_error_bound(*rope) * host::angle_error_bound(*rope);
      tolerance.radians = host::angle_error_bound(*rope);
    }
    const auto* product = std::get_if<kernels::MulMatArguments>(&arguments);
    if (product != nullptr && product->result.elements() < 16) {
      const double energy = host::energy_of_terms(*product);
      terms = {[energy] { return energy; }, [energy](size_t) { return std::sqrt(energy); }};
    }
    if (const auto* sums = std::get_if<kernels::SumRowsArguments>(&arguments)) {
      const double energy = host::energy_of_terms(*sums);
      terms = {[energy] { return energy; },
               [all = *sums](size_t row) { return std::sqrt(host::energy_of_terms(all, row)); }};
    }
    std::visit([](const auto& typed) { host::run(typed); }, arguments);
  }
  const Node& first = graph.nodes[nodes.front()];
  const bool copies = runtime::operation_of(first).only_copies;
  return copies ? tolerance_of_copy(graph, first) : tolerance;
}

class Check {
 public:
  Check(runtime::VulkanBackend& backend, const Graph& graph, Contents& contents)
      : backend_(backend), graph_(graph), contents_(contents) {
    for (const Node& node : graph.nodes) {
      const TensorId owner = graph.storage(node.result).owner;
      if (!graph.has_no_work(node)) hosts_own_.try_emplace(owner, contents.at(owner));
    }
  }

  std::string run(const runtime::VulkanDispatch& dispatch, double& seconds) {
    std::vector<Result> results;
    for (const size_t index : dispatch.written) results.emplace_back(graph_, graph_.nodes[index], on_vulkan_);
    Contents allowed = copy_what_is_near(dispatch);
    std::optional<runtime::Terms> terms;
    const Tolerance tolerance = run_on_host(graph_, dispatch.nodes, on_host_, terms);
    seconds += backend_.run(graph_, dispatch, on_vulkan_);

    for (size_t i = 0; i < results.size(); ++i) {
      const Node& node = graph_.nodes[dispatch.written[i]];
      const Bytes actual = results[i].read(on_vulkan_);
      const auto mismatch = runtime::compare(graph_.tensors[node.result].type, results[i].read(on_host_),
                                             actual, tolerance, {}, terms)
                                .mismatch;
      if (mismatch)
        return fmt::format("'{}': element {} {}", node.name, mismatch->element, mismatch->problem);
      results[i].write(actual, on_host_);
      results[i].write(actual, addresses_in(graph_, allowed));
    }
    for (const auto& [owner, bytes] : allowed) {
      if (std::memcmp(bytes.data(), contents_.at(owner).data(), bytes.size()) != 0) {
        return fmt::format("it wrote outside its results, in '{}'", graph_.tensors[owner].name);
      }
    }
    return {};
  }

  std::string find_stale_output() const {
    for (const Node& node : graph_.nodes) {
      if (graph_.has_no_work(node) || !graph_.tensors[node.result].is_output) continue;
      const Result result(graph_, node, on_vulkan_);
      if (result.read(on_vulkan_) != result.read(on_host_))
        return fmt::format("'{}' was not written", node.name);
    }
    return {};
  }

 private:
  Contents copy_what_is_near(const runtime::VulkanDispatch& dispatch) const {
    Contents copies;
    for (const size_t index : dispatch.nodes) {
      const TensorId written = graph_.storage(graph_.nodes[index].result).owner;
      copies.try_emplace(written, contents_.at(written));
      for (const TensorId source : graph_.nodes[index].sources) {
        const auto& [owner, bytes] = *contents_.find(graph_.storage(source).owner);
        if (!bytes.empty() && bytes.size() <= kSmallBytes) copies.try_emplace(owner, bytes);
      }
    }
    return copies;
  }

  runtime::VulkanBackend& backend_;
  const Graph& graph_;
  Contents& contents_;
  Contents hosts_own_;
  AddressOf on_vulkan_ = addresses_in(graph_, contents_);
  AddressOf on_host_ = overlaid(graph_, hosts_own_, on_vulkan_);
};

}  // namespace

Contents contents_of(const workloads::Trace& trace) {
  Contents contents;
  for (TensorId id = 0; id < trace.graph.tensors.size(); ++id) {
    const runtime::Tensor& tensor = trace.graph.tensors[id];
    if (tensor.view_of) continue;
    contents[id].resize(tensor.bytes());
    if (trace.fills.contains(id))
      workloads::fill_tensor(tensor, trace.fills.at(id), trace.seed, contents[id]);
  }
  return contents;
}

AddressOf addresses_in(const Graph& graph, Contents& contents) {
  return [&graph, &contents](TensorId id) {
    const runtime::Storage storage = graph.storage(id);
    return reinterpret_cast<uint64_t>(contents.at(storage.owner).data()) + storage.begin;
  };
}

std::vector<runtime::VulkanDispatch> plan_all(const runtime::VulkanBackend& backend, const Graph& graph) {
  return backend.plan(runtime::Readers(graph), runtime::nodes_with_work(graph));
}

VulkanRun check_on_vulkan(runtime::VulkanBackend& backend, const Graph& graph, Contents contents) {
  runtime::validate(graph);
  Check check(backend, graph, contents);
  VulkanRun run;
  for (const runtime::VulkanDispatch& dispatch : plan_all(backend, graph)) {
    run.shaders.push_back(dispatch.shader);
    const std::string failure = check.run(dispatch, run.seconds);
    if (failure.empty()) continue;
    run.failure = dispatch.shader + ": " + failure;
    return run;
  }
  run.failure = check.find_stale_output();
  return run;
}

}  // namespace etsim::test
