// What the card's driver and firmware do for a host program: allocate, copy, load and launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "runtime/elf_file.hpp"
#include "soc/config.hpp"
#include "soc/launch.hpp"
#include "soc/memory_map.hpp"
#include "soc/simulation.hpp"

namespace etsim::runtime {

// A kernel in device memory.
struct LoadedKernel {
  soc::AddressRange code;
  uint64_t entry = 0;
  uint64_t displacement = 0;  // device address minus link address, modulo 2^64

  uint64_t link_address(uint64_t device_address) const { return device_address - displacement; }
  uint64_t device_address(uint64_t link_address) const { return link_address + displacement; }
};

struct LaunchReport : soc::LaunchResult {
  uint64_t launch_cycles = 0;  // the firmware's cost, on top of `cycles`; given for untimed launches too
};

// Runs the launch that has just ended again from its start, and takes that back. Nothing if it fails.
using Repeat = std::function<std::optional<uint64_t>(soc::Ideal)>;

struct LaunchOptions {
  std::optional<uint64_t> shire_mask = std::nullopt;  // all configured shires unless given
  uint32_t minion_mask = 0xffffffff;
  uint64_t max_cycles = soc::kDefaultMaxCycles;
  bool timed = true;
  soc::LaunchObserver* observer = nullptr;
  soc::Poll poll = {};
  bool warms_l3 = true;
  soc::Changes* changes = nullptr;
  soc::Trail* trail = nullptr;  // then it is a trial, whose time `Device::spend` counts if it is to count
  soc::FirmwareOptions firmware = {};
  bool may_be_repeated = false;  // these two as in soc::Launch
  std::optional<soc::Ideal> repeats_with = {};
  std::function<void(const LaunchReport&, const Repeat&)> afterwards =
      {};  // if it was observed, and succeeded
};

// Copies between host and card. They are no part of any launch's cycles.
struct HostCopies {
  uint64_t count = 0;
  uint64_t bytes_in = 0;
  uint64_t bytes_out = 0;
  uint64_t cycles = 0;
};

// Told of what the host does to the card's memory, so that it can be done again.
class DeviceLog {
 public:
  virtual ~DeviceLog() = default;

  virtual void allocated(soc::AddressRange /*block*/) {}
  virtual void spoiled(soc::AddressRange /*range*/) {}
  virtual void freed(uint64_t /*address*/) {}
  virtual void wrote(uint64_t /*address*/, std::span<const std::byte> /*bytes*/) {}
  virtual void read(uint64_t /*address*/, std::span<const std::byte> /*bytes*/) {}
  virtual void loaded(const ElfFile& /*elf*/, uint64_t /*block*/, const LoadedKernel& /*kernel*/) {}
};

class PatternLayer;

// Bad arguments throw std::invalid_argument or std::out_of_range, and lack of memory std::runtime_error.
class Device {
 public:
  static constexpr size_t kMaxArgumentBytes = 671'744;  // as in the vendor's runtime
  static constexpr size_t kUsualArgumentBytes = 8192;
  static constexpr size_t kInlineArgumentBytes = 128;  // more take a copy of their own
  static constexpr uint64_t kPageBytes = soc::kPageBytes;

  explicit Device(const soc::Config& config = {}, unsigned threads = 1, DeviceLog* log = nullptr);
  ~Device();

  const soc::Config& config() const { return config_; }
  uint32_t shire_mask() const;  // of the configured shires

  // A block starts on a page, as on a card, unless it stands for a part of a buffer. No two share a cache
  // line. Memory never used before is zero.
  uint64_t allocate(uint64_t size, uint64_t alignment = kPageBytes);
  void allocate_at(soc::AddressRange block);  // which must be free
  // Fills it with a seeded pattern, which a checker takes for memory that nobody has written.
  void spoil(soc::AddressRange range);
  void free(uint64_t address);
  const std::map<uint64_t, uint64_t>& blocks() const { return blocks_; }

  // The block that holds all of the range.
  std::optional<soc::AddressRange> block_around(uint64_t address, uint64_t size) const;
  // Whether blocks without a gap between them hold it.
  bool is_allocated(uint64_t address, uint64_t size) const;

  // Where a launch's arguments go. It is allocated on first use, unless it has been given, and again when
  // more than kUsualArgumentBytes are first needed.
  uint64_t argument_block() { return argument_range().begin; }
  soc::AddressRange argument_range(size_t least_bytes = 0);
  void set_argument_block(uint64_t address) { argument_block_ = block_around(address, 1).value(); }

  // What these stacks have of the firmware's memory, or of the block that the host gave for them.
  soc::AddressRange stack_range(const soc::Stacks& stacks) const;

  // DMA copies, with their cost and their effect on the L3.
  void write(uint64_t address, std::span<const std::byte> source);
  void read(uint64_t address, std::span<std::byte> destination);
  std::span<const std::byte> read_in_place(uint64_t address, uint64_t size);
  const HostCopies& host_copies() const { return host_copies_; }
  // Puts the lines into the L3, as a copy does.
  void warm(uint64_t address, uint64_t size, bool is_kernel = false);
  // For one who sets the L3 before each timed launch, and so is told of copies in its place.
  using Warm = std::function<void(soc::AddressRange, bool is_kernel)>;
  void take_over_l3(Warm warm) { warm_ = std::move(warm); }
  void set_l3(std::span<const uint64_t> traffic) { simulation_.set_l3(traffic); }

  // The bytes themselves, at no cost and with no effect on the caches. They never move.
  std::span<std::byte> bytes(uint64_t address, uint64_t size) { return simulation_.dram(address, size); }

  // The same for pages of a soc::Trail.
  std::span<std::byte> pages(soc::AddressRange range) {
    return soc::in_scratchpad(range.begin) ? simulation_.scratchpad_pages(range)
                                           : bytes(range.begin, range.size());
  }

  // Undoes a launch, at no cost. A second call does it again.
  void swap(soc::Changes& changes);
  void swap_scratchpads(soc::Trail& trail);

  // Places the kernel in a new allocation and relocates it, as the card's runtime does.
  LoadedKernel load(const ElfFile& elf);
  // The same into an allocation of `bytes_to_load`, which starts on a page.
  LoadedKernel load_at(const ElfFile& elf, uint64_t block);
  static uint64_t bytes_to_load(const ElfFile& elf);

  // For kernels that hold absolute pointers. The range must be free, so call it before `allocate`.
  LoadedKernel load_at_link_address(const ElfFile& elf);

  // Copies `arguments` to the card, where each hart finds them at a0, and runs the kernel.
  LaunchReport launch(const LoadedKernel& kernel, std::span<const std::byte> arguments = {},
                      const LaunchOptions& options = {});

  // Its first half: refuses what `launch` would, and copies the arguments.
  void prepare_launch(std::span<const std::byte> arguments, const LaunchOptions& options);

  // The host waits for its launches, and the chip idles meanwhile.
  void wait() { spend(cycles_of(config_.host.launch_wait_ns)); }
  void spend(uint64_t cycles) { now_ += cycles; }

  // The firmware's cost of one queued launch on these shires.
  uint64_t launch_cycles(uint64_t shire_mask, size_t argument_bytes = 0) const;
  uint64_t cycles_of(uint64_t nanoseconds) const;

 private:
  void copy_segments(const ElfFile& elf, uint64_t displacement);
  std::optional<uint64_t> repeat(const soc::Launch& first, uint64_t cycles, soc::Ideal ideal);
  void account_copy(uint64_t size, bool to_card);

  soc::Config config_;
  soc::Simulation simulation_;
  DeviceLog* log_;
  std::map<uint64_t, uint64_t> blocks_;  // from start to end
  std::map<uint64_t, uint64_t> gaps_{{soc::kUserDramBase, soc::kDramBase + soc::kDramBytes}};  // all the rest
  soc::AddressRange argument_block_;
  std::unique_ptr<PatternLayer> pattern_;
  HostCopies host_copies_;
  Warm warm_;
  uint64_t now_ = 0;        // in cycles
  uint64_t chips_now_ = 0;  // behind that while it idles, and ahead after a trial
};

}  // namespace etsim::runtime
