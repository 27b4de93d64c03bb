// The checker finds each step that is taken out of the two-hart RMS norm.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/embed.hpp"
#include "kernels/et/testing/omission.hpp"
#include "runtime/graph/dispatch.hpp"
#include "sim/check/checker.hpp"
#include "tests/support/graph_builder.hpp"

ETSIM_EMBED_ELF(faulty_two_hart_norm)

namespace etsim::test {
namespace {

using kernels::Step;
using testing::AllOf;
using testing::HasSubstr;

// The findings of the checker and of the chip, as text.
std::string check_norm(kernels::Omission omission) {
  constexpr int64_t kLength = 2048;
  runtime::Device device(chip_of(1));
  const runtime::ElfFile elf("norm", faulty_two_hart_norm_elf());
  const runtime::LoadedKernel kernel = device.load(elf);
  const auto row_of = [&](float value) {
    const uint64_t address = device.allocate(kLength * sizeof(float));
    const std::vector<float> values(kLength, value);
    device.write(address, std::as_bytes(std::span(values)));
    const runtime::Shape ne{kLength, 1, 1, 1};
    return runtime::describe(
        {"row", runtime::Type::f32, ne, runtime::contiguous_strides(runtime::Type::f32, ne)}, address);
  };
  // Other values than in an earlier test, whose mailbox may still be in the scratchpad.
  const auto value = static_cast<float>(3 + 2 * static_cast<unsigned>(omission.step) + omission.thread);
  const kernels::FaultyNormArguments arguments{{row_of(value), row_of(1), row_of(0), 0}, omission};

  sim::check::Checker checker;
  const auto file = std::make_shared<runtime::KernelFile>(runtime::KernelFile{"norm", elf});
  const runtime::LaunchReport report =
      runtime::Launcher(device, {.max_cycles = 1'000'000, .watcher = &checker})
          .launch({file, kernel, "norm", std::as_bytes(std::span(&arguments, 1))})
          .device;
  std::string text;
  for (const sim::Finding& finding : checker.findings()) text += describe(finding) + '\n';
  for (const soc::Finding& finding : report.findings) text += finding.kind + '\n';
  return text;
}

TEST(CheckNorm, IsCleanWithEveryStep) { EXPECT_EQ(check_norm({}), ""); }

TEST(CheckNorm, FindsEitherMissingFlush) {
  EXPECT_THAT(check_norm({Step::flush, 1}),
              AllOf(HasSubstr("stale-read: hart 0"), HasSubstr("hart 1 must flush")));
  EXPECT_THAT(check_norm({Step::flush, 0}),
              AllOf(HasSubstr("stale-read: hart 1"), HasSubstr("hart 0 must flush")));
}

TEST(CheckNorm, FindsTheMissingEvict) {
  EXPECT_THAT(check_norm({Step::evict, 1}),
              AllOf(HasSubstr("stale-read: hart 1"), HasSubstr("hart 1 must evict"),
                    HasSubstr("two_hart_norm.hpp:"), HasSubstr("shire 0's scratchpad + 4")));
}

TEST(CheckNorm, FindsEitherMissingWait) {
  EXPECT_THAT(check_norm({Step::await, 0}), HasSubstr("leftover-credit: hart 0"));
  EXPECT_THAT(check_norm({Step::await, 1}), HasSubstr("leftover-credit: hart 1"));
}

TEST(CheckNorm, FindsEitherMissingSignal) {
  EXPECT_THAT(check_norm({Step::signal, 0}), HasSubstr("deadlock"));
  EXPECT_THAT(check_norm({Step::signal, 1}), HasSubstr("deadlock"));
}

}  // namespace
}  // namespace etsim::test
