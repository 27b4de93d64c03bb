// Runs the built program as a user does.
#pragma once

#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_to.hpp>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {

struct Outcome : runtime::ProcessResult {
  boost::json::value json;  // null if no result was written

  // `pointer` is a JSON pointer, such as "/launches/0/cycles".
  template <class T = uint64_t>
  T at(std::string_view pointer) const {
    return boost::json::value_to<T>(json.at_pointer(pointer));
  }
  std::string text(std::string_view pointer) const { return at<std::string>(pointer); }
  bool has(std::string_view key) const { return json.as_object().contains(key); }
  const boost::json::array& list(std::string_view key) const { return json.at(key).as_array(); }
};

class ProgramTest : public testing::Test {
 protected:
  // No test may use the developer's cache, or another test's.
  ProgramTest() { setenv("ETSIM_CACHE", (cache_.path() / "cache").c_str(), 1); }

  std::filesystem::path scratch(std::string_view name) const { return folder_.path() / name; }

  std::string saved(const runtime::ElfFile& elf) const {
    return write_file(scratch("my kernel.elf"),
                      {reinterpret_cast<const char*>(elf.image().data()), elf.image().size()});
  }

  // Adds --json, and reads the result.
  Outcome etsim(std::vector<std::string> arguments, const std::string& program = ETSIM_PROGRAM) const {
    const std::filesystem::path result = scratch("result.json");
    std::filesystem::remove(result);
    arguments.insert(arguments.begin(), program);
    arguments.insert(arguments.end(), {"--json", result});
    Outcome outcome{runtime::run_process(arguments), {}};
    if (std::filesystem::exists(result))
      outcome.json = boost::json::parse(runtime::read_file(result, 1 << 24));
    return outcome;
  }

  void expect_refusal(const std::vector<std::string>& arguments, std::string_view message) const {
    const Outcome outcome = etsim(arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_NE(outcome.errors.find(message), std::string::npos) << outcome.errors << " lacks: " << message;
    EXPECT_TRUE(outcome.json.is_null()) << message;
  }

 private:
  runtime::TemporaryFolder folder_;
  runtime::TemporaryFolder cache_;
};

}  // namespace etsim::test
