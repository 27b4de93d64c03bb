// etsim 0.1.0 wrote or read the files in tests/data/version-1. They never change, and every release opens
// them.
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>

#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace json = boost::json;

std::string kept(std::string_view name) { return source_path("tests/data/version-1") / name; }
Outcome kept_json(std::string_view name) {
  return {{}, json::parse(runtime::read_file(kept(name), 1 << 20))};
}

using Version1 = ProgramTest;

TEST_F(Version1, EveryKeyOfTheConfigurationIsTaken) {
  const Outcome written = kept_json("configuration.json");
  ASSERT_EQ(written.at("/config/clock.minion_mhz"), 800);
  for (const char* file : {"configuration.json", "result.json"}) {
    const Outcome read = etsim({"config", "--config", kept(file)});
    ASSERT_EQ(read.status, 0) << read.errors;
    for (const auto& [key, value] : written.json.at("config").as_object()) {
      EXPECT_EQ(read.json.at("config").at(key), value) << key;
    }
  }
}

TEST_F(Version1, TheTracesRunToTheirLastNodes) {
  for (const auto& [file, last] :
       {std::pair("trace.json", "result_output"), std::pair("every-key.json", "result")}) {
    const Outcome outcome = etsim({"run", kept(file), "--config", kept("configuration.json"), "--kernels",
                                   "generic", "--untimed", "--reference", "simd"});
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_TRUE(outcome.at<bool>("/validation/passed"));
    EXPECT_EQ(outcome.list("launches").back().at("name"), last);
  }
}

TEST_F(Version1, TheResultComparesWithANewRunOfItsTraceAndMakesAPage) {
  const Outcome old = kept_json("result.json");
  const Outcome run =
      etsim({"run", kept("trace.json"), "--config", kept("result.json"), "--check", "--reference", "simd"});
  ASSERT_EQ(run.status, 0) << run.errors;
  for (const auto& [key, value] : old.json.as_object()) {
    EXPECT_TRUE(run.has(key) || key == "vulkan") << key;
  }

  const std::string now = write_file(scratch("now.json"), json::serialize(run.json));
  const Outcome compared =
      etsim({"compare", kept("result.json"), now, "--threshold", "1000", "--allow-mismatch"});
  ASSERT_EQ(compared.status, 0) << compared.errors;
  EXPECT_EQ(compared.at("/traces/0/cycles/base"), old.at("/cycles"));
  EXPECT_EQ(compared.at("/traces/0/launches/base"), old.list("launches").size());

  const std::string page = scratch("page.html");
  ASSERT_EQ(runtime::run_process({ETSIM_PROGRAM, "report", kept("result.json"), "-o", page}).status, 0);
  const std::string markup = runtime::read_file(page, 1 << 24);
  for (const json::value& launch : old.list("launches")) {
    EXPECT_THAT(markup, testing::HasSubstr(launch.at("kernel").as_string().c_str()));
  }
}

}  // namespace
}  // namespace etsim::test
