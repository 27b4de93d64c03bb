// `etsim run --kernels DIR`, with a folder that a user might have built.
#include <gmock/gmock.h>

#include "kernels/catalogue.hpp"
#include "runtime/os/hash.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class KernelFolder : public ProgramTest {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }

  // The product's results are multiplied by `factor`.
  void build(const std::string& name, const std::string& factor = "1") const {
    const runtime::ProcessResult compiler =
        runtime::run_process({ETSIM_PROGRAM, "cc", source_path("tests/data/folder/" + name + ".c"),
                              "-DFACTOR=" + factor, "-o", folder_ / (name + ".elf")});
    ASSERT_EQ(compiler.status, 0) << compiler.errors;
  }

  void add_ours(kernels::Kernel kernel, const std::string& name) const {
    const std::span<const std::byte> elf = kernels::kernel_elf(kernel);
    write_file(folder_ / (name + ".elf"), {reinterpret_cast<const char*>(elf.data()), elf.size()});
  }

  std::vector<std::string> command(const std::string& nodes,
                                   const std::vector<std::string>& options = {}) const {
    const std::string trace = write_file(scratch("trace.json"), R"({
      "format": "etsim-trace", "version": 1, "name": "t", "graph": [
        {"name": "x", "shape": [32], "fill": {"kind": "random", "deviation": 1}},
        {"name": "w", "type": "Q8_0", "shape": [32, 32], "fill": {"kind": "random", "deviation": 0.2}},)" +
                                                                    nodes + "]}");
    std::vector<std::string> words{"run",   trace,           "--kernels",   folder_,
                                   "--set", "chip.shires=1", "--reference", "simd"};
    words.insert(words.end(), options.begin(), options.end());
    return words;
  }

  static std::vector<std::string> texts_of(const boost::json::array& entries, std::string_view key) {
    std::vector<std::string> texts;
    for (const boost::json::value& entry : entries) texts.emplace_back(entry.at(key).as_string());
    return texts;
  }

  static std::vector<std::string> kernels_of(const Outcome& run) {
    return texts_of(run.list("launches"), "kernel");
  }

  const std::filesystem::path folder_ = scratch("mes noyaux é");
};

const std::string kResidual = R"({"name": "p", "op": "MUL_MAT", "sources": ["w", "x"]},
                                 {"name": "sum", "op": "ADD", "sources": ["x", "p"]})";
const std::string kNorm = R"(, {"name": "n", "op": "RMS_NORM", "sources": ["sum"]},
                               {"name": "y", "op": "MUL", "sources": ["n", "x"]})";

TEST_F(KernelFolder, RunsTheBackEndsTwoFusionsAndNamesEachFile) {
  build("mul_mat_Q8_0");
  add_ours(kernels::Kernel::rms_norm_mul, "rms_norm_mul_f32");
  const Outcome run = etsim(command(kResidual + kNorm));
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_THAT(kernels_of(run), ElementsAre("mul_mat_Q8_0", "rms_norm_mul_f32"));
  const std::string hash = runtime::sha256(runtime::read_file(folder_ / "mul_mat_Q8_0.elf", 1 << 20));
  EXPECT_EQ(run.text("/kernel_files/0/sha256"), hash);
  EXPECT_EQ(run.text("/kernel_files/0/origin"), folder_ / "mul_mat_Q8_0.elf");
  EXPECT_THAT(run.output, HasSubstr("the folder's  " + hash.substr(0, 16)));
}

TEST_F(KernelFolder, FusesOnlyNeighboursWhoseIntermediateHasNoOtherReader) {
  build("mul_mat_Q8_0");
  build("el_map_f32");
  EXPECT_THAT(
      kernels_of(etsim(command(kResidual + R"(, {"name": "z", "op": "MUL", "sources": ["p", "x"]})"))),
      ElementsAre("mul_mat_Q8_0", "el_map_f32", "el_map_f32"));
  EXPECT_THAT(kernels_of(etsim(command(R"({"name": "p", "op": "MUL_MAT", "sources": ["w", "x"]},
                                          {"name": "v", "op": "VIEW", "sources": ["x"]},
                                          {"name": "sum", "op": "ADD", "sources": ["v", "p"]})"))),
              ElementsAre("mul_mat_Q8_0", "el_map_f32"));
}

TEST_F(KernelFolder, AMissingKernelIsAnErrorUnlessOursAreAskedFor) {
  expect_refusal(command(kResidual + kNorm), "lacks mul_mat_Q8_0.elf, rms_norm_mul_f32.elf; --fill-in");
  add_ours(kernels::Kernel::rms_norm_mul, "rms_norm_mul_f32");
  const Outcome run = etsim(command(kResidual + kNorm, {"--fill-in"}));
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_THAT(kernels_of(run), ElementsAre("mul_mat_q8_0", "element_map", "rms_norm_mul_f32"));
  EXPECT_EQ(run.text("/launches/0/fallback"), "the folder has no mul_mat_Q8_0.elf");
  EXPECT_EQ(run.text("/kernel_files/0/origin"), "built in");
}

TEST_F(KernelFolder, SoIsANodeThatTheBackEndLeavesToTheCpu) {
  const std::string odd = R"({"name": "v", "op": "VIEW", "sources": ["x"], "shape": [24]},
                             {"name": "n", "op": "RMS_NORM", "sources": ["v"]})";
  expect_refusal(command(odd), "node 'n': llama.cpp's ET back end takes RMS_NORM only with");
  EXPECT_THAT(kernels_of(etsim(command(odd, {"--fill-in"}))), ElementsAre("rms_norm"));
}

TEST_F(KernelFolder, ADamagedFileIsNeverFilledIn) {
  write_file(folder_ / "mul_mat_Q8_0.elf", "text");
  expect_refusal(command(kResidual, {"--fill-in"}), "mul_mat_Q8_0.elf: not an ELF file");
}

TEST_F(KernelFolder, UsersKernelsAreHeldToGgmlsTolerance) {
  build("mul_mat_Q8_0", "1.01f");
  const Outcome close = etsim(command(kResidual));
  EXPECT_EQ(close.status, 0) << close.errors;
  EXPECT_NEAR(close.at<double>("/validation/worst_error"), 1e-4, 1e-6);
  build("mul_mat_Q8_0", "1.03f");
  const Outcome far = etsim(command(kResidual));
  EXPECT_EQ(far.status, 1);
  EXPECT_THAT(far.errors, HasSubstr("NMSE 0.0009, limit 0.0005"));
}

TEST_F(KernelFolder, TheUberkernelTakesRunsOfNodesAndIsCheckedNodeByNode) {
  const std::string nodes = kResidual + R"(, {"name": "square", "op": "MUL", "sources": ["sum", "sum"]},
      {"name": "copy", "op": "CONT", "sources": ["square"]}, {"name": "z", "op": "ADD", "sources": ["copy", "x"]})";
  add_ours(kernels::Kernel::copy, "cont_f32");
  expect_refusal(command(nodes, {"--uberkernel"}), "lacks uberkernel.elf");
  build("uberkernel");
  const Outcome right = etsim(command(nodes, {"--uberkernel"}));
  ASSERT_EQ(right.status, 0) << right.errors;
  EXPECT_THAT(kernels_of(right), ElementsAre("uberkernel", "cont_f32", "uberkernel"));
  EXPECT_EQ(right.json.at_pointer("/launches/0/nodes"), (boost::json::array{"p", "sum", "square"}));
  build("uberkernel", "2");
  EXPECT_THAT(etsim(command(nodes, {"--uberkernel"})).errors, HasSubstr("node 'sum' (ADD): element"));
}

TEST_F(KernelFolder, AWrongResultThatTheLaunchOverwritesShowsInTheNext) {
  const std::string nodes =
      kResidual + R"(, {"name": "z", "op": "MUL", "sources": ["sum", "x"], "view_of": "sum"})";
  build("uberkernel");
  EXPECT_EQ(etsim(command(nodes, {"--uberkernel"})).status, 0);
  build("uberkernel", "2");
  EXPECT_THAT(etsim(command(nodes, {"--uberkernel"})).errors,
              testing::ContainsRegex("node 'z' .* earlier results that the launch overwrote"));
}

TEST_F(KernelFolder, ShiresThatRepeatEachOtherInPlaceGetANoteOfTheirOwn) {
  build("el_map_f32");
  const auto notes = [&](const std::string& place) {
    const Outcome run = etsim(command(R"({"name": "y", "op": "MUL", "sources": ["x", "x"])" + place + "}",
                                      {"--set", "chip.shires=2", "--check"}));
    EXPECT_EQ(run.status, 0) << run.errors;
    return texts_of(run.list("notes"), "kind");
  };
  EXPECT_THAT(notes(""), ElementsAre("identical-writes"));
  EXPECT_THAT(notes(R"(, "view_of": "x")"), ElementsAre("identical-writes", "in-place-race"));
}

TEST_F(KernelFolder, OptionsThatDoNotGoTogetherAreRefused) {
  expect_refusal(command(kResidual, {"--enable", "two-hart-norm"}), "not a folder's");
  add_ours(kernels::Kernel::mul_mat_q8_0, "mul_mat_Q8_0");
  expect_refusal(command(kResidual, {"--vcd", folder_ / "mul_mat_Q8_0.elf"}),
                 "an ELF file, which would be lost");
  expect_refusal({"run", "rms-norm-2048", "--fill-in"}, "need a folder");
}

}  // namespace
}  // namespace etsim::test
