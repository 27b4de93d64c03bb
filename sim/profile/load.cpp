#include "sim/profile/load.hpp"

#include <algorithm>
#include <utility>

namespace etsim::sim {
namespace {

uint8_t percent_of_interval(double cycles) {
  return static_cast<uint8_t>(std::min(100 * cycles / kLoadInterval, 100.0));
}

}  // namespace

void BankLoad::add(unsigned place, uint32_t start, uint32_t cycles, bool is_read) {
  if (start / kLoadInterval >= intervals_.size()) intervals_.resize(start / kLoadInterval + 1);
  Interval& interval = intervals_[start / kLoadInterval];
  interval.busy_cycles[place] += cycles;
  ++interval.requests[place % soc::kBanks];
  interval.reads += is_read ? 1 : 0;
}

// A sub-bank may be the bottleneck, or a bank's way in, or the shire's way out for what it has read.
void BankLoad::move_into(std::vector<Load>& loads, unsigned shire, const soc::Config& config) const {
  loads.resize(std::max(loads.size(), intervals_.size()));
  for (size_t i = 0; i < intervals_.size(); ++i) {
    const auto& [busy_cycles, requests, reads] = intervals_[i];
    loads[i].banks[shire] = percent_of_interval(std::max<unsigned>(
        {std::ranges::max(busy_cycles), std::ranges::max(requests), reads / config.l2.reads_per_cycle}));
  }
}

void FabricLoad::cross_mesh(uint32_t waited) {
  ++open_.messages;
  open_.waits += waited;
}

void FabricLoad::use_dram(unsigned channel, bool write, uint32_t cycles) {
  open_.channel_lines[channel] += write ? config_.dram.cost_of_write() : 1;
  ++open_.dram_lines;
  open_.reads += write ? 0 : 1;
  open_.read_cycles += write ? 0 : cycles;
}

void FabricLoad::advance_to(uint64_t cycle) {
  while (loads_.size() < cycle / kLoadInterval) close_interval();
}

void FabricLoad::close_interval() {
  const Sums sums = std::exchange(open_, {});
  Load& load = loads_.emplace_back();
  const double link_bytes_per_cycle =
      1.0 * config_.mesh.link_bytes * config_.clock.mesh_mhz / config_.clock.minion_mhz;
  const double channel_lines_per_cycle = config_.peak_dram_lines_per_cycle() / kDramChannels;
  std::ranges::transform(sums.link_bytes, load.links.begin(),
                         [&](double bytes) { return percent_of_interval(bytes / link_bytes_per_cycle); });
  std::ranges::transform(sums.channel_lines, load.channels.begin(),
                         [&](double lines) { return percent_of_interval(lines / channel_lines_per_cycle); });
  load.dram_lines = sums.dram_lines;
  load.dram_read_cycles = sums.read_cycles / std::max<uint64_t>(sums.reads, 1);
  load.mesh_wait_cycles = sums.waits / std::max<uint64_t>(sums.messages, 1);
}

std::vector<Load> FabricLoad::finish() {
  close_interval();
  return std::move(loads_);
}

}  // namespace etsim::sim
