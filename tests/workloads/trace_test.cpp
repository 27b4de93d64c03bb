#include "workloads/trace/trace_reader.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "runtime/os/files.hpp"
#include "runtime/plan/plan.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/parameters.hpp"
#include "tests/support/refusal.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/trace/host_memory.hpp"

namespace etsim::workloads {
namespace {

using test::refusal;
using testing::AllOf;
using testing::HasSubstr;

Trace parse(std::string_view text) { return read_trace(JsonDocument("t.json", text)); }

std::string refusal_of(std::string_view text) {
  return refusal([&] { parse(text); });
}

// A trace whose graph is the input "x" and then `entries`.
std::string with_entries(std::string_view entries) {
  return fmt::format(R"({{"format": "etsim-trace", "version": 1, "name": "t", "graph": [
      {{"name": "x", "shape": [64, 2], "fill": {{"kind": "random", "deviation": 1}}}}, {}]}})",
                     entries);
}

Trace llama(std::optional<uint32_t> layers = std::nullopt) {
  return read_trace(JsonDocument::read(test::source_path("traces/llama32-1b-decode.json")), layers);
}

const runtime::Node& node_named(const Trace& trace, std::string_view name) {
  const auto& nodes = trace.graph.nodes;
  return nodes.at(std::ranges::find(nodes, name, &runtime::Node::name) - nodes.begin());
}

std::string source_name(const Trace& trace, std::string_view node, size_t index) {
  return trace.graph.tensors[node_named(trace, node).sources.at(index)].name;
}

auto count_op(const Trace& trace, std::string_view op) {
  return std::ranges::count(trace.graph.nodes, op, &runtime::Node::op);
}

TEST(LlamaTrace, HasTheOperationsAndWeightsOfTheModel) {
  const Trace trace = llama();
  const std::map<std::string, int> expected{
      {"MUL_MAT", 113 + 32}, {"RMS_NORM", 33}, {"MUL", 33},      {"ADD", 32},  {"ROPE", 32},
      {"SET_ROWS", 32},      {"GLU", 16},      {"SOFT_MAX", 16}, {"CONT", 16}, {"GET_ROWS", 2}};
  for (const auto& [op, count] : expected) EXPECT_EQ(count_op(trace, op), count) << op;

  uint64_t weight_bytes = 0;
  for (const runtime::TensorId id : trace.graph.inputs()) {
    EXPECT_TRUE(trace.fills.contains(id));
    if (trace.graph.tensors[id].type == runtime::Type::q8_0) weight_bytes += trace.graph.tensors[id].bytes();
  }
  EXPECT_EQ(weight_bytes / 1'000'000, 1312);
}

TEST(LlamaTrace, FusionSavesAtLeast47Launches) {
  const Trace trace = llama();
  const size_t generic = runtime::plan(trace.graph, {}).size();
  EXPECT_EQ(generic, 324);
  EXPECT_LE(runtime::plan(trace.graph, {true, true, true}).size(), generic - 47);
}

TEST(LlamaTrace, LayersAreChainedAndTheLastHasItsGetRows) {
  const Trace trace = llama(3);
  EXPECT_EQ(trace.layers, 3);
  EXPECT_EQ(trace.layers_in_file, 16);
  EXPECT_EQ(count_op(trace, "GET_ROWS"), 2);
  EXPECT_EQ(source_name(trace, "ffn_inp-0", 1), "embd");
  EXPECT_EQ(source_name(trace, "ffn_inp-1", 1), "l_out-0");
  EXPECT_EQ(source_name(trace, "ffn_inp-2", 1), "embd-2");
  EXPECT_EQ(source_name(trace, "embd-2", 0), "l_out-1");
  EXPECT_EQ(source_name(trace, "norm", 0), "l_out-2");
  EXPECT_EQ(count_op(llama(1), "GET_ROWS"), 2);
  EXPECT_EQ(llama(99).layers, 16);
}

TEST(LlamaTrace, IsRefusedWhereItWouldNotFit) {
  EXPECT_THAT(refusal([] { check_fits(llama(), 1'000'000'000); }),
              AllOf(HasSubstr("1.6 GB"), HasSubstr("--layers")));
  EXPECT_NO_THROW(check_fits(llama(2), 1'000'000'000));
}

TEST(Trace, ReadsFilesAsPeopleSaveThem) {
  const Trace trace = parse(
      "\xef\xbb\xbf{\"Graph\": [\r\n"
      "{\"Fill\": {\"deviation\": 1, \"kind\": \"Random\"}, \"shape\": [64.0, 3], \"TYPE\": \"q8_0\", "
      "\"name\": \"é w\"},\r\n"
      "{\"fill\": {\"kind\": \"values\", \"values\": [1]}, \"shape\": [64], \"name\": \"x\"}, // a "
      "comment\r\n"
      "{\"sources\": [\"é w\", \"x\"], \"op\": \"mul_mat\", \"shape\": [3], \"name\": \"y\"},\r\n"
      "], \"name\": \"t\", \"version\": 1, \"format\": \"etsim-trace\"}\r\n");
  EXPECT_EQ(trace.graph.tensors.at(0).type, runtime::Type::q8_0);
  EXPECT_EQ(trace.graph.tensors.at(0).bytes(), 3 * 2 * 34);
  EXPECT_EQ(trace.graph.nodes.at(0).op, "MUL_MAT");
}

TEST(Trace, ReadsViewsAndParameters) {
  const Trace trace = parse(with_entries(R"(
      {"name": "p", "type": "I32", "shape": [1], "fill": {"kind": "values", "values": [3]}},
      {"name": "v", "op": "VIEW", "sources": ["x"], "shape": [32, 2], "strides": [4, 256], "offset": 128},
      {"name": "r", "op": "ROPE", "sources": ["v", "p"], "mode": "NeoX", "freq_base": 500, "is_output": true})"));
  const runtime::Tensor& view = trace.graph.tensors.at(2);
  EXPECT_EQ(view.view_of, 0);
  EXPECT_EQ(view.offset, 128);
  EXPECT_EQ(view.nb[1], 256);
  const runtime::Tensor& result = trace.graph.tensors.at(3);
  EXPECT_TRUE(result.is_contiguous() && result.is_output && !result.view_of);
  const auto rope = test::RopeParameters::of(node_named(trace, "r"));
  EXPECT_EQ(rope.mode, test::RopeMode::neox);
  EXPECT_EQ(rope.n_dims, 32);
  EXPECT_EQ(rope.freq_base, 500);
}

TEST(Trace, RefusesOtherFiles) {
  EXPECT_EQ(refusal_of(""), "t.json: the file is empty");
  EXPECT_THAT(refusal_of("{\n  \"format\" 1}"), HasSubstr("t.json:2:12: not JSON"));
  EXPECT_THAT(refusal_of(std::string(100'000, '[')), HasSubstr("too deep"));
  EXPECT_THAT(refusal_of("[1]"), HasSubstr("expected an object"));
  EXPECT_THAT(refusal_of(R"({"format": "etsim-run"})"), HasSubstr("expected \"etsim-trace\""));
  EXPECT_THAT(refusal_of(R"({"format": "etsim-trace", "version": 2, "new": 1})"),
              HasSubstr("needs a newer etsim"));
}

TEST(Trace, RefusesEveryTruncation) {
  const std::string text = runtime::read_file(test::source_path("traces/rms-norm-2048.json"), 1 << 20);
  for (size_t size = 1; size <= text.rfind('}'); ++size) {
    EXPECT_THAT(refusal_of(text.substr(0, size)), HasSubstr("not JSON")) << size;
  }
}

TEST(Trace, NamesThePlaceAndTheCauseOfEachMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {R"({"name": "y", "op": "RMS_NORM", "sources": ["x"], "esp": 1})",
       "graph[1].esp: unknown key; the nearest is \"eps\""},
      {R"({"name": "y", "op": "ADD", "sources": ["x", "y"]})", "graph[1].sources[1]: no earlier entry"},
      {R"({"name": "y", "op": "CONV_2D", "sources": ["x"]})", "CONV_2D"},
      {R"({"name": "y", "sources": ["x"]})", "graph[1]: \"op\" is missing"},
      {R"({"name": "y", "shape": [4]})", "graph[1]: \"fill\" is missing"},
      {R"({"name": "y", "shape": [-4]})", "graph[1].shape[0]: expected a whole number"},
      {R"({"name": "y", "shape": [2147483647, 2147483647, 2147483647]})", "more than the card's 32 GiB"},
      {R"({"name": "y", "shape": [33], "type": "Q8_0"})", "multiple of 32"},
      {R"({"name": "y", "shape": [32], "type": "Q3_K"})", "graph[1].type: unknown type \"Q3_K\""},
      {R"({"name": "y", "view_of": "x", "shape": [9, 999], "strides": [4, 9999999999]})",
       "strides reach past"},
      {R"({"name": "y", "view_of": "x", "strides": [4]})", "dimension 1 has no stride"},
      {R"({"name": "outside", "op": "VIEW", "sources": ["x"], "offset": 4},
          {"name": "y", "op": "CONT", "sources": ["outside"]})",
       "outside"},
      {R"({"name": "y", "op": "TRANSPOSE", "sources": ["x"], "shape": [2, 64]})", "\"strides\" is missing"},
      {R"({"name": "y\u001b[2J", "op": "CONT", "sources": ["x"]})", "control character"},
      {R"({"name": "x", "shape": [1], "fill": {"kind": "values", "values": [1]}})", "a second input"},
      {R"({"name": "y", "type": "I32", "shape": [9], "fill": {"kind": "sequence", "step": 2e9}})",
       "beyond I32"},
      {R"({"name": "y", "type": "I32", "shape": [1], "fill": {"kind": "values", "values": [0.5]}})",
       "whole number"},
      {R"({"name": "y", "op": "VIEW", "sources": ["x"]})", "no node computes anything"},
      {R"({"repeat": 2, "graph": [{"repeat": 2}]})", "inside another"},
      {R"({"repeat": 100000, "graph": [{"name": "x", "op": "CONT", "sources": ["x"]}]})", "limit of 100000"},
  };
  for (const auto& [entries, message] : mistakes) {
    EXPECT_THAT(refusal_of(with_entries(entries)),
                AllOf(testing::StartsWith("t.json: graph"), HasSubstr(message)));
  }
}

TEST(Trace, AChainOfViewsAddsItsOffsetsAndStaysShort) {
  const Trace trace = read_trace({"chain", R"({"format": "etsim-trace", "version": 1, "name": "t", "graph": [
      {"name": "x", "shape": [50000], "fill": {"kind": "sequence"}},
      {"repeat": 40000, "input": "x", "output": "v", "graph": [
        {"name": "v", "op": "VIEW", "sources": ["x"], "shape": [1], "offset": 4}]},
      {"name": "y", "op": "CONT", "sources": ["v"]}]})"});
  const runtime::TensorId last = trace.graph.nodes.back().sources[0];
  EXPECT_EQ(trace.graph.storage(last).begin, 160000);
  EXPECT_LE(trace.graph.tensors[last].view_of, 1);
}

}  // namespace
}  // namespace etsim::workloads
