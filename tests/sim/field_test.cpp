// The programs in tests/data/field, which are after what kernel authors have run into. A row's steps run in a
// copy of that folder; `host DIR K.elf` builds a CMake project against the stand-in, and runs it.
#include <gmock/gmock.h>

#include <boost/algorithm/string.hpp>
#include <boost/algorithm/string/iter_find.hpp>

#include "sim/text/tsv.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

Words split_at(const std::string& text, const char* separator) {
  Words parts;
  return boost::iter_split(parts, text, boost::first_finder(separator));
}

std::map<std::string, sim::TsvRow> field_cases() {
  return sim::read_keyed_tsv(source_path("tests/data/field/cases.tsv"), "name");
}

Words case_names() {
  Words names;
  for (const auto& [name, row] : field_cases()) names.push_back(name);
  return names;
}

class Field : public ProgramTest, public testing::WithParamInterface<std::string> {
 protected:
  runtime::ProcessResult run(const Words& command) const {
    return runtime::run_process(command, {.folder = scratch("field"), .errors_in_output = true});
  }

  runtime::ProcessResult step(Words words) const {
    if (words[0] == "host") {
      const std::string platform = std::string(ETSIM_BUILD_DIR) + "/lib/etsim/et-platform";
      EXPECT_EQ(
          run({ETSIM_CMAKE, "-GNinja", "-S", words[1], "-B", "b", "-DCMAKE_PREFIX_PATH=" + platform}).status,
          0);
      EXPECT_EQ(run({ETSIM_CMAKE, "--build", "b"}).status, 0);
      return run({"b/host", words[2]});
    }
    if (words[0] == "exec") words.insert(words.end(), {"--json", "etsim-result.json"});
    words.insert(words.begin(), ETSIM_PROGRAM);
    return run(words);
  }
};

TEST_P(Field, GivesWhatItsRowExpects) {
  const sim::TsvRow row = field_cases().at(GetParam());
  fs::copy(source_path("tests/data/field"), scratch("field"), fs::copy_options::recursive);
  runtime::ProcessResult last{0, "", ""};
  for (const std::string& words : split_at(row.text("steps"), " ; ")) {
    ASSERT_EQ(last.status, 0) << last.output;
    last = step(split_at(words, " "));
  }
  SCOPED_TRACE(last.output);
  EXPECT_THAT(split_at(row.text("status"), " or "), testing::Contains(std::to_string(last.status)));
  const boost::json::object result =
      boost::json::parse(runtime::read_file(scratch("field/etsim-result.json"), 1 << 26)).as_object();
  for (const std::string& expected : split_at(row.text("expected"), " & ")) {
    if (expected.starts_with("text:")) {
      EXPECT_THAT(last.output, HasSubstr(expected.substr(5)));
    } else if (expected.starts_with("not:")) {
      EXPECT_THAT(last.output, testing::Not(HasSubstr(expected.substr(4))));
    } else if (expected.starts_with("limiter:")) {
      EXPECT_EQ(result.at("limiter").as_string(), expected.substr(8));
    } else if (expected == "clean") {
      EXPECT_TRUE(result.at("findings").as_array().empty());
      EXPECT_TRUE(!result.contains("notes") || result.at("notes").as_array().empty());
      EXPECT_EQ(result.at("returns").as_object().size(), 1);
      EXPECT_TRUE(result.at("returns").as_object().contains("0"));
    } else {
      EXPECT_EQ(result.at("findings").at(0).at("kind").as_string(), expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, Field, testing::ValuesIn(case_names()),
                         [](const auto& info) { return boost::replace_all_copy(info.param, ".", "_"); });

}  // namespace
}  // namespace etsim::test
