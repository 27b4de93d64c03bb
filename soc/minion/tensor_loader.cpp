#include "soc/minion/tensor_loader.hpp"

namespace etsim::soc {
namespace {

using tensor::Transform;

constexpr uint8_t kStreamTag = 0x80;

// Transforms work through a small buffer: a batch of lines, and a pause before the next.
struct Pace {
  unsigned batch;  // 0 for none
  Cycle pause;
  Cycle ending;  // from the last line to the end of the wait
  Cycle ending_per_line;
};

Pace pace_of(Transform transform) {
  switch (transform) {
    case Transform::interleave8: return {4, 12, 10, 0};
    case Transform::interleave16: return {2, 12, 10, 0};
    case Transform::transpose8: return {4, 5, 14, 8};
    case Transform::transpose16: return {4, 8, 14, 8};
    case Transform::transpose32: return {2, 8, 14, 8};
    default: return {0, 0, 6, 0};
  }
}

uint32_t cooperating_minions(uint32_t coop) {
  uint32_t minions = 0;
  for (unsigned n = 0; n < 4; ++n) {
    if (isa::bit(coop, 16 + n)) minions |= isa::bits(coop, 15, 8) << n * kMinionsPerNeighbourhood;
  }
  return minions;
}

}  // namespace

Cycle TensorLoader::free_at(bool ten_b) const {
  if (ten_b && unpaired_) return 0;  // the new load replaces it
  const Engine& engine = ten_b ? to_stream_ : to_scratchpad_;
  if (engine.next_source < engine.sources) return kNever;
  if (ten_b) return engine.next_request;
  const Started& oldest = started_[(loads_started_ + 1) % started_.size()];
  return oldest.pending != 0 ? kNever : std::max(engine.next_request, oldest.free_at);
}

Cycle TensorLoader::done_at(unsigned id) const {
  const Engine& engine = to_scratchpad_;
  const bool requesting = engine.next_source < engine.sources && engine.load.id == id;
  return requesting || pending_[id] != 0 ? kNever : done_at_[id];
}

void TensorLoader::start(const tensor::Load& load, Cycle now) {
  const isa::HartState& hart = core_.harts[0].state;
  Engine& engine = load.to_ten_b ? to_stream_ : to_scratchpad_;
  if (load.to_ten_b) {
    discard_unpaired();
    Stream& stream = streams_[stream_];
    stream.count = load.lines;
    stream.arrivals.fill(kNever);
    ++stream.generation;
    unpaired_ = true;
  } else {
    if (load.row_mask == 0) return;
    started_[++loads_started_ % started_.size()] = {load};
  }
  engine.load = load;
  engine.pc = hart.pc;
  engine.sharers = load.cooperative ? cooperating_minions(hart.tensor_coop) | 1U << core_.minion : 0;
  engine.next_source = 0;
  engine.sources = load.sources();
  engine.next_request = std::max(engine.next_request, now + core_.shire.config.tensor.load_start_cycles);
  pump(engine, now);
}

void TensorLoader::pump(Engine& engine, Cycle now) {
  const unsigned batch = pace_of(engine.load.transform).batch;
  if (batch != 0 && engine.in_flight != 0) return;
  const unsigned limit = batch != 0 ? batch : core_.shire.config.l1.tensor_lines;
  for (; engine.next_source < engine.sources; ++engine.next_source) {
    if (!engine.load.needs(engine.next_source)) {
      ++engine.next_request;
      continue;
    }
    if (engine.in_flight >= limit || !request(engine, now)) return;
  }
}

bool TensorLoader::request(Engine& engine, Cycle now) {
  const tensor::Load& load = engine.load;
  ShireContext& shire = core_.shire;
  Cycle time = std::max(engine.next_request, now + kRequestLead);
  if (load.to_ten_b) {
    if (stream_requests_ >= stream_consumed_ + kStreamCredits) return false;
    time = std::max(time, credit_at_[stream_requests_++ % kStreamCredits]);
  }
  Stream& stream = streams_[unpaired_ ? stream_ : stream_ ^ 1];
  const uint64_t address = load.address_of(engine.next_source);
  if (!shire.memory.is_memory(address, shire.id)) {
    shire.command_fault(core_.harts[0].state, engine.pc, address);
    if (load.to_ten_b) {
      stream.arrivals[engine.next_source] = time;  // the FMA goes on with what the buffer holds
    } else {
      engine.sources = 0;
    }
    return true;
  }
  Packet& packet = shire.new_packet(Request::read, Client::tensor_load, canonical(address, shire.id));
  packet.sharers = engine.sharers;
  packet.site = ShireContext::pack_site(engine.pc, 0);
  packet.tag = engine.next_source | (load.to_ten_b ? kStreamTag : 0);
  packet.operand = load.to_ten_b ? 2 * stream.generation + (&stream - streams_.data()) : loads_started_;
  core_.send(packet, time);
  engine.next_request = time + shire.config.tensor.load_interval;
  ++engine.in_flight;
  if (!load.to_ten_b) {
    ++pending_[load.id];
    ++started_[loads_started_ % started_.size()].pending;
  }
  return true;
}

void TensorLoader::receive(const Packet& reply, Cycle now) {
  const unsigned source = reply.tag & ~kStreamTag;
  Engine& engine = (reply.tag & kStreamTag) != 0 ? to_stream_ : to_scratchpad_;
  --engine.in_flight;
  if (const ShireContext& shire = core_.shire; shire.observer != nullptr) {
    shire.observer->loaded(shire.site_of(reply), reply.address, kWholeLine, {&reply.data, Copy::in_flight},
                           now);
  }
  if (&engine == &to_stream_) {
    Stream& stream = streams_[reply.operand % 2];
    if (stream.generation == reply.operand / 2) {
      stream.lines[source] = reply.data;
      stream.arrivals[source] = now;
    }
  } else {
    Started& started = started_[reply.operand % started_.size()];
    --started.pending;
    started.free_at = now + kSchedulerLag;
    const tensor::Load& load = started.load;
    const Pace pace = pace_of(load.transform);
    load.place(source, reply.data, scratchpad_);
    --pending_[load.id];
    done_at_[load.id] = now + pace.ending + pace.ending_per_line * load.lines;
    if (pace.batch != 0) engine.next_request = std::max(engine.next_request, now + pace.pause);
  }
  pump(engine, now);
}

const TensorLoader::Stream& TensorLoader::pair() {
  unpaired_ = false;
  stream_ ^= 1;
  return streams_[stream_ ^ 1];
}

void TensorLoader::discard_unpaired() {
  if (!std::exchange(unpaired_, false)) return;
  stream_requests_ -= to_stream_.next_source;
  to_stream_.next_source = to_stream_.sources = 0;
}

void TensorLoader::consume(Cycle time, Cycle now) {
  credit_at_[stream_consumed_++ % kStreamCredits] = time;
  pump(to_stream_, now);
}

}  // namespace etsim::soc
