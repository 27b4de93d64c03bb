// Small models of each architecture, and the shipped state copies, through the program with --check.
#include <gmock/gmock.h>

#include <set>

#include "tests/sim/program.hpp"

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

TEST_F(Models, Qwen35CopiesItsState) {
  EXPECT_THAT(run_checked(source_path("traces/qwen35-state-copies.json")),
              IsSupersetOf({"get_rows_blocks", "line_get_rows", "concat", "copy"}));
}

}  // namespace
}  // namespace etsim::test
