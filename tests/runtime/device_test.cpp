#include "runtime/device.hpp"

#include <elf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/support/kernel.hpp"
#include "tests/support/refusal.hpp"

namespace etsim::runtime {
namespace {

using test::refusal;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::vector<std::byte> sound_image() {
  const ElfFile elf = test::assemble_text("nop");
  return {elf.image().begin(), elf.image().end()};
}

std::string refusal_of(std::span<const std::byte> image) {
  return refusal([&] { return ElfFile("k.elf", image); });
}

// Lets `change` edit the ELF header and the load segment's.
template <class Change>
std::string refusal_after(Change change) {
  std::vector<std::byte> image = sound_image();
  auto* header = reinterpret_cast<Elf64_Ehdr*>(image.data());
  auto* segment = reinterpret_cast<Elf64_Phdr*>(&image[header->e_phoff]);
  while (segment->p_type != PT_LOAD) ++segment;
  change(*header, *segment);
  return refusal_of(image);
}

TEST(ElfFile, RefusesOtherFiles) {
  EXPECT_EQ(refusal_of({}), "k.elf: the file is empty");
  EXPECT_THAT(refusal_of(std::as_bytes(std::span("#!/bin/sh"))), HasSubstr("not an ELF file"));
  EXPECT_THAT(refusal([] { ElfFile::read("/proc/self/exe"); }), HasSubstr("another processor"));
  EXPECT_THAT(refusal([] { ElfFile::read("absent.elf"); }), HasSubstr("absent.elf: cannot read"));
  EXPECT_THAT(refusal([] { test::assemble_text("nop", {"-c"}); }), HasSubstr("not a linked executable"));
  EXPECT_THAT(refusal([] {
                test::assemble_text("nop", {"-c", "-march=rv32imfc", "-mabi=ilp32f"});
              }),
              HasSubstr("not a 64-bit"));
}

TEST(ElfFile, RefusesEveryTruncation) {
  const std::vector<std::byte> image = sound_image();
  for (size_t size = 1; size < image.size(); size += 37) {
    EXPECT_THAT(refusal_of(std::span(image).first(size)), HasSubstr("cut short")) << size;
  }
}

TEST(ElfFile, RefusesAbsurdHeaders) {
  EXPECT_THAT(refusal_after([](auto&, auto& segment) { segment.p_memsz = ~0ULL; }),
              HasSubstr("does not fit"));
  EXPECT_THAT(refusal_after([](auto&, auto& segment) { segment.p_paddr = ~0ULL; }),
              HasSubstr("does not fit"));
  EXPECT_THAT(refusal_after([](auto&, auto& segment) { segment.p_offset = ~0ULL; }),
              HasSubstr("past its end"));
  EXPECT_THAT(refusal_after([](auto&, auto& segment) { segment.p_memsz = 1; }),
              HasSubstr("larger in the file"));
  EXPECT_THAT(refusal_after([](auto&, auto& segment) { segment.p_flags = PF_R; }), HasSubstr("no code"));
  EXPECT_THAT(refusal_after([](auto& header, auto&) { header.e_entry = 0; }), HasSubstr("entry point"));
}

TEST(ElfFile, FindsSymbolsAndSourceLines) {
  const ElfFile elf = test::assemble_text("nop\nnop\nhere: nop", {"-g"});
  EXPECT_EQ(elf.symbol("_start"), soc::kHeapBase);
  EXPECT_THAT(elf.source_line(elf.symbol("here")).value_or(""), testing::EndsWith("kernel.S:3"));
  EXPECT_THROW(elf.symbol("nowhere"), std::out_of_range);
  EXPECT_EQ(test::assemble_text("nop").source_line(soc::kHeapBase), std::nullopt);
}

TEST(Device, BlocksNeverShareALine) {
  Device device;
  std::mt19937 random(1);
  std::map<uint64_t, uint64_t> live;
  for (int step = 0; step < 300; ++step) {
    const uint64_t size = 1 + random() % 5000;
    const uint64_t alignment = uint64_t{1} << random() % 13;
    const uint64_t address = device.allocate(size, alignment);
    ASSERT_EQ(address % std::max<uint64_t>(alignment, soc::kLineBytes), 0);
    for (const auto& [begin, end] : live) ASSERT_TRUE(address + size <= begin || end <= address);
    live[address] = address + size;
    if (random() % 2 == 0) {
      const auto victim = std::next(live.begin(), random() % live.size());
      device.free(victim->first);
      live.erase(victim);
    }
  }
}

TEST(Device, ReusesFreedMemoryAndRefusesWhatCannotBe) {
  Device device;
  const uint64_t first = device.allocate(100);
  device.allocate(100);
  device.free(first);
  EXPECT_THROW(device.free(first), std::invalid_argument);
  EXPECT_EQ(device.allocate(128), first);
  EXPECT_THROW(device.allocate(64, 3), std::invalid_argument);
  EXPECT_THAT(refusal([&] { device.allocate(~0ULL); }), HasSubstr("no room"));
}

TEST(Device, AccountsForCopies) {
  soc::Config config;
  config.host.copy_setup_ns = 10'000;
  config.host.copy_in_mb_per_s = 1000;
  config.host.copy_out_mb_per_s = 500;
  Device device(config);
  const std::vector<std::byte> sent(1000, std::byte{7});
  std::vector<std::byte> received(sent.size());
  const uint64_t address = device.allocate(sent.size());
  device.write(address, sent);
  device.read(address, received);
  EXPECT_EQ(received, sent);
  EXPECT_EQ(device.host_copies().cycles, (11 + 12) * config.clock.minion_mhz);
}

TEST(Device, LaunchCostGrowsWithTheShires) {
  soc::Config config;
  config.host.launch_first_shire_ns = 100'000;
  config.host.launch_all_shires_ns = 131'000;
  const Device device(config);
  EXPECT_EQ(device.launch_cycles(0x80), 100 * config.clock.minion_mhz);
  EXPECT_EQ(device.launch_cycles(0x0f), 103 * config.clock.minion_mhz);
  EXPECT_EQ(device.launch_cycles(0xffffffff), 131 * config.clock.minion_mhz);
}

TEST(Device, StartsBlocksOnPages) {
  Device device;
  for (const uint64_t size : {1, 100, 5000}) EXPECT_EQ(device.allocate(size) % Device::kPageBytes, 0);
}

TEST(Device, TheCycleCounterSeesEveryCycleThatIsReported) {
  Device device;
  const LoadedKernel kernel = device.load(test::assemble_text(
      "csrr t0, 0xcd0\nandi t0, t0, 1\nbnez t0, 1f\ncsrr t0, hpmcounter3\nreturn_register t0\n1:"));
  const auto launch = [&](size_t argument_bytes) {
    return device.launch(kernel, std::vector<std::byte>(argument_bytes), test::kOneMinion);
  };
  const auto counter = [](const LaunchReport& report) { return report.returns.rbegin()->first; };
  launch(0);
  const LaunchReport first = launch(Device::kInlineArgumentBytes);
  const LaunchReport second = launch(Device::kInlineArgumentBytes + 1);
  EXPECT_EQ(second.launch_cycles - first.launch_cycles,
            device.cycles_of(device.config().host.argument_copy_ns));
  EXPECT_EQ(counter(second) - counter(first), first.cycles + second.launch_cycles);

  device.wait();
  device.write(device.allocate(8), std::vector<std::byte>(8));
  const LaunchReport third = launch(0);
  EXPECT_EQ(counter(third) - counter(second), second.cycles + third.launch_cycles +
                                                  device.host_copies().cycles +
                                                  device.cycles_of(device.config().host.launch_wait_ns));
}

TEST(Device, LaunchesOnTheConfiguredShiresWithArguments) {
  soc::Config config;
  config.chip.shires = 3;
  Device device(config);
  const LoadedKernel kernel = device.load(test::assemble_text("ld t0, 8(a0)\nreturn_register t0"));
  for (const uint64_t value : {5, 6}) {
    const std::array<uint64_t, 2> arguments{0, value};
    EXPECT_THAT(device.launch(kernel, std::as_bytes(std::span(arguments))).returns,
                ElementsAre(Pair(value, 3 * soc::kHartsPerShire)));
  }
  EXPECT_THAT(refusal([&] { device.launch(kernel, {}, {.shire_mask = 8}); }), HasSubstr("chip.shires = 3"));
}

TEST(Device, RelocatesPointersAndZeroesBss) {
  const ElfFile elf = test::assemble_text(R"(
      ld t0, pointer
      ld t0, 0(t0)
      ld t1, zeroed
      add t0, t0, t1
      return_register t0
      .data
      .balign 8
      pointer: .dword value
      value: .dword 42
      .bss
      .balign 8
      zeroed: .skip 8)",
                                          {"-Wl,--emit-relocs"});
  Device device;
  device.allocate(100'000);
  const uint64_t dirty = device.allocate(100'000);
  std::ranges::fill(device.bytes(dirty, 100'000), std::byte{0xff});
  device.free(dirty);
  const LoadedKernel kernel = device.load(elf);
  EXPECT_GT(kernel.entry, dirty);
  EXPECT_THAT(device.launch(kernel, {}, test::kOneMinion).returns, ElementsAre(Pair(42, 2)));
}

TEST(Device, RefusesALinkAddressThatIsTakenOrOutsideDram) {
  Device device;
  const ElfFile low = test::assemble_text("nop", {"-Wl,-Ttext=0x10000"});
  EXPECT_THAT(refusal([&] { device.load_at_link_address(low); }), HasSubstr("-Wl,-Ttext=0x8005801000"));
  device.allocate(64);
  EXPECT_THAT(refusal([&] { device.load_at_link_address(test::assemble_text("nop")); }), HasSubstr("in use"));
}

}  // namespace
}  // namespace etsim::runtime
