#include "runtime/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string_view>

#include "kernels/host/operations.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/row_indices.hpp"

namespace etsim::runtime {
namespace {

namespace host = kernels::host;

constexpr size_t kSmallBlockBytes = size_t{64} << 10;

size_t checksum(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

size_t dense_row_bytes(const kernels::Tensor& tensor) {
  return tensor.ne[0] * kernels::block_bytes(tensor.type);
}

std::vector<std::byte> pack(const kernels::Tensor& tensor, std::span<const host::RowIndex> rows) {
  std::vector<std::byte> dense(rows.size() * dense_row_bytes(tensor));
  for (size_t i = 0; i < rows.size(); ++i)
    host::pack_row(tensor, rows[i], &dense[i * dense_row_bytes(tensor)]);
  return dense;
}

void unpack(std::span<const std::byte> dense, const kernels::Tensor& tensor,
            std::span<const host::RowIndex> rows) {
  for (size_t i = 0; i < rows.size(); ++i)
    host::unpack_row(&dense[i * dense_row_bytes(tensor)], tensor, rows[i]);
}

// `so_far` is the tolerance of the launch's previous node, whose error a copy passes on.
Tolerance tolerance_after(const std::optional<Tolerance>& so_far, const Graph& graph, const Node& node,
                          const NodeArguments& arguments) {
  if (const auto* rope = std::get_if<kernels::RopeArguments>(&arguments)) {
    const double radians = host::angle_error_bound(*rope);
    return {.nmse_limit = kFloatNmseLimit + radians * radians};
  }
  if (so_far) return *so_far;
  if (node.op != "CONT" && node.op != "CPY" && node.op != "GET_ROWS" && node.op != "SET_ROWS") return {};
  const bool narrows =
      graph.tensors[node.sources[0]].type == Type::f32 && graph.tensors[node.result].type == Type::f16;
  return {.kind = narrows ? Tolerance::Kind::narrowing : Tolerance::Kind::bits};
}

// A fused launch writes its last result, and the residual sum. The rest it keeps in registers.
bool is_written(const Graph& graph, const PlannedLaunch& launch, size_t node) {
  if (node == launch.nodes.back()) return true;
  return graph.nodes[node].op == "ADD" &&
         !graph.overlap(graph.nodes[node].result, graph.nodes[launch.nodes.back()].result);
}

// What the launch reads that none of its own nodes has computed.
std::vector<TensorId> inputs_of(const Graph& graph, const PlannedLaunch& launch) {
  std::vector<TensorId> computed;
  std::vector<TensorId> inputs;
  for (const size_t index : launch.nodes) {
    for (const TensorId source : graph.nodes[index].read_sources()) {
      const auto is_source = [&](TensorId result) { return graph.same_elements(result, source); };
      if (std::ranges::none_of(computed, is_source)) inputs.push_back(source);
    }
    computed.push_back(graph.nodes[index].result);
  }
  return inputs;
}

}  // namespace

Reference::Reference(const Graph& graph, const TensorMemory& memory) : graph_(graph), memory_(memory) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (!graph.tensors[id].view_of) checksums_[id] = checksum(memory.block(id));
  }
}

// The tensor within the copy of its block, or on the device if that block has no copy.
kernels::Tensor Reference::in_copy(Blocks& copies, TensorId id) const {
  const Storage storage = graph_.storage(id);
  const auto copy = copies.find(storage.owner);
  if (copy == copies.end()) return memory_.on_host(id);
  const std::byte* first = copy->second.data() + TensorMemory::kGuardBytes + storage.begin;
  return describe(graph_.tensors[id], reinterpret_cast<uint64_t>(first));
}

void Reference::expect(const PlannedLaunch& launch) {
  inputs_ = inputs_of(graph_, launch);
  outputs_.clear();
  blocks_before_.clear();
  for (const size_t index : launch.nodes) {
    const TensorId owner = graph_.storage(graph_.nodes[index].result).owner;
    blocks_before_[owner].assign(memory_.block(owner).begin(), memory_.block(owner).end());
  }

  Blocks results = blocks_before_;
  std::chrono::duration<double> elapsed{};
  std::optional<Tolerance> tolerance;
  for (const size_t index : launch.nodes) {
    const Node& node = graph_.nodes[index];
    const NodeArguments arguments =
        node_arguments(graph_, node, [&](TensorId id) { return in_copy(results, id).data; });
    tolerance = tolerance_after(tolerance, graph_, node, arguments);
    const auto start = std::chrono::steady_clock::now();
    std::visit([](const auto& typed) { host::run(typed); }, arguments);
    elapsed += std::chrono::steady_clock::now() - start;
    if (!is_written(graph_, launch, index)) continue;
    Output& output = outputs_.emplace_back(Output{&node, written_rows(node, memory_), {}, *tolerance});
    output.expected = pack(in_copy(results, node.result), output.rows);
  }
  host_seconds_ = elapsed.count();

  for (const Output& output : outputs_) {
    const auto is_output = [&](TensorId input) { return graph_.overlap(input, output.node->result); };
    if (std::ranges::none_of(inputs_, is_output)) poison(output);
  }
}

void Reference::poison(const Output& output) const {
  const std::vector<std::byte> nans(output.expected.size(), std::byte{0xff});
  unpack(nans, memory_.on_host(output.node->result), output.rows);
}

Comparison Reference::compare_output(const Output& output) const {
  const kernels::Tensor result = memory_.on_host(output.node->result);
  const std::vector<std::byte> actual = pack(result, output.rows);
  Comparison comparison = compare(result.type, output.expected, actual, output.tolerance);
  if (!comparison.mismatch || output.node->op != "MUL_MAT") return comparison;

  // With few outputs, the terms may all but cancel. Finding out takes a second pass over the weights.
  const NodeArguments arguments =
      node_arguments(graph_, *output.node, [&](TensorId id) { return memory_.on_host(id).data; });
  Tolerance tolerance = output.tolerance;
  tolerance.least_energy = host::energy_of_terms(std::get<kernels::MulMatArguments>(arguments));
  return compare(result.type, output.expected, actual, tolerance);
}

std::string Reference::find_stray_write(bool check_every_block) {
  const auto earlier_or_this = [&](TensorId owner) {
    return fmt::format("this launch or an earlier one wrote to '{}', or just beside it",
                       graph_.tensors[owner].name);
  };
  for (const auto& [owner, before] : blocks_before_) {
    if (checksum(before) != checksums_[owner]) return earlier_or_this(owner);
  }
  // With the outputs laid over them, the copies must equal the device's blocks.
  for (const Output& output : outputs_) {
    const TensorId result = output.node->result;
    unpack(pack(memory_.on_host(result), output.rows), in_copy(blocks_before_, result), output.rows);
  }
  for (const auto& [owner, allowed] : blocks_before_) {
    const auto [was, now] = std::ranges::mismatch(allowed, memory_.block(owner));
    if (was != allowed.end()) {
      return fmt::format("byte {} of '{}' is outside the output, but changed from {:#04x} to {:#04x}",
                         was - allowed.begin() - static_cast<ptrdiff_t>(TensorMemory::kGuardBytes),
                         graph_.tensors[owner].name, std::to_integer<int>(*was), std::to_integer<int>(*now));
    }
    checksums_[owner] = checksum(allowed);
  }

  for (const auto& [owner, sum] : checksums_) {
    const std::span<const std::byte> block = memory_.block(owner);
    const auto lies_in_block = [this, id = owner](TensorId source) {
      return graph_.storage(source).owner == id;
    };
    const bool is_due =
        check_every_block || block.size() <= kSmallBlockBytes || std::ranges::any_of(inputs_, lies_in_block);
    if (is_due && checksum(block) != sum) return earlier_or_this(owner);
  }
  return {};
}

Verdict Reference::check(bool is_last_launch) {
  Verdict verdict{host_seconds_, 0, {}};
  for (const Output& output : outputs_) {
    const Comparison comparison = compare_output(output);
    verdict.error = std::max(verdict.error, comparison.nmse);
    if (!comparison.mismatch) continue;
    const size_t length = graph_.tensors[output.node->result].ne[0];
    const host::RowIndex row = output.rows[comparison.mismatch->element / length];
    verdict.failure = fmt::format("node '{}' ({}): element [{}, {}, {}, {}] {}", output.node->name,
                                  output.node->op, comparison.mismatch->element % length, row.i1, row.i2,
                                  row.i3, comparison.mismatch->problem);
    return verdict;
  }
  if (const std::string stray = find_stray_write(is_last_launch); !stray.empty()) {
    const Node& node = *outputs_.back().node;
    verdict.failure = fmt::format("node '{}' ({}): {}", node.name, node.op, stray);
  }
  return verdict;
}

}  // namespace etsim::runtime
