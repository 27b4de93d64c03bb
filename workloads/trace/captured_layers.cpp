#include "workloads/trace/captured_layers.hpp"

#include <charconv>
#include <set>

namespace etsim::workloads {
namespace {

using runtime::Graph;
using runtime::Node;
using runtime::TensorId;

// The number after the prefix, if the name then ends or goes on with `rest`.
std::optional<uint32_t> number_in(std::string_view name, std::string_view prefix, std::string_view rest) {
  if (!name.starts_with(prefix)) return std::nullopt;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  name.remove_prefix(end - name.data());
  return error == std::errc() && (name.empty() || name.starts_with(rest)) ? std::optional(number)
                                                                          : std::nullopt;
}

// The nodes of one pass that go, which turn `input` into the last one's result.
struct Gap {
  size_t first;
  size_t last;
  TensorId input;
};

std::vector<Gap> find_gaps(const Graph& graph, uint64_t kept, uint64_t layers) {
  std::vector<Gap> gaps;
  Gap open{};
  bool is_open = false;
  bool starts_pass = true;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (starts_pass && kept == 1) std::tie(open, is_open) = std::pair(Gap{i, i, node.sources.front()}, true);
    starts_pass = node.name.starts_with("result_output");
    const std::optional<uint64_t> ended = number_in(node.name, "l_out-", " #");
    if (ended && *ended + 2 == kept) std::tie(open, is_open) = std::pair(Gap{i + 1, i, node.result}, true);
    if (!ended || *ended + 2 != layers || !is_open) continue;
    if (graph.tensors[open.input].ne != graph.tensors[node.result].ne) return {};
    gaps.push_back({open.first, i, open.input});
    is_open = false;
  }
  return gaps;
}

void remove_unused_tensors(Trace& trace, const std::vector<bool>& is_used) {
  Graph& graph = trace.graph;
  std::vector<TensorId> new_ids(graph.tensors.size());
  std::vector<runtime::Tensor> tensors;
  std::map<TensorId, Fill> fills;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (!is_used[id]) continue;
    new_ids[id] = tensors.size();
    if (trace.fills.contains(id)) fills.emplace(new_ids[id], trace.fills.at(id));
    std::optional<TensorId>& base = tensors.emplace_back(graph.tensors[id]).view_of;
    if (base) base = new_ids[*base];
  }
  for (Node& node : graph.nodes) {
    node.result = new_ids[node.result];
    for (TensorId& source : node.sources) source = new_ids[source];
  }
  graph.tensors = std::move(tensors);
  trace.fills = std::move(fills);
}

}  // namespace

void shorten_capture(Trace& trace, std::optional<uint32_t> max_layers) {
  Graph& graph = trace.graph;
  for (const runtime::Tensor& tensor : graph.tensors) {
    if (const auto layer = number_in(tensor.name, "blk.", "."))
      trace.layers = std::max(trace.layers, *layer + uint64_t{1});
  }
  trace.layers_in_file = trace.layers;
  if (!max_layers || *max_layers >= trace.layers) return;
  const std::vector<Gap> gaps = find_gaps(graph, *max_layers, trace.layers);
  if (gaps.empty()) return;
  trace.layers = *max_layers;

  std::vector<bool> is_in_gap(graph.nodes.size());
  std::set<TensorId> bridged;
  for (const Gap& gap : gaps) {
    std::fill_n(is_in_gap.begin() + static_cast<ptrdiff_t>(gap.first), gap.last + 1 - gap.first, true);
    // Its place in the compute buffer is another tensor's by the last layer.
    runtime::Tensor& input = graph.tensors[gap.input];
    if (!trace.fills.contains(gap.input)) std::tie(input.view_of, input.offset) = std::pair(std::nullopt, 0);
    runtime::Tensor& output = graph.tensors[*bridged.insert(graph.nodes[gap.last].result).first];
    std::tie(output.view_of, output.offset) = std::pair(gap.input, 0);
  }

  // A node in a gap stays if later layers share its result, as they do a converted mask.
  std::vector<bool> is_used(graph.tensors.size());
  const auto use = [&](TensorId tensor) {
    for (std::optional id = tensor; id; id = graph.tensors[*id].view_of) is_used[*id] = true;
  };
  std::vector<Node> nodes;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (is_in_gap[i] && (!is_used[node.result] || bridged.contains(node.result))) continue;
    use(node.result);
    std::ranges::for_each(node.sources, use);
    nodes.push_back(node);
  }
  graph.nodes.assign(nodes.rbegin(), nodes.rend());
  remove_unused_tensors(trace, is_used);
  runtime::validate(graph);
}

}  // namespace etsim::workloads
