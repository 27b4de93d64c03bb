#include "workloads/ggml/gguf.hpp"

#include <gmock/gmock.h>

#include <random>

#include "runtime/os/process.hpp"
#include "tests/support/gguf_writer.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/refusal.hpp"

namespace etsim::workloads {
namespace {

using runtime::Type;
using testing::HasSubstr;

class Gguf : public testing::Test {
 protected:
  void SetUp() override {
    test::GgufWriter writer;
    writer.add_key("tokens", std::vector<std::string>{"a", "", "bc"});
    writer.add_key("general.alignment", uint32_t{32});
    writer.add_tensor("first", Type::f16, {1, 1, 1, 1}, "xy");
    writer.add_tensor("second", Type::f32, {4, 2, 1, 1}, kContents);
    bytes_ = runtime::read_file(writer.write(path_), 1 << 20);
  }

  static runtime::Tensor tensor(const std::string& name, Type type, const runtime::Shape& ne) {
    return {name, type, ne, runtime::contiguous_strides(type, ne)};
  }

  std::string read(const std::string& bytes,
                   const runtime::Tensor& wanted = tensor("second", Type::f32, {4, 2, 1, 1})) const {
    std::string contents;
    const std::string problem = test::refusal([&] {
      const GgufFile file(test::write_file(path_, bytes));
      contents.assign(reinterpret_cast<const char*>(file.contents(wanted).data()),
                      file.contents(wanted).size());
    });
    return contents.empty() ? problem : contents;
  }

  inline static const std::string kContents = "0123456789abcdefghijklmnopqrstuv";
  runtime::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "model.gguf";
  std::string bytes_;
};

TEST_F(Gguf, FindsATensorPastStringsAndPadding) { EXPECT_EQ(read(bytes_), kContents); }

TEST_F(Gguf, RefusesAnotherNameTypeOrShape) {
  EXPECT_THAT(read(bytes_, tensor("third", Type::f32, {4, 2, 1, 1})), HasSubstr("none of that name"));
  EXPECT_THAT(read(bytes_, tensor("second", Type::i32, {4, 2, 1, 1})),
              HasSubstr("the file has F32 [4, 2, 1, 1]"));
  EXPECT_THAT(read(bytes_, tensor("second", Type::f32, {8, 1, 1, 1})),
              HasSubstr("and the trace F32 [8, 1, 1, 1]"));
}

TEST_F(Gguf, RefusesTheFileCutAtAnyByte) {
  EXPECT_THAT(read(""), HasSubstr("the file is empty"));
  EXPECT_THAT(read("{\"a\": 1}"), HasSubstr("not a GGUF file"));
  for (size_t size = 4; size < bytes_.size(); ++size)
    EXPECT_THAT(read(bytes_.substr(0, size)), HasSubstr("cut short"));
}

TEST_F(Gguf, RefusesANewerVersionAndAbsurdCounts) {
  EXPECT_THAT(read(std::string(bytes_).replace(4, 1, "\x04")), HasSubstr("GGUF version 4"));
  EXPECT_THAT(read(std::string(bytes_).replace(15, 1, "\x7f")), HasSubstr("tensors; the limit is"));
}

TEST_F(Gguf, ADamagedByteGivesContentsOrAMessageThatNamesTheFile) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    std::string damaged = bytes_;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    EXPECT_THAT(read(damaged), testing::AnyOf(testing::SizeIs(kContents.size()), HasSubstr("model.gguf: ")));
  }
}

TEST_F(Gguf, ASplitModelIsReadAndHashedWhole) {
  const auto write_part = [&](uint16_t number, const std::string& contents, const std::string& file = "") {
    test::GgufWriter writer;
    writer.add_key("split.no", number);
    writer.add_key("split.count", uint16_t{2});
    writer.add_tensor("of " + std::to_string(number), Type::f16, {1, 1, 1, 1}, contents);
    return writer.write(folder_.path() /
                        (file.empty() ? "m-0000" + std::to_string(number + 1) + "-of-00002.gguf" : file));
  };
  const auto refusal = [](const std::filesystem::path& path) {
    return test::refusal([&] { GgufFile{path}; });
  };
  const std::filesystem::path first = write_part(0, "ab");
  EXPECT_THAT(refusal(first), HasSubstr("m-00002-of-00002.gguf"));
  EXPECT_THAT(refusal(write_part(1, "cd")), HasSubstr("it is part 2 of 2, where part 1 is needed"));
  EXPECT_THAT(refusal(write_part(0, "ab", "renamed.gguf")), HasSubstr("must end in -00001-of-00002.gguf"));

  EXPECT_EQ(static_cast<char>(GgufFile(first).contents(tensor("of 0", Type::f16, {1, 1, 1, 1}))[1]), 'b');
  EXPECT_EQ(static_cast<char>(GgufFile(first).contents(tensor("of 1", Type::f16, {1, 1, 1, 1}))[1]), 'd');
  const std::string hash = GgufFile(first).sha256();
  write_part(1, "ce");
  EXPECT_NE(GgufFile(first).sha256(), hash);
}

}  // namespace
}  // namespace etsim::workloads
