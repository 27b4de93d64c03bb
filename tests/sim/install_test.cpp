// etsim away from its checkout: installed, packaged, and as a part of another project.
#include <regex>

#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Installed : public ComparingTest {
 protected:
  fs::path install() const {
    succeed({ETSIM_CMAKE, "--install", ETSIM_BUILD_DIR, "--prefix", scratch("first")});
    fs::rename(scratch("first"), scratch("my prefix"));
    return scratch("my prefix");
  }

  void configure_client(const Words& options) const {
    succeed(Words{ETSIM_CMAKE, "-G", "Ninja", "-S", source_path("tests/sim/client"), "-B", scratch("build")} +
                options,
            {.environment = {{"CMAKE_BUILD_TYPE", {}}, {"CMAKE_EXPORT_COMPILE_COMMANDS", {}}}});
  }

  static void expect_traces_by_name(const fs::path& prefix) {
    const std::string program = prefix / "bin/etsim";
    const std::string list = succeed({program, "traces"}, {"/"});
    EXPECT_THAT(list, HasSubstr((prefix / "share/etsim/traces").string()));
    for (const fs::directory_entry& trace : fs::directory_iterator(source_path("traces"))) {
      EXPECT_THAT(list, HasSubstr("\n" + trace.path().stem().string() + " "));
    }
    EXPECT_THAT(succeed({program, "run", "RMS-Norm-2048", "--threads=1"}, {"/"}),
                HasSubstr("passed, 1 of 1"));
  }
};

TEST_F(Installed, ListsAndRunsItsTracesFromAnyFolder) { expect_traces_by_name(install()); }

TEST_F(Installed, TheHeadersNeedNoOthersAndAreDocumented) {
  const fs::path folder = install() / "include/etsim";
  const std::string manual = contents(source_path("docs/systemc.md"));
  const std::regex include(R"re(#include (?:"([^"]+)"|<((?:boost|fmt|hwy|elfutils)/[^>]+)>))re");
  size_t headers = 0;
  for (const fs::directory_entry& header : fs::recursive_directory_iterator(folder)) {
    if (header.is_directory()) continue;
    ++headers;
    EXPECT_THAT(manual, HasSubstr(header.path().lexically_relative(folder).string()));
    const std::string text = contents(header);
    for (std::sregex_iterator found(text.begin(), text.end(), include), end; found != end; ++found) {
      EXPECT_TRUE(fs::is_regular_file(folder / found->str(1))) << header << " has " << found->str();
    }
  }
  EXPECT_GT(headers, 0);
}

TEST_F(Installed, AProjectLaunchesItsKernelThroughTheLibrary) {
  configure_client({"-DCMAKE_PREFIX_PATH=" + install().string()});
  succeed({ETSIM_CMAKE, "--build", scratch("build")});
  EXPECT_THAT(succeed({"./launch"}, {scratch("build")}), StartsWith("144 in "));
}

TEST_F(Installed, TheDebianPackageNamesWhatItNeedsAndRuns) {
  succeed({fs::path(ETSIM_CMAKE).replace_filename("cpack"), "--config",
           fs::path(ETSIM_BUILD_DIR) / "CPackConfig.cmake", "-B", scratch("out")});
  fs::path package;
  for (const fs::directory_entry& file : fs::directory_iterator(scratch("out"))) {
    if (file.path().extension() == ".deb") package = file;
  }
  EXPECT_THAT(package.filename().string(), StartsWith("etsim_" ETSIM_VERSION "_"));
  const std::string needs = succeed({"dpkg-deb", "--field", package, "Depends"});
  for (const char* name :
       {"libsystemc", "libboost-json", "libhwy", "libvulkan1", "gcc-riscv64-unknown-elf"}) {
    EXPECT_THAT(needs, HasSubstr(name));
  }
  succeed({"dpkg-deb", "--extract", package, scratch("root")});
  expect_traces_by_name(scratch("root/usr"));
}

// It is only configured: building it would compile everything a second time.
TEST_F(Installed, AsASubprojectItLeavesItsParentsChoicesAlone) {
  configure_client({"-DETSIM_URL=unused", "-DFETCHCONTENT_SOURCE_DIR_ETSIM=" + source_path("").string()});
  const fs::path build = scratch("build");
  EXPECT_THAT(contents(build / "CMakeCache.txt"), HasSubstr("\nCMAKE_BUILD_TYPE:STRING=\n"));
  EXPECT_FALSE(fs::exists(build / "compile_commands.json"));
  EXPECT_FALSE(fs::exists(build / "CPackConfig.cmake"));
  EXPECT_THAT(succeed({"ninja", "-C", build, "-t", "targets", "all"}), Not(HasSubstr("sim_tests")));
  succeed({ETSIM_CMAKE, "--install", build, "--prefix", scratch("theirs")});
  EXPECT_FALSE(fs::exists(scratch("theirs")));

  const auto commands = [&](const std::string& target) {
    return succeed({"ninja", "-C", build, "-t", "commands", "-s", target});
  };
  const std::string theirs = commands("CMakeFiles/launch.dir/launch.cpp.o");
  EXPECT_THAT(theirs, HasSubstr("include/etsim"));
  for (const char* ours : {" -O2", " -Wall", " -march"}) EXPECT_THAT(theirs, Not(HasSubstr(ours)));
  EXPECT_THAT(succeed({"ninja", "-C", build, "-t", "commands", "etsim_soc"}),
              testing::ContainsRegex(" -O2 [^\n]*etsim_soc"));
  EXPECT_THAT(commands("square.elf"), HasSubstr("_deps/etsim-build/bin/etsim"));
}

}  // namespace
}  // namespace etsim::test
