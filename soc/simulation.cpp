#include "soc/simulation.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "soc/chip.hpp"
#include "soc/fabric/dram.hpp"
#include "soc/support/picoseconds.hpp"

// Debian's SystemC links only if this exists. A program with an `sc_main` of its own replaces it.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

namespace etsim::soc {
namespace {

// SystemC elaborates once in each context, and finds the context through these two globals.
class InContext {
 public:
  explicit InContext(sc_core::sc_simcontext* context)
      : current_(std::exchange(sc_core::sc_curr_simcontext, context)),
        default_(std::exchange(sc_core::sc_default_global_context, context)) {}
  ~InContext() {
    sc_core::sc_curr_simcontext = current_;
    sc_core::sc_default_global_context = default_;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  sc_core::sc_simcontext* current_;
  sc_core::sc_simcontext* default_;
};

struct Card {
  Card(const Config& config, unsigned threads) : chip("chip", config, threads), dram("dram", config) {
    chip.memory.bind(dram.socket);
  }

  Chip chip;
  Dram dram;
};

}  // namespace

struct Simulation::Platform {
  ~Platform() {
    const InContext scope(context.get());
    card.reset();
    context.reset();
  }

  std::unique_ptr<sc_core::sc_simcontext> context = std::make_unique<sc_core::sc_simcontext>();
  std::unique_ptr<Card> card;
  uint64_t minion_mhz = 0;
  uint64_t near_end = 0;
  uint64_t cycles = 0;  // all that have been reported
};

Simulation::Simulation(const Config& config, unsigned threads) : platform_(std::make_unique<Platform>()) {
  const InContext scope(platform_->context.get());
  platform_->card = std::make_unique<Card>(config, threads);
  platform_->minion_mhz = config.clock.minion_mhz;
  platform_->card->dram.map_the_rest();
  map_dram(kHeapBase);
}

Simulation::~Simulation() = default;

void Simulation::map_dram(uint64_t end) {
  if (end > kDramBase + kDramBytes) {
    throw std::runtime_error(fmt::format("the card has only {} GiB of DRAM", kDramBytes >> 30));
  }
  const uint64_t near_end = std::min(std::max(end, kHeapBase) + kDramSlack, kDramBase + kDramBytes);
  if (near_end <= platform_->near_end) return;
  platform_->card->dram.map(near_end);
  platform_->card->chip.limit_use_beyond(platform_->near_end = near_end);
}

std::span<std::byte> Simulation::dram(uint64_t address, uint64_t size) {
  const std::span<std::byte> all = platform_->card->dram.bytes();
  const uint64_t offset = address - kUserDramBase;
  if (offset > all.size() || size > all.size() - offset) {
    throw std::out_of_range(
        fmt::format("{} bytes at {:#x} are not in the card's mapped DRAM", size, address));
  }
  return all.subspan(offset, size);
}

void Simulation::note_host_write(uint64_t address, uint64_t size) {
  platform_->card->chip.note_host_write(address, size);
}

void Simulation::set_l3(std::span<const uint64_t> traffic) { platform_->card->chip.set_l3(traffic); }

std::span<std::byte> Simulation::scratchpad_pages(AddressRange pages) {
  return platform_->card->chip.scratchpad_pages(pages);
}

LaunchResult Simulation::run(const Launch& launch, uint64_t idle_cycles) {
  const InContext scope(platform_->context.get());
  // Replies may still have been on their way when the last hart returned, so SystemC's time can be later.
  platform_->cycles += idle_cycles;
  const sc_core::sc_time start = from_picoseconds(picoseconds_of(platform_->cycles, platform_->minion_mhz));
  if (start > sc_core::sc_time_stamp()) sc_core::sc_start(start - sc_core::sc_time_stamp());
  platform_->card->chip.start(launch);
  sc_core::sc_start();
  const LaunchResult& result = platform_->card->chip.result();
  platform_->cycles += result.cycles;
  return result;
}

}  // namespace etsim::soc
