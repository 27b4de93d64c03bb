// Sampled launches of bare kernels, as a program makes them.
#include <gmock/gmock.h>

#include "runtime/launch/launcher.hpp"
#include "runtime/os/process.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::runtime {
namespace {

class Program {
 public:
  Program(Mode mode, const soc::Config& config = {}, EntryCache* cache = nullptr)
      : device_(config),
        launcher_(device_, {.mode = mode, .sampling = {.cache = cache}}),
        buffer_(device_.allocate(64 << 20)) {}

  // Its arguments are the buffer's address and the number.
  LaunchRecord launch(const std::string& body, uint64_t number = 0, uint32_t shires = 1,
                      uint32_t minions = 1) {
    if (!kernels_.contains(body)) {
      const auto file = std::make_shared<KernelFile>(KernelFile{"kernel", test::assemble_text(body)});
      kernels_[body] = {file, device_.load(file->elf)};
    }
    const std::array arguments{buffer_, number};
    const auto& [file, kernel] = kernels_.at(body);
    return launcher_.launch({file, kernel, "kernel", std::as_bytes(std::span(arguments)), shires, minions});
  }

 private:
  Device device_;
  Launcher launcher_;
  uint64_t buffer_;
  std::map<std::string, std::pair<std::shared_ptr<KernelFile>, LoadedKernel>> kernels_;
};

int64_t highest_return(const LaunchRecord& record) { return record.device.returns.rbegin()->first; }

TEST(Sampler, EachLaunchTakesEffectOnceWithOrWithoutTheCache) {
  const std::string counts = R"(
    csrr t0, hartid
    bnez t0, 1f
    ld t0, 0(a0)
    li t1, 0xbf800000
    ld t2, 0(t0)
    ld t3, 0(t1)
    addi t2, t2, 1
    addi t3, t3, 100
    sd t2, 0(t0)
    sd t3, 0(t1)
    add t2, t2, t3
    return_register t2
  1:)";
  const TemporaryFolder folder;
  EntryCache cache(folder.path(), 1 << 26, [](const std::string& cause) { FAIL() << cause; });
  for (EntryCache* const used : {static_cast<EntryCache*>(nullptr), &cache, &cache}) {
    Program program(Mode::sampled, {}, used);
    for (int64_t count = 1; count <= 6; ++count) {
      const LaunchRecord record = program.launch(counts);
      EXPECT_EQ(highest_return(record), 101 * count);
      EXPECT_EQ(record.timed, count <= 3);
      EXPECT_GT(record.device.cycles, 0);
    }
  }
}

TEST(Sampler, ALaunchThatReadsTheClockIsTimedAndSeesWhatWasCredited) {
  const std::string spins = "li t0, 10000\n 1: addi t0, t0, -1\n bnez t0, 1b";
  const std::string reads = "csrr t0, hpmcounter3\n return_register t0";
  const auto clocks = [&](Mode mode) {
    Program program(mode);
    std::vector<double> seen;
    for (int turn = 0; turn < 6; ++turn) {
      program.launch(spins);
      const LaunchRecord record = program.launch(reads);
      EXPECT_TRUE(record.timed);
      seen.push_back(static_cast<double>(highest_return(record)));
    }
    return seen;
  };
  EXPECT_THAT(clocks(Mode::sampled), testing::Pointwise(testing::DoubleNear(500), clocks(Mode::timed)));
}

// The harts of four shires read so many times 16 KiB, a line each.
std::string streams(const std::string& afterwards = "", int passes = 1) {
  return "li s2, " + std::to_string(passes) + R"(
  0:
    ld t0, 0(a0)
    ld t1, 8(a0)
    csrr t2, hartid
    slli t3, t2, 6
    add t0, t0, t3
    li t3, 16384
  1:
    ld t4, 0(t0)
    add t0, t0, t3
    addi t1, t1, -1
    bnez t1, 1b
    addi s2, s2, -1
    bnez s2, 0b
  )" + afterwards;
}

LaunchRecord long_launch(Mode mode, const std::string& body, uint32_t picoseconds_a_line,
                         bool has_run_before = true) {
  soc::Config config;
  config.chip.shires = 4;
  config.l3.kib = 64;
  config.host.firmware_lines = 2;
  config.dram.line_interval_ps = picoseconds_a_line;
  Program program(mode, config);
  if (has_run_before) program.launch(body, 1, 0xf, ~0U);
  return program.launch(body, 640, 0xf, ~0U);
}

TEST(Sampler, ShortensALongLaunchOnlyWhileDramSetsItsPace) {
  constexpr uint32_t kSlow = 100'000;
  const LaunchRecord shortened = long_launch(Mode::sampled, streams(), kSlow);
  const LaunchRecord whole = long_launch(Mode::timed, streams(), kSlow);
  EXPECT_TRUE(shortened.shortened);
  EXPECT_FALSE(shortened.timed);
  EXPECT_NEAR(shortened.device.cycles, whole.device.cycles, 0.03 * whole.device.cycles);

  const std::string tail = "ld t1, 8(a0)\n slli t1, t1, 3\n 2: addi t1, t1, -1\n bnez t1, 2b\n 3:";
  EXPECT_TRUE(long_launch(Mode::sampled, streams(), 2000).timed) << "bound by latency";
  EXPECT_TRUE(long_launch(Mode::sampled, streams("", 2), kSlow).timed) << "reads twice";
  EXPECT_TRUE(long_launch(Mode::sampled, streams(tail), kSlow).timed) << "computes afterwards";
  EXPECT_TRUE(long_launch(Mode::sampled, streams("bnez t2, 3f\n" + tail), kSlow).timed) << "one hart goes on";
  EXPECT_TRUE(long_launch(Mode::sampled, streams(), kSlow, false).timed) << "has never been through caches";
}

}  // namespace
}  // namespace etsim::runtime
