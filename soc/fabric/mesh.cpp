#include "soc/fabric/mesh.hpp"

#include <bit>
#include <cstdlib>

#include "soc/fabric/mesh_map.hpp"

namespace etsim::soc {
namespace {

using mesh_map::kColumns;

struct Position {
  int x, y;
};

Position position_of(unsigned node) {
  int cell = 0;
  while (mesh_map::kNodes[cell / kColumns][cell % kColumns] != static_cast<int>(node)) ++cell;
  return {cell % kColumns, cell / kColumns};
}

// Links are booked in fractions of a cycle, since one carries more than a line in each.
constexpr unsigned kLogTicksPerCycle = 8;
constexpr unsigned kLogCyclesPerPeriod = 3;
constexpr uint32_t kFirstMeshOrder = 2 * kMinionsPerShire;

}  // namespace

Mesh::Path Mesh::path_between(unsigned from, unsigned to, bool x_first) {
  Path path;
  Position at = position_of(from);
  const Position goal = position_of(to);
  while (at.x != goal.x || at.y != goal.y) {
    const bool along_x = x_first ? at.x != goal.x : at.y == goal.y;
    int& coordinate = along_x ? at.x : at.y;
    const bool forward = coordinate < (along_x ? goal.x : goal.y);
    path.links[path.hops++] = mesh_map::link_from(at.x, at.y, along_x, forward);
    coordinate += forward ? 1 : -1;
  }
  return path;
}

Mesh::Mesh(const Config& config, MemoryPort& memory)
    : config_(config),
      memory_(memory),
      links_(mesh_map::kLinks, Calendar(kLogTicksPerCycle + kLogCyclesPerPeriod, 1024)) {
  const auto ticks = [&](uint64_t mesh_cycles) {
    return (mesh_cycles * config.clock.minion_mhz << kLogTicksPerCycle) / config.clock.mesh_mhz;
  };
  line_time_ = ticks(kLineBytes) / config.mesh.link_bytes;
  hop_time_ = ticks(config.mesh.hop_cycles);
  for (unsigned hops = 0; hops <= kMaxHops; ++hops) {
    const uint64_t time = ticks(config.mesh.crossing_cycles + hops * config.mesh.hop_cycles);
    cycles_for_hops_[hops] = (time + (1U << kLogTicksPerCycle) - 1) >> kLogTicksPerCycle;
  }
  // A reply retraces its request.
  for (unsigned from = 0; from < kNodes; ++from) {
    for (unsigned to = 0; to < kNodes; ++to) {
      requests_[from][to] = path_between(from, to, true);
      replies_[from][to] = path_between(from, to, false);
    }
  }
}

void Mesh::reset(LaunchObserver* observer) {
  observer_ = observer;
  if (counters_[Counter::mesh_byte_hops] != 0) {
    for (Calendar& link : links_) link.clear();
  }
  counters_ = {};
  sequence_ = kFirstMeshOrder;
  last_request_ = {};
}

// Only data takes room on a link.
Cycle Mesh::travel(const Path& path, bool carries_data, Cycle departure) {
  ++counters_[Counter::mesh_messages];
  if (!carries_data) return departure + cycles_for_hops_[path.hops];
  counters_[Counter::mesh_byte_hops] += kLineBytes * path.hops;
  const uint64_t start = uint64_t{departure} << kLogTicksPerCycle;
  uint64_t time = start;
  for (unsigned hop = 0; hop < path.hops; ++hop)
    time = links_[path.links[hop]].book(time, line_time_) + hop_time_;
  for (unsigned hop = 0; observer_ != nullptr && hop < path.hops; ++hop)
    observer_->link_used(path.links[hop]);
  const uint64_t waited = time - start - uint64_t{path.hops} * hop_time_;
  return departure + cycles_for_hops_[path.hops] + static_cast<Cycle>(waited >> kLogTicksPerCycle);
}

Cycle Mesh::round_trip_to_dram(const Message& message, unsigned home) {
  constexpr uint64_t kPicosecondsPerMicrosecond = 1'000'000;
  const uint64_t megahertz = config_.clock.minion_mhz;
  const bool write = message.route == Route::dram_write;
  const unsigned memory_shire = kStops + memory_shire_of(message.dram_address);
  const Cycle arrival = travel(requests_[home][memory_shire], write, message.departure);
  const uint64_t done = memory_.transfer(message.dram_address, write,
                                         arrival * kPicosecondsPerMicrosecond / megahertz, counters_);
  if (observer_ != nullptr) observer_->dram_used(dram_channel_of(message.dram_address), write);
  ++counters_[write ? Counter::dram_writes : Counter::dram_reads];
  const uint64_t cycles = (done * megahertz + kPicosecondsPerMicrosecond / 2) / kPicosecondsPerMicrosecond;
  return travel(replies_[memory_shire][home], !write,
                static_cast<Cycle>(std::min<uint64_t>(cycles, kNever - 0x10000)));
}

void Mesh::carry(std::span<Stop, kStops> stops, uint64_t senders, Cycle from) {
  std::array<uint32_t, 65> starts{};
  size_t total = 0;
  for (uint64_t rest = senders; rest != 0; rest &= rest - 1) {
    const std::vector<Message>& outbox = *stops[std::countr_zero(rest)].outbox;
    for (const Message& message : outbox) ++starts[message.created - from + 1];
    total += outbox.size();
  }
  if (total == 0) return;
  for (unsigned cycle = 1; cycle < starts.size(); ++cycle) starts[cycle] += starts[cycle - 1];
  ordered_.resize(total);
  for (uint64_t rest = senders; rest != 0; rest &= rest - 1) {
    const unsigned source = std::countr_zero(rest);
    for (const Message& message : *stops[source].outbox)
      ordered_[starts[message.created - from]++] = {&message, source};
  }

  for (const auto [message, source] : ordered_) {
    const unsigned destination = message->destination;
    Cycle arrival = 0;
    if (message->route == Route::request) {
      // Requests between two shires keep their order, so that a read never overtakes a write.
      Cycle& last = last_request_[source][destination];
      arrival = last =
          std::max(last, travel(requests_[source][destination], message->carries_data, message->departure));
    } else if (message->route == Route::reply) {
      arrival = travel(replies_[source][destination], message->carries_data, message->departure);
    } else {
      arrival = round_trip_to_dram(*message, source);
    }
    if (message->packet == nullptr) continue;
    Stop& stop = stops[destination];
    stop.inbox->push_back({message->packet, arrival, sequence_++});
    stop.first_arrival = std::min(stop.first_arrival, arrival);
  }
  for (uint64_t rest = senders; rest != 0; rest &= rest - 1) stops[std::countr_zero(rest)].outbox->clear();
}

}  // namespace etsim::soc
