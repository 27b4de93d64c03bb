#include "workloads/trace/trace_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>
#include <stdexcept>
#include <utility>

#include "soc/memory_map.hpp"
#include "workloads/input/spelling.hpp"
#include "workloads/models/model.hpp"
#include "workloads/trace/captured_layers.hpp"
#include "workloads/trace/listed_rows.hpp"
#include "workloads/trace/trace_fields.hpp"

namespace etsim::workloads {
namespace {

using runtime::Tensor;
using runtime::TensorId;

constexpr size_t kMaxSources = 10;
constexpr size_t kMaxNameBytes = 200;

std::string read_name(const JsonField& field) {
  std::string name = field.text();
  if (name.empty() || name.size() > kMaxNameBytes)
    field.refuse(fmt::format("a name has 1 to {} bytes", kMaxNameBytes));
  return name;
}

// Writes the entries out as a graph. A name means the latest tensor that was given it.
class GraphBuilder {
 public:
  GraphBuilder(Trace& trace, std::optional<uint32_t> max_layers) : trace_(trace), max_layers_(max_layers) {}

  void add_all(const JsonField& entries) {
    for (const JsonField& entry : entries.elements(1, runtime::kMaxTensors)) {
      if (entry.find("repeat")) {
        add_layers(entry);
      } else {
        add(entry);
      }
    }
  }

 private:
  void add_layers(const JsonField& block) {
    block.allow_only({"repeat", "input", "output", "graph"});
    const int64_t repeats = block.at("repeat").integer(1, runtime::kMaxTensors);
    const int64_t layers = std::min<int64_t>(repeats, max_layers_.value_or(repeats));
    const std::vector<JsonField> entries = block.at("graph").elements(1, runtime::kMaxTensors);
    // Entries that are left out count too, or a small file could keep the reader busy for hours.
    entries_visited_ += layers * entries.size();
    if (entries_visited_ > runtime::kMaxTensors) refuse_size(block);
    const bool chained = block.find("input") || block.find("output");
    if (chained) find(block.at("input"));

    std::vector<std::optional<int64_t>> sole_layers(entries.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].find("repeat")) entries[i].refuse("a repeat cannot be inside another");
      if (const auto only = entries[i].find("only"))
        sole_layers[i] = only->keyword({"first", "last"}) == "last" ? layers - 1 : 0;
    }

    for (int64_t layer = 0; layer < layers; ++layer) {
      suffix_ = fmt::format("-{}", trace_.layers++);
      for (size_t i = 0; i < entries.size(); ++i) {
        if (sole_layers[i].value_or(layer) == layer) add(entries[i]);
      }
      if (chained) names_[block.at("input").text()] = find(block.at("output"));
    }
    trace_.layers_in_file += repeats;
    suffix_.clear();
  }

  void add(const JsonField& entry) {
    if (trace_.graph.tensors.size() >= runtime::kMaxTensors) refuse_size(entry);
    std::vector<std::string_view> keys{"name", "type", "shape", "strides", "view_of", "offset", "is_output"};
    if (!suffix_.empty()) keys.emplace_back("only");
    if (entry.find("op") || entry.find("sources")) {
      keys.insert(keys.end(), {"op", "sources"});
      add_node(entry, keys);
    } else {
      keys.emplace_back("fill");
      entry.allow_only(keys);
      add_input(entry);
    }
  }

  void add_input(const JsonField& entry) {
    if (entry.find("view_of")) {
      if (entry.find("fill")) entry.refuse("a view has no \"fill\" of its own");
      define(entry, read_tensor(entry, std::nullopt, Tensor{}));
      return;
    }
    entry.at("shape");
    const TensorId id = define(entry, read_tensor(entry, std::nullopt, Tensor{}));
    const Tensor& tensor = trace_.graph.tensors[id];
    // The name seeds the contents.
    if (!input_names_.insert(tensor.name).second)
      entry.refuse(fmt::format("a second input \"{}\"", tensor.name));
    const auto [first, is_new] = first_inputs_.try_emplace(&entry.value(), id);
    trace_.fills[id] = is_new ? read_fill(entry.at("fill"), tensor) : trace_.fills[first->second];
  }

  void add_node(const JsonField& entry, const std::vector<std::string_view>& keys) {
    runtime::Node node;
    node.op = upper_case(read_name(entry.at("op")));
    for (const JsonField& source : entry.at("sources").elements(1, kMaxSources)) {
      node.sources.push_back(find(source));
    }
    // Contiguous strides would make these a plain reshape, with nothing to show for the mistake.
    if (node.op == "PERMUTE" || node.op == "TRANSPOSE") entry.at("strides");

    Tensor like_source;
    const runtime::Operation* const operation = runtime::find_operation(node.op);
    const runtime::Operands sources{trace_.graph, node};
    like_source.ne =
        operation && operation->implied_shape ? operation->implied_shape(sources) : sources[0].ne;
    if (node.op == "ARGSORT") like_source.type = runtime::Type::i32;
    Tensor result = read_tensor(entry, viewed_source(node), like_source);
    node.parameters = read_parameters(entry, operation, result.ne[0], keys);
    node.name = result.name;
    node.result = define(entry, std::move(result));
    trace_.graph.nodes.push_back(std::move(node));
  }

  // The source whose bytes the result shares, by the operation's definition.
  static std::optional<TensorId> viewed_source(const runtime::Node& node) {
    if (runtime::is_view_op(node.op)) return node.sources[0];
    if (node.op == "CPY" && node.sources.size() > 1) return node.sources[1];
    if (node.op == "SET_ROWS" && node.sources.size() > 2) return node.sources[2];
    return std::nullopt;
  }

  Tensor read_tensor(const JsonField& entry, std::optional<TensorId> base, Tensor tensor) const {
    if (const auto field = entry.find("view_of")) base = find(*field);
    if (base) {
      const Tensor& viewed = trace_.graph.tensors[*base];
      tensor = {.name = {}, .type = viewed.type, .ne = viewed.ne, .nb = viewed.nb, .view_of = base};
    }
    tensor.name = read_name(entry.at("name")) + suffix_;
    read_layout(entry, tensor);
    if (const auto field = entry.find("offset")) {
      if (!base) field->refuse("only a view has an offset");
      tensor.offset = field->integer(0, soc::kDramBytes);
    }
    // Long chains of views would make finding each tensor's owner slow.
    if (base && is_view_of_view(*base)) {
      const Tensor& viewed = trace_.graph.tensors[*base];
      tensor.view_of = viewed.view_of;
      tensor.offset += viewed.offset;
    }
    if (const auto field = entry.find("is_output")) tensor.is_output = field->boolean();
    return tensor;
  }

  bool is_view_of_view(TensorId id) const {
    const std::optional<TensorId> base = trace_.graph.tensors[id].view_of;
    return base && trace_.graph.tensors[*base].view_of;
  }

  TensorId define(const JsonField& entry, Tensor tensor) {
    trace_.graph.tensors.push_back(std::move(tensor));
    return names_[entry.at("name").text()] = trace_.graph.tensors.size() - 1;
  }

  TensorId find(const JsonField& name) const {
    const auto named = names_.find(name.text());
    if (named == names_.end()) name.refuse(fmt::format("no earlier entry is named \"{}\"", name.text()));
    return named->second;
  }

  [[noreturn]] static void refuse_size(const JsonField& entry) {
    entry.refuse(fmt::format("the graph grows past the limit of {} tensors", runtime::kMaxTensors));
  }

  Trace& trace_;
  std::optional<uint32_t> max_layers_;
  std::map<std::string, TensorId> names_;
  std::set<std::string> input_names_;
  std::map<const boost::json::value*, TensorId>
      first_inputs_;    // by entry, so that a repeat reads a fill once
  std::string suffix_;  // "-3" inside the fourth layer
  size_t entries_visited_ = 0;
};

}  // namespace

Trace read_trace(const JsonDocument& document, std::optional<uint32_t> max_layers) {
  const JsonField root = document.root();
  root.at("format").keyword({kTraceFormat});
  check_version(root.at("version"), kTraceVersion);
  root.allow_only(
      {"format", "version", "name", "description", "seed", "tokens", "recording", "model", "graph"});

  Trace trace;
  trace.name = root.at("name").text();
  if (const auto seed = root.find("seed")) trace.seed = seed->integer(0, std::numeric_limits<int64_t>::max());
  if (const auto tokens = root.find("tokens")) {
    trace.tokens = tokens->integer(1, std::numeric_limits<int32_t>::max());
  }
  if (const auto recording = root.find("recording")) {
    recording->allow_only({"file", "sha256", "model_sha256", "unrounded"});
    trace.recording = {recording->at("file").text(), lower_case(recording->at("sha256").text()),
                       lower_case(recording->at("model_sha256").text())};
    if (const auto unrounded = recording->find("unrounded"))
      trace.recording->unrounded = unrounded->boolean();
  }
  const std::optional<JsonField> model = root.find("model");
  const JsonField graph = model ? *model : root.at("graph");
  if (model) {
    if (root.find("graph")) model->refuse("a trace has a \"model\" or a \"graph\", not both");
    const boost::json::value entries = model_graph(*model, max_layers);
    GraphBuilder(trace, max_layers).add_all(model->standing_for(entries));
    trace.layers_in_file = model->at("layers").integer(1, runtime::kMaxTensors);
    if (!trace.tokens) trace.tokens = model_tokens(*model);
  } else {
    GraphBuilder(trace, max_layers).add_all(graph);
  }

  try {
    runtime::validate(trace.graph);
    check_listed_rows(trace);
    if (trace.layers_in_file == 0) shorten_capture(trace, max_layers);
  } catch (const std::invalid_argument& error) {
    graph.refuse(error.what());
  }
  const auto is_idle = [&](const runtime::Node& node) { return trace.graph.has_no_work(node); };
  if (std::ranges::all_of(trace.graph.nodes, is_idle)) graph.refuse("no node computes anything");
  return trace;
}

}  // namespace etsim::workloads
