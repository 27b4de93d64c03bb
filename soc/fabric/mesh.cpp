#include "soc/fabric/mesh.hpp"

#include <bit>

namespace etsim::soc {
namespace {

constexpr uint32_t kFirstMeshOrder = 2 * kMinionsPerShire;

}  // namespace

Mesh::Mesh(const Config& config, MemoryPort& memory)
    : config_(config),
      lead_(std::min({config.l2.miss_cycles, config.l2.remote_scratchpad_cycles, config.l3.hit_cycles,
                      config.l3.miss_cycles})),
      memory_(memory),
      links_(config),
      network_(config_, links_, [this](Packet& packet, unsigned home, Cycle arrival, Cycle waited) {
        counters_[Counter::mesh_wait_cycles] += waited;
        if (observer_ != nullptr) observer_->mesh_crossed(waited);
        deliver(packet, home, arrival);
      }) {}

void Mesh::reset(LaunchObserver* observer, Ideal ideal) {
  ideal_ = ideal;
  observer_ = observer;
  links_.reset();
  network_.reset();
  counters_ = {};
  dram_accesses_ = {};
  sequence_ = kFirstMeshOrder;
}

void Mesh::count(const Links::Path& path, unsigned data_bytes) {
  ++counters_[Counter::mesh_messages];
  counters_[Counter::mesh_byte_hops] += uint64_t{data_bytes} * path.hops;
  if (observer_ == nullptr || data_bytes == 0) return;
  for (unsigned hop = 0; hop < path.hops; ++hop) observer_->link_used(path.links[hop], data_bytes);
}

void Mesh::deliver(Packet& packet, unsigned shire, Cycle arrival) {
  Stop& stop = stops_[shire];
  stop.inbox->push_back({&packet, arrival, sequence_++});
  stop.first_arrival = std::min(stop.first_arrival, arrival);
}

// Its place in the caller's queue is kept for it, so a reply waits only for room on the links.
Cycle Mesh::carry_reply(const Message& message, unsigned home) {
  const Links::Path& path = links_.back(home, message.destination);
  count(path, message.data_bytes);
  const Cycle unhindered = links_.arrival_unhindered(path, message.departure);
  if (message.data_bytes == 0 || ideal_ == Ideal::mesh) return unhindered;
  Tick time = tick_of(message.departure);
  for (unsigned hop = 0; hop < path.hops; ++hop)
    time = links_.book(path.links[hop], message.lane, message.data_bytes, time) + links_.hop();
  if (observer_ != nullptr) observer_->mesh_crossed(links_.arrival(time) - unhindered);
  return links_.arrival(time);
}

// DRAM has a mesh of its own, which is much wider than the channels.
Cycle Mesh::round_trip_to_dram(const Message& message, unsigned home) {
  constexpr uint64_t kPicosecondsPerMicrosecond = 1'000'000;
  const uint64_t megahertz = config_.clock.minion_mhz;
  const bool write = message.route == Route::dram_write;
  const Links::Path& there = links_.outward(home, Links::memory_node(message.dram_address));
  const Links::Path& back = links_.back(Links::memory_node(message.dram_address), home);
  count(there, write ? kLineBytes : 0);
  count(back, write ? 0 : kLineBytes);
  const Cycle arrival = links_.arrival_unhindered(there, message.departure);
  if (ideal_ == Ideal::dram) return links_.arrival_unhindered(back, arrival);
  const uint64_t done = memory_.transfer(message.dram_address, write,
                                         arrival * kPicosecondsPerMicrosecond / megahertz, counters_);
  ++counters_[write ? Counter::dram_writes : Counter::dram_reads];
  ++dram_accesses_[memory_shire_of(message.dram_address)][write];
  const uint64_t cycles = (done * megahertz + kPicosecondsPerMicrosecond / 2) / kPicosecondsPerMicrosecond;
  if (observer_ != nullptr)
    observer_->dram_used(dram_channel_of(message.dram_address), write, cycles - arrival);
  return links_.arrival_unhindered(back, static_cast<Cycle>(std::min<uint64_t>(cycles, kNever - 0x10000)));
}

void Mesh::carry(const Message& message, unsigned source) {
  const Links::Path& path = links_.outward(source, message.destination);
  switch (message.route) {
    case Route::request:
      count(path, message.data_bytes);
      ++counters_[Counter::mesh_requests];
      if (ideal_ != Ideal::mesh) return network_.send(message, source);
      return deliver(*message.packet, message.destination,
                     links_.arrival_unhindered(path, message.departure));
    case Route::reply:
      if (ideal_ != Ideal::mesh) network_.note_reply(message, source);
      return deliver(*message.packet, message.destination, carry_reply(message, source));
    case Route::signal:
      count(path, 0);
      return deliver(*message.packet, message.destination,
                     links_.arrival_unhindered(path, message.departure));
    case Route::dram_read:
    case Route::dram_write: {
      const Cycle done = round_trip_to_dram(message, source);
      if (message.packet != nullptr) deliver(*message.packet, source, done);
    }
  }
}

void Mesh::put_in_order(uint64_t senders, Cycle from) {
  std::array<uint32_t, 65> starts{};
  size_t total = 0;
  for (uint64_t rest = senders; rest != 0; rest &= rest - 1) {
    const std::vector<Message>& outbox = *stops_[std::countr_zero(rest)].outbox;
    for (const Message& message : outbox) ++starts[message.created - from + 1];
    total += outbox.size();
  }
  ordered_.resize(total);
  if (total == 0) return;
  for (unsigned cycle = 1; cycle < starts.size(); ++cycle) starts[cycle] += starts[cycle - 1];
  for (uint64_t rest = senders; rest != 0; rest &= rest - 1) {
    const unsigned source = std::countr_zero(rest);
    for (const Message& message : *stops_[source].outbox)
      ordered_[starts[message.created - from]++] = {&message, source};
  }
}

// The network keeps step with the messages, so that where a window ends makes no difference.
void Mesh::carry(uint64_t senders, Cycle from, Cycle until) {
  put_in_order(senders, from);
  for (const auto [message, source] : ordered_) {
    network_.run_until(message->created + lead_);
    carry(*message, source);
  }
  network_.run_until(until + lead_);
  for (uint64_t rest = senders; rest != 0; rest &= rest - 1) stops_[std::countr_zero(rest)].outbox->clear();
}

}  // namespace etsim::soc
