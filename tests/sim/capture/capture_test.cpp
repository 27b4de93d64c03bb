// `etsim capture` over a real llama.cpp, on models that the tests write.
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>
#include <set>

#include "tests/sim/program.hpp"
#include "tests/support/gguf_writer.hpp"
#include "tests/support/graph_builder.hpp"
#include "tests/support/parameters.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::test {
namespace {

using testing::HasSubstr;

// Each node with its operands' layouts and the nodes that they come from, but no name and no address.
std::vector<std::string> outline(const runtime::Graph& graph) {
  std::map<runtime::TensorId, size_t> producers;
  std::vector<std::string> lines;
  const auto describe = [&](runtime::TensorId id) {
    const runtime::Tensor& tensor = graph.tensors[id];
    std::string text = std::string(runtime::type_name(tensor.type));
    for (size_t i = 0; i < tensor.ne.size(); ++i) {
      text +=
          tensor.ne[i] == 1 ? " 1" : " " + std::to_string(tensor.ne[i]) + "/" + std::to_string(tensor.nb[i]);
    }
    return text + (producers.contains(id) ? " from " + std::to_string(producers[id]) : "");
  };
  for (const runtime::Node& node : graph.nodes) {
    std::string line = node.op + ' ' + describe(node.result);
    for (const runtime::TensorId source : node.sources) line += ", " + describe(source);
    if (node.op == "ROPE") {
      const auto rope = RopeParameters::of(node);
      line += testing::PrintToString(std::tuple(rope.n_dims, static_cast<int>(rope.mode), rope.freq_base));
    }
    if (node.op.ends_with("NORM") || node.op == "SOFT_MAX") line += std::to_string(real_word(node, 0));
    producers[node.result] = lines.size();
    lines.push_back(line);
  }
  return lines;
}

class Capture : public ProgramTest {
 protected:
  runtime::ProcessResult capture(const ModelShape& shape, std::vector<std::string> options = {}) const {
    seeded_model(shape).write(model_);
    options.insert(options.begin(), {ETSIM_PROGRAM, "capture", model_, "-o", trace_, "--threads", "1"});
    return runtime::run_process(options);
  }

  runtime::Graph captured(const ModelShape& shape, const std::vector<std::string>& options = {}) const {
    const runtime::ProcessResult process = capture(shape, options);
    EXPECT_EQ(process.status, 0) << process.errors;
    return workloads::read_trace_file(trace_).trace.graph;
  }

  Outcome run(std::vector<std::string> options) const {
    options.insert(options.begin(), {"run", trace_, "--set", "chip.shires=1"});
    return etsim(options);
  }

  const std::string model_ = scratch("mon modèle.gguf");
  const std::string trace_ = scratch("ma trace.json");
};

TEST_F(Capture, TheShippedLlamaTracesHaveTheNodesOfACapture) {
  const ModelShape llama{"llama", 16, 2048, 32, 8, 8192, 128256, 500000, true, false};
  const std::map<std::string, std::vector<std::string>> shipped{
      {"llama32-1b-decode", {"--graph-only"}},
      {"llama32-1b-decode-flash", {"--graph-only", "--flash-attention", "on"}},
      {"llama32-1b-prefill", {"--graph-only", "--batch", "32"}}};
  for (const auto& [name, options] : shipped) {
    const runtime::Graph graph =
        workloads::read_trace_file(source_path("traces/" + name + ".json")).trace.graph;
    const std::vector<std::string> ours = outline(graph);
    const std::vector<std::string> theirs = outline(captured(llama, options));
    const auto [a, b] = std::ranges::mismatch(ours, theirs);
    ASSERT_EQ(a == ours.end() ? "" : *a, b == theirs.end() ? "" : *b)
        << name << ", node " << a - ours.begin();
  }
}

TEST_F(Capture, KeepsTheAllocatorsReuseOfMemory) {
  const runtime::Graph graph = captured({}, {"--graph-only"});
  std::set<uint64_t> offsets;
  size_t in_place = 0;
  size_t results = 0;
  for (const runtime::Node& node : graph.nodes) {
    if (graph.has_no_work(node) || node.op == "SET_ROWS") continue;
    ++results;
    EXPECT_EQ(graph.storage(node.result).begin % 64, 0) << node.name;
    offsets.insert(graph.storage(node.result).begin);
    in_place += graph.same_elements(node.result, node.sources[0]) ? 1 : 0;
  }
  EXPECT_GT(in_place, 4);
  EXPECT_LT(offsets.size(), results - in_place);
  const Outcome seeded = run({"--check"});
  EXPECT_EQ(seeded.status, 0) << seeded.errors;
}

TEST_F(Capture, TheResidentKernelIsCleanOnThatReuseUnderAnyLatencies) {
  for (const auto& [architecture, flash] : {std::pair{"llama", "off"}, {"llama", "on"}, {"qwen3", "off"}}) {
    captured({.architecture = architecture}, {"--context", "9", "--flash-attention", flash});
    for (const char* latencies : {"perturb=1", "perturb=2"}) {
      const Outcome resident = etsim({"run", trace_, "--kernels=resident", "--check", "--weights", model_,
                                      "--reference=simd", "--set=chip.shires=3", "--set", latencies});
      EXPECT_EQ(resident.status, 0) << architecture << ", " << latencies << ": " << resident.errors;
    }
  }
}

TEST_F(Capture, APromptAndItsStepsGiveLlamasLogitsOnTheRealWeights) {
  for (const auto& [architecture, flash] : {std::pair{"llama", "off"}, {"llama", "on"}, {"qwen3", "off"}}) {
    captured({.architecture = architecture},
             {"--context", "9", "--batch", "5", "--steps", "2", "--flash-attention", flash});
    const Outcome real = run({"--weights", model_, "--untimed"});
    ASSERT_EQ(real.status, 0) << real.errors;
    ASSERT_EQ(real.list("logits").size(), 3);
    for (const boost::json::value& pass : real.list("logits")) {
      EXPECT_EQ(pass.at("token"), pass.at("host_token"));
      EXPECT_LT(pass.at("host_error").to_number<double>(), 1e-6);
      EXPECT_LT(pass.at("llama_error").to_number<double>(), 1e-6);
    }
    EXPECT_EQ(real.text("/model_sha256").size(), 64);
  }
}

TEST_F(Capture, ExpertsAndDeltaNetsInEveryFormatGiveLlamasLogits) {
  for (const char* architecture : {"qwen3moe", "qwen35"}) {
    captured({.architecture = architecture,
              .width = 256,
              .feed_forward = 256,
              .types = {kNibbleTypes.begin(), kNibbleTypes.end()}},
             {"--context", "9", "--batch", "3", "--steps", "1"});
    const Outcome real = run({"--weights", model_, "--untimed", "--reference", "simd"});
    ASSERT_EQ(real.status, 0) << real.output << real.errors;
    ASSERT_EQ(real.list("logits").size(), 2);
    for (const boost::json::value& pass : real.list("logits"))
      EXPECT_LT(pass.at("llama_error").to_number<double>(), 1e-6);
  }
}

TEST_F(Capture, LayersShortensItToTheNodesOfASmallerModel) {
  const std::vector<std::string> options{"--context", "9", "--batch",           "3",
                                         "--steps",   "1", "--flash-attention", "on"};
  const auto operations = [](const runtime::Graph& graph) {
    std::multiset<std::string> all;
    for (const runtime::Node& node : graph.nodes)
      all.insert(node.op + testing::PrintToString(graph.tensors[node.result].ne));
    return all;
  };
  for (const uint32_t layers : {1, 2}) {
    const runtime::Graph small = captured({.layers = layers}, options);
    captured({.layers = 4}, options);
    EXPECT_EQ(operations(workloads::read_trace_file(trace_, layers).trace.graph), operations(small));
    const Outcome real = run({"--weights", model_, "--layers", std::to_string(layers), "--untimed"});
    ASSERT_EQ(real.status, 0) << real.output << real.errors;
    EXPECT_EQ(real.at("/layers"), layers);
    EXPECT_EQ(real.at("/layers_in_trace"), 4);
    EXPECT_FALSE(real.list("logits").at(0).as_object().contains("llama_error"));
  }
}

TEST_F(Capture, LogitsThatDifferFromLlamasFailTheRun) {
  captured({}, {"--context", "4"});
  std::string text = runtime::read_file(trace_, 1 << 24);
  text.replace(text.find("\"eps\": 1e-05"), 12, "\"eps\": 3e-02");
  write_file(trace_, text);
  const Outcome real = run({"--weights", model_, "--untimed"});
  EXPECT_EQ(real.status, 1);
  EXPECT_THAT(real.text("/findings/0/message"), HasSubstr("differ from llama.cpp's"));
  EXPECT_LT(real.at<double>("/logits/0/llama_error"), 0.02);
  EXPECT_EQ(run({"--weights", model_, "--untimed", "--allow-lower-precision"}).status, 0);
}

TEST_F(Capture, OneWithLlamasRoundingIsJudgedByTheHostAlone) {
  captured({}, {"--context", "4"});
  boost::json::value trace = boost::json::parse(runtime::read_file(trace_, 1 << 24));
  trace.at("recording").as_object().erase("unrounded");
  write_file(trace_, boost::json::serialize(trace));
  const Outcome real = run({"--weights", model_, "--untimed"});
  EXPECT_EQ(real.status, 0);
  EXPECT_THAT(real.output, HasSubstr("llama.cpp's are not judged"));
}

TEST_F(Capture, OtherWeightsThanTheCapturedOnesAreRefused) {
  captured({}, {"--context", "4"});
  seeded_model({}, 2).write(model_);
  expect_refusal({"run", trace_, "--weights", model_}, "not the file that the trace was captured with");
  captured({}, {"--graph-only"});
  expect_refusal({"run", trace_, "--weights", model_}, "without --graph-only");
}

TEST_F(Capture, NoOutputReplacesTheModelOrTheRecording) {
  captured({}, {"--context", "4"});
  for (const std::string& input : {model_, scratch("ma trace.recorded.gguf").string()}) {
    expect_refusal({"run", trace_, "--weights", model_, "--log", input}, "a GGUF file, which would be lost");
  }
  expect_refusal({"run", model_}, "`etsim capture` makes one");
  EXPECT_THAT(runtime::run_process({ETSIM_PROGRAM, "capture", model_, "-o", "/dev/null"}).errors,
              HasSubstr("-o takes a file"));
}

TEST_F(Capture, NamesWhatEtsimLacksAndWritesNothing) {
  // This architecture squares its activations.
  seeded_model({.architecture = "arcee"}).write(model_);
  const runtime::ProcessResult process =
      runtime::run_process({ETSIM_PROGRAM, "capture", model_, "-o", trace_});
  EXPECT_EQ(process.status, 2);
  EXPECT_THAT(process.errors,
              AllOf(HasSubstr("no kernels for:\n"), HasSubstr("  SQR: '"), HasSubstr("recording")));
  EXPECT_FALSE(std::filesystem::exists(trace_));
}

TEST_F(Capture, BadRequestsNameTheirCause) {
  EXPECT_THAT(capture({}, {"--batch", "9", "--context", "4"}).errors, HasSubstr("cannot hold a batch of 9"));
  EXPECT_THAT(capture({}, {"--prompt", write_file(scratch("prompt"), "Hello")}).errors,
              HasSubstr("no tokenizer"));
  const runtime::ProcessResult unknown = capture({.architecture = "unheard-of"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.errors, HasSubstr("unheard-of"));
}

}  // namespace
}  // namespace etsim::test
