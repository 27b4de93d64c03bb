// `etsim run` on the files of test-backend-ops --test-file.
#include <gmock/gmock.h>

#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

const std::vector<std::string> kLines{
    "25 0 64 3 1 1 1 925353388 1 0 64 3 1 1 4 256 768 768 norm-0",
    "29 0 8 2 1 1 0 2 8 64 8 1 1 34 68 544 544 0 64 2 1 1 4 256 512 512 -",
    "29 0 16 1 4 1 0 2 1 8 16 2 1 2 32 16 512 0 8 1 4 1 4 128 32 128 kq (permuted)",
    "48 0 8 1 3 1 9 0 8 2 0 0 1176256512 1065353216 0 1065353216 2 0 8 1 3 1 4 32 32 96 26 3 1 1 1 4 4 4 4",
    "42 1 16 9 1 1 0 3 0 16 2 1 1 4 64 128 128 27 2 1 1 1 8 16 16 16 1 16 9 1 1 2 32 288 288 cache",
    "40 0 16 5 1 1 0 2 0 16 3 1 1 4 64 192 192 26 5 1 1 1 4 20 20 20 rows",
    "46 0 8 2 2 1 1 1056964608 2 0 8 2 2 1 4 32 64 128 0 8 2 1 1 4 32 64 64 soft"};

std::string glu(const std::string& number, const std::string& variant = "2") {
  return number + " 0 16 1 1 1 2 " + variant + " 0 1 0 32 1 1 1 4 128 128 128 -\n";
}

class OperationList : public ProgramTest {
 protected:
  std::vector<std::string> command(const std::string& text,
                                   const std::vector<std::string>& options = {}) const {
    std::vector<std::string> words{"run", write_file(scratch("ops.txt"), text), "--kernels=generic",
                                   "--set=chip.shires=1", "--reference=simd"};
    words.insert(words.end(), options.begin(), options.end());
    return words;
  }
};

TEST_F(OperationList, RunsEachLineHoweverTheFileWasSaved) {
  std::string clean;
  std::string from_windows = "\xef\xbb\xbf\r\n";
  for (const std::string& line : kLines) {
    clean += line + '\n';
    from_windows += "  " + line + "\r\n\r\n";
  }
  const Outcome run = etsim(command(clean));
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_EQ(run.at("/validation/launches"), kLines.size());
  EXPECT_EQ(run.text("/launches/0/name"), "norm-0 (line 1)");
  EXPECT_EQ(run.text("/launches/2/kernel"), "mul_mat_f16");
  EXPECT_EQ(etsim(command(from_windows)).at("/cycles"), run.at("/cycles"));
}

TEST_F(OperationList, LosesNoOperationInSilence) {
  expect_refusal(command(kLines[0] + kLines[1]), "ops.txt:1: extra words follow the name, from '0' on");
  expect_refusal(command(kLines[2] + kLines[1]), "extra words");
  expect_refusal(command(kLines[3] + ' ' + kLines[1]), "extra words");
  expect_refusal(command(kLines[0] + " and more"), "from 'and' on");
  const std::string old_mac = "# a comment\r" + kLines[0] + " (copy of x)\r" + kLines[1] + '\r' + kLines[2];
  EXPECT_EQ(etsim(command(old_mac)).text("/launches/2/name"), "kq (line 4)");
}

TEST_F(OperationList, ANumberThatMovesNeedsTheVersion) {
  expect_refusal(command(glu("95")), "ops.txt:1: operation 95 is GLU in ggml 0.9 but CUSTOM in 0.21");
  EXPECT_EQ(etsim(command(glu("95"), {"--ggml", "0.12.0"})).text("/launches/0/kernel"), "glu");
  EXPECT_EQ(etsim(command(glu("96"), {"--ggml", "0.15"})).text("/launches/0/kernel"), "glu");
  EXPECT_EQ(etsim(command(glu("100"), {"--ggml", "0.21"})).text("/launches/0/kernel"), "glu");
  expect_refusal(command(glu("100"), {"--ggml", "0.22"}), "ggml 0.9 to 0.21, not of '0.22'");
}

TEST_F(OperationList, NamesAllThatEtsimLacks) {
  const std::string square = "9 0 16 1 1 1 0 1 0 16 1 1 1 4 64 64 64 -\n";
  const std::string q4 = "29 0 8 1 1 1 0 2 3 32 8 1 1 20 20 160 160 0 32 1 1 1 4 128 128 128 -\n";
  expect_refusal(command(kLines[0] + '\n' + square + square + q4 + glu("100", "0"), {"--ggml", "0.21"}),
                 "no kernels for:\n  GLU REGLU: line 5\n  SQR: line 2 and 1 more\n  tensors of Q4_1: line 4");
}

TEST_F(OperationList, ABadLineIsNamedWithItsCause) {
  expect_refusal(command(kLines[0] + "\n25 0 64 3"), "ops.txt:2: the line ends before an extent");
  expect_refusal(command("25 0 -1 1 1 1"), "expected an extent from 0 to 2147483647, found '-1'");
  expect_refusal(command("25 0 99999 99999 99999 99999"), "more than 2147483647 elements");
  expect_refusal(command("999 0"), "ggml has no operation 999");
}

}  // namespace
}  // namespace etsim::test
