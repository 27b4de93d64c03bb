// `etsim cc` and the CMake function around it.
#include <gmock/gmock.h>

#include "soc/isa/csr.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class Cc : public ProgramTest {
 protected:
  runtime::ProcessResult cc(const std::string& name, std::string_view text, Words options = {}) const {
    options.insert(options.begin(), {ETSIM_PROGRAM, "cc", write_file(scratch(name), text), "-o", elf_});
    return runtime::run_process(options);
  }

  // What every hart returns.
  std::string result_of(const std::string& elf) const {
    const Outcome outcome = etsim({"exec", elf, "--threads", "1"});
    const boost::json::object& returns = outcome.json.at("returns").as_object();
    EXPECT_EQ(returns.size(), 1) << outcome.errors;
    return returns.empty() ? "" : std::string(returns.begin()->key());
  }

  std::string run(const std::string& name, std::string_view text, const Words& options = {}) const {
    const runtime::ProcessResult built = cc(name, text, options);
    EXPECT_EQ(built.status, 0);
    EXPECT_EQ(built.errors, "");
    return result_of(elf_);
  }

  void expect_refused(const runtime::ProcessResult& built, std::string_view message) const {
    EXPECT_EQ(built.status, 2);
    EXPECT_THAT(built.errors, HasSubstr(std::string(message)));
    EXPECT_FALSE(fs::exists(elf_));
  }

  std::string elf_ = scratch("my kernel.elf");
};

TEST_F(Cc, CsrNamesWorkWithLinkTimeOptimisationAndCaptureNoSymbol) {
  const std::string other =
      write_file(scratch("other.c"), "int stall = 30; int tensor_load(int x) { return x + 2; }");
  for (const std::string option : {"-flto", "-fno-lto", "-pipe"}) {
    EXPECT_EQ(run("k.c", R"c(
        extern int stall;
        int tensor_load(int);
        int entry_point(void) {
          long mask;
          asm volatile("csrwi tensor_mask, 8; csrsi 0x800 + 5, 2; csrrw %0, tensor_mask, zero; csrr t0, fflags" : "=r"(mask) : : "t0");
          asm("fbcx.ps f0, %0; fmvz.x.ps %0, f0, 3" : "+r"(mask) : : "f0");
          return tensor_load(stall) + mask;
        })c",
                  {other, option, "-Wall"}),
              "42");
  }
}

TEST_F(Cc, ALinkKeepsTheArchitectureOfItsObjects) {
  const std::string source = write_file(scratch("k.c"), "int entry_point(int *p) { return p[0] + p[1]; }");
  const std::string object = scratch("k.o");
  ASSERT_EQ(runtime::run_process({ETSIM_PROGRAM, "cc", "-c", "-flto", "-march=rv64imf", source, "-o", object})
                .status,
            0);
  ASSERT_EQ(runtime::run_process({ETSIM_PROGRAM, "cc", object, "-o", elf_}).errors, "");
  EXPECT_FALSE(isa::is_compressed(Bench(runtime::ElfFile::read(elf_)).get<uint32_t>("entry_point")));
}

TEST_F(Cc, EveryCsrNameHasItsNumber) {
  std::map<std::string, unsigned> numbers{
      {"mcache_control", 0x7e0}, {"portctrl3", 0x9cf}, {"mstatus", 0x300}};
  for (const isa::CsrInfo& csr : isa::all_csrs()) numbers.emplace(csr.name, csr.number);
  std::string source = ".globl _start\n_start:\n";
  for (const auto& [name, number] : numbers) source += "csrr a0, " + name + "\n";
  ASSERT_EQ(cc("k.s", source).errors, "");
  Bench bench(runtime::ElfFile::read(elf_));
  size_t index = 0;
  for (const auto& [name, number] : numbers)
    EXPECT_EQ(bench.get<uint32_t>("_start", index++) >> 20, number) << name;
}

TEST_F(Cc, RefusesWhatTheCardLacksWithItsLine) {
  const std::string_view source =
      "volatile float a, b; volatile long n;\r\nint entry_point(void) {\r\n  a = a / b;\r\n"
      "  asm volatile(\"fsin.ps f0, f1\");\r\n  b = n;\r\n  return 0;\r\n}\r\n";
  for (const Words& options : {Words{}, {"-flto", "-g0"}, {"-s"}}) {
    write_file(elf_, "from an earlier build");
    const runtime::ProcessResult built = cc("k.c", source, options);
    expect_refused(built, "k.c:3: error: in entry_point, the card lacks `fdiv.s`");
    expect_refused(built, "k.c:4: error: in entry_point, the card lacks `fsin.ps`");
    expect_refused(built, "k.c:5: error: in entry_point, the card lacks `fcvt.s.l`");
  }
  const std::string_view assembly =
      ".globl entry_point\nentry_point:\namoadd.w a0, a0, (a1)\nfmadd.d f0, f0, f0, f0\n";
  expect_refused(cc("k.S", assembly), "k.S:3: Error");
  expect_refused(cc("k.S", assembly, {"-march=rv64gc"}), "k.S:3: error");
  expect_refused(cc("k.S", assembly, {"-march=rv64gc"}), "k.S:4: error");
}

TEST_F(Cc, LetsDataTrapsAndSoftwareDivisionPass) {
  EXPECT_EQ(run("k.S", ".globl entry_point\nentry_point:\nli a0, 7\nret\n.word 0x18000053\nunimp\nebreak\n"),
            "7");
  EXPECT_EQ(
      run("k.c", "volatile float a = 84, b = 2; int entry_point(void) { return a / b; }", {"-mno-fdiv"}),
      "42");
}

TEST_F(Cc, OffersTheCLibraryAndTheDeviceHeaders) {
  EXPECT_EQ(run("k.cpp", R"cpp(
#include <etsoc/common/utils.h>
#include <etsoc/isa/barriers.h>
#include <etsoc/isa/cacheops-umode.h>
#include <stdio.h>

#include <cinttypes>
#include <cstring>
                  alignas(64) static volatile std::uint64_t shared[8];
                  extern "C" int entry_point() {
                    const std::uint64_t start = et_get_timestamp();
                    (void)shared[0];
                    shire_barrier(0, FCC_0, 64, ~0U, ~0U);
                    if (get_hart_id() == 9) shared[0] = 123456;
                    FENCE
                    cache_ops_evict(to_L2, shared, 8);
                    WAIT_CACHEOPS
                    shire_barrier(0, FCC_0, 64, ~0U, ~0U);
                    char text[32];
                    snprintf(text, sizeof text, "%" PRIu64, shared[0]);
                    et_assert(et_get_delta_timestamp(start) > 0);
                    return static_cast<int>(std::strlen(text));
                  })cpp",
                {"--specs=nano.specs", "-Wall", "-Wextra"}),
            "6");

  ASSERT_EQ(cc("k.c", "#include <assert.h>\nint entry_point(int *p) { assert(*p); return 0; }").errors, "");
  EXPECT_EQ(etsim({"exec", elf_}).text("/findings/0/kind"), "self-abort");
}

TEST_F(Cc, TakesTheUsersStartUpCodeAndLinkerScriptInAnyCombination) {
  const std::string start = source_path("tests/sim/stand_in/kernels/own_start.S");
  const std::string script = source_path("tests/sim/stand_in/kernels/own.ld");
  for (const Words& options : {Words{start},
                               {"-T", script},
                               {"-Wl,-T," + script, start, "-nostartfiles"},
                               {"-Xlinker", "--script=" + script, start, "-flto", "-Wl,--gc-sections"}}) {
    EXPECT_EQ(run("k.c", "volatile int near_gp = 42; int entry_point(void) { return near_gp; }", options),
              "42");
  }
}

TEST_F(Cc, RefusesWhatItsStartUpCodeWouldLeaveUndone) {
  expect_refused(cc("k.cpp", "volatile int a; int b = a; extern \"C\" int entry_point() { return b; }"),
                 "needs a constructor");
  expect_refused(cc("k.c", "__thread int a; int entry_point(void) { return a; }"), "thread-local");
  expect_refused(cc("k.c", "int main(void) { return 0; }"), "entry_point");
  expect_refused(runtime::run_process({ETSIM_PROGRAM, "cc", scratch("k.c")}), "usage");
}

TEST_F(Cc, TheInstalledPackageBuildsKernelsAndFollowsTheirHeaders) {
  fs::create_directories(scratch("my project/include"));
  write_file(scratch("my project/CMakeLists.txt"), R"(
      cmake_minimum_required(VERSION 3.25)
      project(mine NONE)
      find_package(etsim 0.1 REQUIRED)
      etsim_add_kernel(answer answer.c twice.s OPTIONS -Iinclude -DFIRST=1 OUTPUT_DIRECTORY kernels))");
  write_file(scratch("my project/answer.c"),
             "#include <value.h>\nint twice(int); int entry_point(void) { return twice(FIRST + VALUE); }");
  write_file(scratch("my project/twice.s"),
             ".globl twice\ntwice: fbcx.ps f0, a0\nfadd.pi f0, f0, f0\nfmvz.x.ps a0, f0, 0\nret\n");
  const fs::path header = write_file(scratch("my project/include/value.h"), "#define VALUE 20\n");
  const auto cmake = [](Words command) {
    command.insert(command.begin(), ETSIM_CMAKE);
    const runtime::ProcessResult step = runtime::run_process(command);
    ASSERT_EQ(step.status, 0) << step.output << step.errors;
  };
  cmake({"--install", ETSIM_BUILD_DIR, "--prefix", scratch("prefix")});
  cmake({"-G", "Ninja", "-S", scratch("my project"), "-B", scratch("build"),
         "-DCMAKE_PREFIX_PATH=" + scratch("prefix").string()});
  cmake({"--build", scratch("build")});
  const fs::path elf = scratch("build/kernels/answer.elf");
  EXPECT_EQ(result_of(elf), "42");

  write_file(header, "#define VALUE 30\n");
  fs::last_write_time(header, fs::last_write_time(elf) + std::chrono::seconds(1));
  cmake({"--build", scratch("build")});
  EXPECT_EQ(result_of(elf), "62");
}

}  // namespace
}  // namespace etsim::test
