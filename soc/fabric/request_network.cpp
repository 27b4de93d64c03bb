#include "soc/fabric/request_network.hpp"

#include <algorithm>

#include "soc/fabric/mesh_map.hpp"
#include "soc/timing/event_queue.hpp"

namespace etsim::soc {
namespace {

constexpr unsigned kLanes = Links::kLanes;

// The buffers are numbered along a request's way, after those of the banks that it starts from.
constexpr unsigned kFirstPort = Links::kStops * kBanks;
constexpr unsigned kFirstLink = kFirstPort + Links::kStops * kLanes;
constexpr unsigned kFirstHome = kFirstLink + mesh_map::kLinks * kLanes;
constexpr unsigned kBuffers = kFirstHome + Links::kStops * kLanes;

constexpr bool is_link(unsigned buffer) { return buffer >= kFirstLink && buffer < kFirstHome; }

}  // namespace

RequestNetwork::RequestNetwork(const Config& config, Links& links, Delivery deliver)
    : config_(config), links_(links), deliver_(std::move(deliver)), buffers_(kBuffers) {}

void RequestNetwork::reset() {
  now_ = events_ = 0;
  unused_ = kNone;
  requests_.clear();
  for (std::vector<Event>& slot : wheel_) slot.clear();
  for (unsigned number = 0; number < kBuffers; ++number) {
    buffers_[number] = {};
    buffers_[number].room = number < kFirstLink   ? config_.buffers.port_entries
                            : number < kFirstHome ? config_.buffers.link_entries
                                                  : config_.buffers.port_entries + config_.l3.queue_entries;
  }
}

void RequestNetwork::send(const Message& request, unsigned source) {
  if (unused_ == kNone) {
    unused_ = requests_.size();
    requests_.emplace_back().next = kNone;
  }
  const uint32_t number = std::exchange(unused_, requests_[unused_].next);
  requests_[number] = {.packet = request.packet,
                       .path = &links_.outward(source, request.destination),
                       .ready = tick_of(request.departure),
                       .departure = request.departure,
                       .next = kNone,
                       .source = static_cast<uint8_t>(source),
                       .home = request.destination,
                       .lane = request.lane,
                       .data_bytes = request.data_bytes,
                       .moves = 0};
  require_not_past(request.departure, now_);
  push(source * kBanks + request.source_bank, number);
}

void RequestNetwork::note_reply(const Message& reply, unsigned home) {
  require_not_past(reply.departure, now_);
  schedule(kFirstHome + home * kLanes + reply.lane, reply.departure);
}

Cycle RequestNetwork::next_time() const {
  if (events_ == 0) return kNever;
  Cycle time = now_;
  while (wheel_[time % kSlots].empty()) ++time;
  return time;
}

void RequestNetwork::schedule(unsigned buffer, Cycle time) {
  time = std::max(time, now_);
  wheel_[time % kSlots].push_back({time, static_cast<uint16_t>(buffer)});
  ++events_;
}

void RequestNetwork::run_events(Cycle end) {
  for (; now_ < end && events_ != 0; ++now_) {
    std::vector<Event>& slot = wheel_[now_ % kSlots];
    size_t kept = 0;  // for a later turn of the wheel
    for (size_t next = 0; next != slot.size();) {
      const Event event = slot[next++];
      if (event.time != now_) {
        slot[kept++] = event;
        continue;
      }
      --events_;
      event.buffer >= kFirstHome ? make_room(event.buffer) : offer_head(event.buffer);
    }
    slot.resize(kept);
  }
}

void RequestNetwork::push(unsigned buffer, uint32_t request) {
  Buffer& to = buffers_[buffer];
  requests_[request].next = kNone;
  if (to.head == kNone) {
    to.head = request;
    schedule(buffer, requests_[request].ready >> kLogTicksPerCycle);
  } else {
    requests_[to.tail].next = request;
  }
  to.tail = request;
}

void RequestNetwork::offer_head(unsigned from) {
  const Request& request = requests_[buffers_[from].head];
  const unsigned to = request.lane + (request.moves == 0 ? kFirstPort + request.source * kLanes
                                      : request.moves <= request.path->hops
                                          ? kFirstLink + request.path->links[request.moves - 1] * kLanes
                                          : kFirstHome + request.home * kLanes);
  if (buffers_[to].room == 0) return buffers_[to].held_up.push_back(from);
  move_head(from, to);
}

void RequestNetwork::move_head(unsigned from, unsigned to) {
  Buffer& source = buffers_[from];
  Buffer& target = buffers_[to];
  const uint32_t number = source.head;
  Request& request = requests_[number];
  source.head = request.next;
  if (source.head != kNone) schedule(from, requests_[source.head].ready >> kLogTicksPerCycle);

  Tick start = std::max({request.ready, tick_of(now_), target.input_free_at});
  if (is_link(to) && request.data_bytes != 0)
    start = links_.book((to - kFirstLink) / kLanes, request.lane, request.data_bytes, start);
  target.input_free_at = start + links_.mesh_cycle();
  --target.room;
  if (to < kFirstHome) {
    request.ready = start + (is_link(to) ? links_.hop() : 0);
    ++request.moves;
    push(to, number);
  } else {
    const Cycle arrival = links_.arrival(start);
    deliver_(*request.packet, request.home, arrival,
             arrival - links_.arrival_unhindered(*request.path, request.departure));
    request.next = std::exchange(unused_, number);
  }
  if (from >= kFirstPort) make_room(from);
}

// A shire's ports take their inputs in turn. On a link the oldest request goes first, since flows that share
// one get equal parts of it on a card.
void RequestNetwork::make_room(unsigned buffer) {
  auto& held_up = buffers_[buffer].held_up;
  ++buffers_[buffer].room;
  if (held_up.empty()) return;
  const auto departure = [&](unsigned from) { return requests_[buffers_[from].head].departure; };
  const auto chosen = is_link(buffer) ? std::ranges::min_element(held_up, {}, departure) : held_up.begin();
  const unsigned from = *chosen;
  held_up.erase(chosen);
  move_head(from, buffer);
}

}  // namespace etsim::soc
