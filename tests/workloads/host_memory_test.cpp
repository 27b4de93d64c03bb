#include "workloads/trace/host_memory.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/os/process.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/refusal.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::workloads {
namespace {

uint64_t limit_of(const std::map<std::string, std::string>& files) {
  const runtime::TemporaryFolder root;
  for (const auto& [name, contents] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    test::write_file(root.path() / name, contents);
  }
  return control_group_bytes(root.path());
}

TEST(HostMemory, TakesTheLeastLimitOfAControlGroupAndThoseAboveIt) {
  EXPECT_EQ(limit_of({{"proc/self/cgroup", "0::/job/step\n"},
                      {"sys/fs/cgroup/job/memory.max", "5000\n"},
                      {"sys/fs/cgroup/job/step/memory.max", "max\n"}}),
            5000);
  EXPECT_EQ(limit_of({{"proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n0::/\n"},
                      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                      {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n"},
                      {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n"}}),
            7000);
  EXPECT_EQ(limit_of({}), UINT64_MAX);
}

TEST(HostMemory, CountsWhatValidatingALargeResultTakes) {
  const Trace trace =
      read_trace_text("t.json", R"({"format": "etsim-trace", "version": 1, "name": "t", "graph": [
      {"name": "x", "shape": [1000, 250000], "fill": {"kind": "sequence"}},
      {"name": "y", "op": "CONT", "sources": ["x"]}]})",
                      std::nullopt, std::nullopt);
  EXPECT_NO_THROW(check_fits(trace, 3'000'000'000, false));
  EXPECT_EQ(test::refusal([&] { check_fits(trace, 3'000'000'000, true); }),
            "t needs about 6.3 GB of host memory, and 3.0 GB are available; --reference none saves 4.0 GB");
}

}  // namespace
}  // namespace etsim::workloads
