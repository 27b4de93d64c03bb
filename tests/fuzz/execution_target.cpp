#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "runtime/launch/launcher.hpp"
#include "sim/check/checker.hpp"
#include "sim/profile/recorder.hpp"
#include "tests/fuzz/launch_header.hpp"
#include "tests/fuzz/targets.hpp"

namespace etsim::fuzz {
namespace {

constexpr unsigned kConfigs = 8;
constexpr std::array<uint32_t, 6> kShireMasks{1, 1, 1, 3, 0x8000'0001, 0xf};
constexpr std::array<uint32_t, 8> kMinionMasks{1, 1, 1, 3, 3, 0xf, 0x101, 0x8000'0003};

// Enough for the detection of endless loops to have its turn.
constexpr uint64_t kMaxCycles = 32'000;
constexpr uint64_t kMaxUntimedInstructions = 4096;

// The defaults, the flat memory, and then the ends of the keys' ranges.
soc::Config config_of(unsigned number) {
  soc::Config config;
  std::minstd_rand choices(number);
  for (const soc::ConfigKey& key : soc::config_keys()) {
    if (number < 3) break;
    uint32_t& value = key.value(config);
    // Large caches only take time to clear, and with long latencies little would run.
    const bool stays_small = key.name.ends_with("kib") || key.maximum > 10 * uint64_t{value};
    const uint32_t highest = stays_small ? value : key.maximum;
    value = number == 3 || (number > 4 && choices() % 2 == 0) ? key.minimum : highest;
  }
  config.chip.shires = soc::kShires;
  config.memory.model = number == 2 ? soc::kFlatMemory : soc::kChipMemory;
  return config;
}

// Building a chip takes far longer than a launch, so each is used again, as under a user's program.
runtime::Device& device_of(unsigned number) {
  static std::array<std::optional<runtime::Device>, kConfigs> devices;
  std::optional<runtime::Device>& device = devices[number];
  return device ? *device : device.emplace(config_of(number));
}

runtime::ElfFile elf_of(Bytes code) {
  const struct {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
  } headers{.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                     .e_type = ET_EXEC,
                     .e_machine = EM_RISCV,
                     .e_version = EV_CURRENT,
                     .e_entry = soc::kHeapBase,
                     .e_phoff = sizeof(Elf64_Ehdr),
                     .e_shoff = 0,
                     .e_flags = 0,
                     .e_ehsize = sizeof(Elf64_Ehdr),
                     .e_phentsize = sizeof(Elf64_Phdr),
                     .e_phnum = 1,
                     .e_shentsize = 0,
                     .e_shnum = 0,
                     .e_shstrndx = 0},
            .segment = {.p_type = PT_LOAD,
                        .p_flags = PF_R | PF_W | PF_X,
                        .p_offset = sizeof headers,
                        .p_vaddr = soc::kHeapBase,
                        .p_paddr = soc::kHeapBase,
                        .p_filesz = code.size(),
                        .p_memsz = kImageBytes,
                        .p_align = 1}};
  std::vector<std::byte> image(sizeof headers + code.size());
  std::memcpy(image.data(), &headers, sizeof headers);
  std::ranges::copy(code, image.begin() + sizeof headers);
  return {"fuzzed", image};
}

soc::LaunchResult run_checked(runtime::Device& device, const runtime::LaunchRequest& launch) {
  sim::check::Checker checker;
  runtime::LaunchReport report =
      runtime::Launcher(device, {.max_cycles = kMaxCycles, .watcher = &checker}).launch(launch).device;
  for (const sim::Finding& finding : checker.findings()) describe(finding);
  return report;
}

soc::LaunchResult run_profiled(runtime::Device& device, const runtime::LaunchRequest& launch) {
  const sim::HartChoice choice{.profiled = {}, .followed = {0, 1}};
  sim::Recorder recorder(choice, launch.kernel, device.config());
  runtime::LaunchReport report = device.launch(launch.kernel, {},
                                               {.shire_mask = launch.shire_mask,
                                                .minion_mask = launch.minion_mask,
                                                .max_cycles = kMaxCycles,
                                                .observer = &recorder});
  recorder.finish();
  return report;
}

}  // namespace

soc::LaunchResult execute(Bytes input) {
  LaunchHeader header;
  if (input.size() <= sizeof header || input.size() > kImageBytes) return {};
  std::memcpy(&header, input.data(), sizeof header);
  const unsigned mode = header.mode % LaunchHeader::kModes;

  runtime::Device& device = device_of(header.config % kConfigs);
  const runtime::ElfFile elf = elf_of(input.subspan(sizeof header));
  if (device.blocks().contains(soc::kHeapBase)) device.free(soc::kHeapBase);
  const runtime::LoadedKernel kernel = device.load_at_link_address(elf);
  const runtime::LaunchRequest launch{
      .file = std::make_shared<runtime::KernelFile>(runtime::KernelFile{elf.name(), elf}),
      .kernel = kernel,
      .name = elf.name(),
      .shire_mask = kShireMasks[header.shires % kShireMasks.size()],
      .minion_mask = kMinionMasks[header.minions % kMinionMasks.size()]};
  if (mode == LaunchHeader::kChecked) return run_checked(device, launch);
  if (mode == LaunchHeader::kProfiled) return run_profiled(device, launch);
  const bool timed = mode != LaunchHeader::kUntimed;
  const bool is_long = timed || (launch.shire_mask == 1 && launch.minion_mask == 1);
  return runtime::Launcher(device, {timed ? runtime::Mode::timed : runtime::Mode::untimed,
                                    is_long ? 2 * kMaxCycles : kMaxUntimedInstructions})
      .launch(launch)
      .device;
}

}  // namespace etsim::fuzz
