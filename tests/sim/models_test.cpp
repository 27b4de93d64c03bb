// Small models of each architecture, and the shipped state copies, through the program with --check.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "tests/sim/program.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::test {
namespace {

using testing::IsSupersetOf;

class Models : public ProgramTest {
 protected:
  // The kernels that ran, in any of the three sets.
  std::set<std::string> run_checked(const std::string& trace) const {
    std::set<std::string> kernels;
    for (const char* set : {"generic", "fused", "resident"}) {
      const Outcome run =
          etsim({"run", trace, "--kernels", set, "--check", "--reference", "simd", "--set", "chip.shires=2"});
      EXPECT_EQ(run.status, 0) << set << run.output << run.errors;
      for (const boost::json::value& launch : run.list("launches"))
        kernels.emplace(launch.at("kernel").as_string().c_str());
    }
    return kernels;
  }

  std::set<std::string> run_model(const std::string& keys) const {
    return run_checked(
        write_file(scratch("model.json"), R"({"format": "etsim-trace", "version": 1, "name": "small",
        "model": {"layers": 2, "width": 64, "heads": 4, "feed_forward": 96, )" +
                                              keys + "}}"));
  }
};

TEST_F(Models, LlamaTakesAPromptInF16) {
  EXPECT_THAT(
      run_model(
          R"("architecture": "llama", "kv_heads": 2, "vocabulary": 50, "weights": "F16", "context": 16, "tokens": 3, "position": 2)"),
      IsSupersetOf({"mul_mat_f16", "soft_max", "attention", "spread_rope_set_rows"}));
}

TEST_F(Models, Qwen3DecodesWithFlashAttention) {
  EXPECT_THAT(
      run_model(
          R"("architecture": "qwen3", "kv_heads": 2, "head_size": 32, "vocabulary": 50, "flash_attention": true)"),
      IsSupersetOf(
          {"flash_attention", "shire_flash_attention", "spread_norm_rope", "spread_norm_rope_set_rows"}));
}

TEST_F(Models, SiglipRunsWithAndWithoutFlashAttention) {
  const std::string keys = R"("architecture": "siglip", "weights": "F16", "tokens": 5)";
  EXPECT_THAT(run_model(keys), IsSupersetOf({"layer_norm", "unary", "mul_mat_f16", "mul_mat_f32"}));
  EXPECT_THAT(run_model(keys + R"(, "flash_attention": true)"), IsSupersetOf({"flash_attention"}));
}

TEST_F(Models, AMixtureOfExpertsTakesAPromptInQ4KM) {
  EXPECT_THAT(
      run_model(
          R"("architecture": "qwen3moe", "experts": 6, "experts_used": 3, "head_size": 64, "vocabulary": 50, "weights": "Q4_K_M", "context": 16, "tokens": 4)"),
      IsSupersetOf(
          {"argsort", "sum_rows", "clamp", "mul_mat_id", "mul_mat_id_stream", "mul_mat_nibbles_engine"}));
}

TEST_F(Models, Qwen35HasADeltaNetAndGatedAttention) {
  for (const char* rest : {R"("tokens": 1, "flash_attention": true)", R"("tokens": 3, "weights": "Q4_0")"}) {
    EXPECT_THAT(
        run_model(
            R"("architecture": "qwen35", "attention_interval": 2, "rope_sections": [2, 1, 1, 0], "state_size": 16, "key_heads": 2, "value_heads": 4, "vocabulary": 50, "context": 16, )" +
            std::string(rest)),
        IsSupersetOf({"ssm_conv", "l2_norm", "gate_function", "delta_net", "rms_norm_mul_rope_set_rows"}));
  }
}

TEST_F(Models, Q4KMGivesMoreBitsWhereLlamaCppDoes) {
  const runtime::Graph graph =
      workloads::read_trace_file(source_path("traces/llama32-1b-decode-q4km.json")).trace.graph;
  std::string more;
  for (const runtime::Tensor& tensor : graph.tensors) {
    if (tensor.type == runtime::Type::q6_k && !tensor.name.starts_with("attn_v"))
      more += tensor.name.substr(tensor.name.find(".weight") + 7) + ' ';
  }
  EXPECT_EQ(more, "-0 -1 -4 -7 -10 -13 -14 -15  ");
}

// Two tokens choose from two experts, in products that are alike but for their choices.
TEST_F(Models, SamplingFollowsWhichChoicesShareAnExpert) {
  std::string entries = R"({"name": "x", "shape": [256, 1, 2], "fill": {"kind": "random", "deviation": 1}})";
  unsigned number = 0;
  for (const char* choices : {"0, 1", "0, 1", "1, 0", "1, 1"}) {
    entries += fmt::format(R"(,
      {{"name": "w{0}", "type": "Q4_K", "shape": [256, 2, 2], "fill": {{"kind": "random", "deviation": 1}}}},
      {{"name": "i{0}", "type": "I32", "shape": [1, 2], "fill": {{"kind": "values", "values": [{1}]}}}},
      {{"name": "y{0}", "op": "MUL_MAT_ID", "sources": ["w{0}", "x", "i{0}"]}})",
                           number++, choices);
  }
  const std::string trace =
      write_file(scratch("experts.json"),
                 R"({"format": "etsim-trace", "version": 1, "name": "e", "graph": [)" + entries + "]}");
  const Outcome run = etsim({"run", trace, "--reference", "simd", "--set", "chip.shires=1"});
  EXPECT_EQ(run.at("/launches/1/kind"), run.at("/launches/2/kind"));
  EXPECT_NE(run.at("/launches/2/kind"), run.at("/launches/3/kind"));
}

TEST_F(Models, Qwen35CopiesItsState) {
  EXPECT_THAT(run_checked(source_path("traces/qwen35-state-copies.json")),
              IsSupersetOf({"get_rows_blocks", "line_get_rows", "concat", "copy"}));
}

}  // namespace
}  // namespace etsim::test
