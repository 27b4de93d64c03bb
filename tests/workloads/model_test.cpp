#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/os/files.hpp"
#include "tests/support/graph_builder.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/refusal.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/trace/trace_reader.hpp"

namespace etsim::workloads {
namespace {

using runtime::TensorId;
using testing::HasSubstr;

std::string shipped_text(std::string_view name) {
  return runtime::read_file(test::source_path(fmt::format("traces/{}.json", name)),
                            JsonDocument::kMaxFileBytes);
}

Trace shipped(std::string_view name, std::optional<uint32_t> layers = std::nullopt) {
  return read_trace(JsonDocument("t.json", shipped_text(name)), layers);
}

Trace model(std::string_view keys) {
  return read_trace(JsonDocument(
      "t.json",
      fmt::format(R"({{"format": "etsim-trace", "version": 1, "name": "t", "model": {{{}}}}})", keys)));
}

std::string layout_of(const runtime::Graph& graph, TensorId id) {
  runtime::Tensor tensor = graph.tensors[id];
  for (size_t i = 0; i < tensor.ne.size(); ++i) {
    if (tensor.ne[i] == 1) tensor.nb[i] = 0;
  }
  // A tied head has the embedding's name, and nothing else of it.
  const std::string& owner = graph.tensors[graph.storage(id).owner].name;
  return fmt::format("{} {} {} at {} of {}{}", runtime::type_name(tensor.type), tensor.ne, tensor.nb,
                     graph.storage(id).begin, owner == "token_embd.weight" ? "output.weight" : owner,
                     tensor.is_output ? ", an output" : "");
}

std::string describe(const runtime::Graph& graph, const runtime::Node& node) {
  std::string text = fmt::format("{} = {} into {}", node.name, node.op, layout_of(graph, node.result));
  for (const TensorId source : node.sources) text += " from " + layout_of(graph, source);
  if (node.op.ends_with("NORM") || node.op == "SOFT_MAX")
    text += fmt::format(" {}", test::real_word(node, 0));
  if (node.op == "ROPE") {
    const auto rope = test::RopeParameters::of(node);
    text += fmt::format(" {} {} {}", rope.n_dims, static_cast<int>(rope.mode), rope.freq_base);
  }
  return text;
}

TEST(Model, GivesTheNodesOfTheWrittenOutLlamaTrace) {
  std::string text = shipped_text("llama32-1b-decode-f16");
  text.replace(text.find("\"F16\""), 5, "\"Q8_0\"");
  const Trace built = read_trace(JsonDocument("t.json", text));
  const Trace written = shipped("llama32-1b-decode");
  EXPECT_EQ(built.tokens, written.tokens);
  ASSERT_EQ(built.graph.nodes.size(), written.graph.nodes.size());
  for (size_t i = 0; i < built.graph.nodes.size(); ++i) {
    ASSERT_EQ(describe(built.graph, built.graph.nodes[i]), describe(written.graph, written.graph.nodes[i]));
  }
}

TEST(Model, ShippedModelsHaveTheirPublishedWeights) {
  const std::map<std::string, uint64_t> megabytes{
      {"llama32-1b-decode-flash", 1312}, {"llama32-1b-prefill", 1312},  {"tinyllama-decode", 1099},
      {"smollm2-135m-decode", 142},      {"smollm2-135m-prefill", 142}, {"qwen3-0.6b-decode", 633}};
  for (const auto& [name, expected] : megabytes) {
    const runtime::Graph graph = shipped(name).graph;
    uint64_t bytes = 0;
    for (const TensorId id : graph.inputs())
      bytes += graph.tensors[id].type == runtime::Type::q8_0 ? graph.tensors[id].bytes() : 0;
    EXPECT_EQ(bytes / 1'000'000, expected) << name;
  }
}

std::string operations_of(const Trace& trace) {
  std::vector<std::string> ops;
  ops.reserve(trace.graph.nodes.size());
  for (const runtime::Node& node : trace.graph.nodes) ops.push_back(node.op);
  return fmt::format("{}", fmt::join(ops, " "));
}

// The expected orders are those that llama.cpp's build 9222 reports to its evaluation callback.
TEST(Model, IssuesItsOperationsInTheOrderOfLlamaCpp) {
  const std::string flash = operations_of(shipped("llama32-1b-decode-flash", 2));
  const std::string stores = "ROPE VIEW SET_ROWS VIEW SET_ROWS VIEW PERMUTE VIEW PERMUTE VIEW PERMUTE ";
  EXPECT_THAT(flash, HasSubstr(stores + "CPY FLASH_ATTN_EXT RESHAPE MUL_MAT ADD"));
  EXPECT_THAT(flash, HasSubstr(stores + "FLASH_ATTN_EXT RESHAPE MUL_MAT GET_ROWS GET_ROWS ADD"));
  EXPECT_THAT(operations_of(shipped("qwen3-0.6b-decode", 1)),
              testing::StartsWith("RMS_NORM MUL MUL_MAT RESHAPE RMS_NORM MUL ROPE MUL_MAT RESHAPE MUL_MAT "
                                  "RESHAPE RMS_NORM MUL ROPE VIEW SET_ROWS"));
  EXPECT_EQ(
      operations_of(shipped("smolvlm2-vision-layer")),
      "NORM MUL ADD MUL_MAT ADD RESHAPE MUL_MAT ADD RESHAPE MUL_MAT ADD RESHAPE PERMUTE CONT PERMUTE PERMUTE "
      "MUL_MAT SOFT_MAX MUL_MAT PERMUTE CONT MUL_MAT ADD ADD NORM MUL ADD MUL_MAT ADD UNARY MUL_MAT ADD ADD");
}

TEST(Model, APromptNarrowsToOneTokenInTheLastLayerThatRuns) {
  const Trace trace = shipped("smollm2-135m-prefill", 2);
  EXPECT_EQ(trace.tokens, 128);
  const auto tokens_of = [&](std::string_view name) {
    return std::ranges::find(trace.graph.tensors, name, &runtime::Tensor::name)->ne[1];
  };
  EXPECT_EQ(tokens_of("ffn_up-0"), 128);
  EXPECT_EQ(tokens_of("ffn_up-1"), 1);
}

// The F32 results whose names start with one of `stems`, computed on the host.
std::map<std::string, std::vector<float>> results_of(const Trace& trace,
                                                     const std::vector<std::string>& stems) {
  test::GraphBuilder builder;
  builder.graph = trace.graph;
  for (TensorId id = 0; id < trace.graph.tensors.size(); ++id) {
    runtime::Tensor& tensor = builder.graph.tensors[id];
    tensor.is_output =
        std::ranges::any_of(stems, [&](const std::string& stem) { return tensor.name.starts_with(stem); });
    if (!tensor.view_of) builder.contents[id].resize(tensor.bytes());
    if (trace.fills.contains(id)) fill_tensor(tensor, trace.fills.at(id), trace.seed, builder.contents[id]);
  }
  std::map<std::string, std::vector<float>> results;
  for (const auto& [id, bytes] : test::run_on_host(builder)) {
    std::vector<float>& values = results[trace.graph.tensors[id].name];
    values.resize(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
  }
  return results;
}

TEST(Model, ActivationsStayInRangeThroughFortyLayers) {
  for (const char* keys : {R"("architecture": "llama", "vocabulary": 99)",
                           R"("architecture": "qwen3", "vocabulary": 99)", R"("architecture": "siglip")"}) {
    const Trace trace = model(
        fmt::format(R"({}, "layers": 40, "width": 128, "heads": 2, "feed_forward": 256, "tokens": 4)", keys));
    const auto results =
        results_of(trace, {"l_out", "layer_out", "Qcur", "Kcur", "ffn_up-", "result_output"});
    EXPECT_GE(results.size(), 4 * 40);
    for (const auto& [name, values] : results) {
      double squares = 0;
      for (const double value : values) squares += value * value;
      EXPECT_THAT(std::sqrt(squares / values.size()), testing::AllOf(testing::Gt(0.1), testing::Lt(10)))
          << name;
    }
  }
}

// The cache of values is laid out differently, so this holds only where every position is the prompt's own.
TEST(Model, APromptGivesTheSameLogitsWithFlashAttention) {
  const std::string keys = R"("architecture": "llama", "layers": 2, "width": 64, "heads": 4, "kv_heads": 2,
      "feed_forward": 64, "vocabulary": 20, "tokens": 5, "position": 0)";
  const auto plain = results_of(model(keys), {"result_output"}).at("result_output");
  const auto flash =
      results_of(model(keys + R"(, "flash_attention": true)"), {"result_output"}).at("result_output");
  EXPECT_THAT(flash, testing::Pointwise(testing::FloatNear(1e-2), plain));
}

TEST(Model, RefusesDimensionsThatDoNotFit) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("width": 64, "heads": 3)", "3 heads do not divide a width of 64"},
      {R"("width": 48, "heads": 2)", "width is 48, but Q8_0 weights need a multiple of 32"},
      {R"("width": 0, "heads": 2)", "model.width: expected a whole number from 1"},
      {R"("width": 64, "heads": 64)", "even head size"},
      {R"("width": 64, "heads": 4, "kv_heads": 3)", "model.kv_heads: 3 does not divide the 4 heads"},
      {R"("width": 64, "heads": 4, "tokens": 300)", "300 tokens do not fit a context of 256"},
      {R"("width": 64, "heads": 4, "tokens": 2, "position": 255)",
       "model.position: expected a whole number from 0 to 254"},
      {R"("width": 64, "heads": 4, "tokens": 20000, "context": 20000)", "without flash attention"},
      {R"("width": 64, "heads": 4, "rope_factors": [1])", "expected 8 to 8 entries"},
      {R"("width": 64, "heads": 4, "weights": "Q4_1")", "model.weights"},
      {R"("width": 64, "heads": 4, "kv_head": 2)", "the nearest is \"kv_heads\""}};
  for (const auto& [keys, message] : cases) {
    const std::string all =
        R"("architecture": "llama", "layers": 1, "feed_forward": 64, "vocabulary": 9, )" + keys;
    EXPECT_THAT(test::refusal([&] { model(all); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace etsim::workloads
