#include "soc/shire/shire.hpp"

#include "soc/shire/serve.hpp"

namespace etsim::soc {
namespace {

// The pairs of a neighbourhood's minions that have a wire of their own.
bool directly_linked(unsigned a, unsigned b) {
  const unsigned higher = std::max(a, b);
  return a / kMinionsPerNeighbourhood == b / kMinionsPerNeighbourhood &&
         (higher & (higher - 1)) == std::min(a, b);
}

}  // namespace

Shire::Shire(const Config& config, const AddressSpace& memory, unsigned id)
    : context_(config, memory, id),
      ports_(context_),
      timing_(config.l2),
      l2_(ports_, timing_),
      home_(ports_, timing_) {
  ports_.instruction_caches.reserve(kNeighbourhoods);
  for (unsigned number = 0; number < kMinionsPerShire; ++number) {
    const unsigned neighbourhood = number / kMinionsPerNeighbourhood;
    if (number % kMinionsPerNeighbourhood == 0)
      ports_.instruction_caches.emplace_back(context_, neighbourhood);
    ports_.minions[number] = context_.arena.make<Minion>(
        context_, ports_.instruction_caches.back(), number,
        std::span(ports_.minions)
            .subspan(neighbourhood * kMinionsPerNeighbourhood, kMinionsPerNeighbourhood));
  }
}

void Shire::begin_launch(const Launch& launch, const isa::Program& program, uint64_t cycles_before_launch) {
  context_.program = &program;
  context_.cycles_before_launch = cycles_before_launch;
  context_.last_return = context_.barriers_free_at = 0;
  context_.barriers = {};
  context_.log = {};
  context_.queue = {};
  context_.packets.release_all();
  context_.ideal = launch.repeats_with.value_or(Ideal::nothing);
  timing_.reset(context_.observer, context_.ideal == Ideal::banks);
  l2_.reset();
  home_.reset();
  request_path_free_at_ = {};
  cooperating_.clear();
  inbox_.clear();
  ports_.outbox.clear();
  for (InstructionCache& cache : ports_.instruction_caches) cache.reset();
  for (Calendar& path : ports_.response_paths) path.clear();

  const uint32_t started_before = started_;
  started_ = launched_minions(launch.shire_mask, launch.minion_mask, context_.id);
  for (unsigned number = 0; number < kMinionsPerShire; ++number) {
    Minion& minion = *ports_.minions[number];
    if (isa::bit(started_before, number)) minion.reset();
    if (isa::bit(started_, number)) minion.start(launch);
    ports_.wake_at[number] = minion.next_time();
  }
  next_time_ = started_ != 0 ? 0 : kNever;
}

void Shire::add_to(LaunchResult& result) {
  context_.log.add_to(result);
  for_each_minion([&](Minion& minion) {
    result.counters[Counter::l1_misses] += minion.l1_misses();
    for (const Hart& hart : minion.harts())
      result.most_instructions = std::max(result.most_instructions, hart.retired);
  });
  for (const InstructionCache& cache : ports_.instruction_caches)
    result.counters[Counter::l0_fetches] += cache.fetches();
}

void Shire::run(Cycle window_start, Cycle window_end, unsigned turn) {
  for (const Arrival& arrival : inbox_) prefetch_bytes(arrival.packet);
  for (const Arrival& arrival : inbox_) {
    arrival.packet->time = arrival.time;
    arrival.packet->order = arrival.order;
    context_.queue.push(*arrival.packet);
  }
  inbox_.clear();
  run_minions(window_start, window_end, turn);

  const Cycle lead = cache_lead(context_.config);
  context_.queue.preview(window_end + lead, [this](const Packet& packet) { prefetch_for(packet); });
  context_.queue.drain(window_end + lead, [this](Packet& packet) { handle(packet); });
  if (context_.packets.overdrawn()) [[unlikely]] {
    const Hart& first = ports_.minions[std::countr_zero(started_) % kMinionsPerShire]->harts().front();
    context_.log.too_many_requests(first.state, PacketPool::kMostInFlight);
  }
  const Cycle next_packet = context_.queue.next_time();
  next_time_ =
      std::min(std::ranges::min(ports_.wake_at), next_packet == kNever ? kNever : next_packet - lead);
}

// The four minions of an L0 take turns at going first, since the first has its pick of the fetch slots.
void Shire::run_minions(Cycle window_start, Cycle window_end, unsigned turn) {
  std::array<Cycle, kMinionsPerShire>& wake_at = ports_.wake_at;
  bool any_at_barrier = false;
  std::array<uint8_t, kMinionsPerShire> due;
  unsigned count = 0;
  for (unsigned position = 0; position < kMinionsPerShire; ++position) {
    due[count] = (position & ~(kMinionsPerL0 - 1)) | (position + turn) % kMinionsPerL0;
    count += wake_at[due[count]] < window_end;
  }
  for (unsigned position = 0; position < count; ++position) {
    if (position + 2 < count) ports_.minions[due[position + 2]]->prefetch_control();
    if (position + 1 < count) ports_.minions[due[position + 1]]->prefetch_data();
    const unsigned number = due[position];
    Minion& minion = *ports_.minions[number];
    minion.run(window_start, window_end, false);
    wake_at[number] = minion.next_time();
    any_at_barrier |= wake_at[number] < window_end;
  }
  while (any_at_barrier) {
    const unsigned first = std::ranges::min_element(wake_at) - wake_at.begin();
    if (wake_at[first] >= window_end) return;
    ports_.minions[first]->run(window_start, window_end, true);
    wake_at[first] = ports_.minions[first]->next_time();
  }
}

// Simulated misses are the host's misses too, and a window's worth of them can overlap.
inline void Shire::prefetch_for(const Packet& packet) {
  if (packet.stage == Stage::at_home || packet.stage == Stage::from_dram) {
    if (!context_.memory.in_dram(packet.address)) return;
    home_.prefetch_tags(packet.address);
    prefetch_bytes(&context_.memory.line_unnoted(packet.address));
    prefetch_bytes(&packet.data);
  } else if (packet.stage == Stage::returned) {
    l2_.prefetch_victim(packet.address);
    prefetch_bytes(&packet.data);
  } else {
    l2_.prefetch(packet.address);
  }
}

void Shire::handle(Packet& packet) {
  const Cycle now = packet.time;
  const Config& config = context_.config;
  const bool for_registers =
      packet.request == Request::read_register || packet.request == Request::write_register;
  switch (packet.stage) {
    case Stage::leaving: {
      if (packet.request == Request::message) return send_message(packet, now);
      if (context_.has_flat_memory()) return route_request(packet, now);
      Cycle& free_at = request_path_free_at_[packet.minion / kMinionsPerNeighbourhood];
      packet.time = std::max(now, free_at);
      free_at = packet.time + (changes_memory(packet.request) && packet.bytes == kWholeLine ? 2 : 1);
      if (packet.time == now) return route_request(packet, now);
      packet.stage = Stage::at_bank;
      return context_.queue.push(packet);
    }
    case Stage::at_bank: return route_request(packet, now);
    case Stage::at_home:
      if (packet.request == Request::message) {
        deliver_message(packet, now + config.l2.read_buffer_cycles + config.neighbourhood.response_cycles);
        packet.client = Client::nobody;
      } else if (for_registers) {
        if (!access_register(packet, now,
                             now + config.l2.read_buffer_cycles + config.neighbourhood.response_cycles))
          return;
      } else {
        if (in_scratchpad(packet.address) && changes_memory(packet.request))
          l2_.forget_buffered(packet.address);
        return home_.request(packet, now);
      }
      return ports_.signal(packet, Stage::returned, packet.shire, now,
                           now + config.l2.remote_scratchpad_cycles);
    case Stage::from_dram: return home_.from_dram(packet, now);
    case Stage::returned:
      if (!for_registers && packet.request != Request::message) return l2_.returned(packet, now);
      return ports_.reply(packet, packet.level, now + config.l2.read_buffer_cycles);
    case Stage::retrying: return l2_.retry(packet, now);
  }
}

void Shire::route_request(Packet& packet, Cycle now) {
  const Config& config = context_.config;
  if (in_esrs(packet.address)) {
    const unsigned owner = find_register(packet.address, context_.id)->shire;
    if (owner != context_.id)
      return ports_.signal(packet, Stage::at_home, owner, now, now + config.l2.remote_scratchpad_cycles);
    const Cycle done = now + config.neighbourhood.register_cycles;
    if (access_register(packet, now, done)) ports_.deliver(packet, done);
    return;
  }
  Packet* request = packet.sharers != 0 ? gather_cooperating(packet) : &packet;
  if (request == nullptr) return;
  const bool is_ideal =
      context_.ideal == Ideal::atomics && packet.request == Request::atomic && packet.level > Level::l2;
  if (context_.has_flat_memory() || is_ideal) return serve_flat(*request, now);
  if (request->request == Request::flush_l3_slice) return home_.clean_slice(*request, kEveryBank, false, now);
  l2_.request(*request, now);
}

// Equal requests of a cooperative load wait for each other, and go on as one.
Packet* Shire::gather_cooperating(Packet& packet) {
  const auto members_of = [](const Packet* member) {
    uint32_t members = 0;
    for (; member != nullptr; member = member->followers) members |= 1U << member->minion;
    return members;
  };
  const auto group = std::ranges::find_if(cooperating_, [&](const Packet* first) {
    return first->address == packet.address && first->sharers == packet.sharers &&
           !isa::bit(members_of(first), packet.minion);
  });
  if (group != cooperating_.end()) {
    packet.followers = *group;
    cooperating_.erase(group);
  }
  if (members_of(&packet) == packet.sharers) return &packet;
  cooperating_.push_back(&packet);
  return nullptr;
}

void Shire::serve_flat(Packet& packet, Cycle now) {
  const Config& config = context_.config;
  const bool moves_data = packet.request <= Request::atomic || packet.request == Request::copy_to_scratchpad;
  if (moves_data) apply_at_home(context_, packet, now);
  if (packet.request == Request::copy_to_scratchpad) copy_to_scratchpad(context_, packet);
  if (packet.client == Client::nobody) return context_.packets.release(packet);
  ports_.finish(packet, now - config.neighbourhood.request_cycles + config.memory.flat_cycles);
}

// Credits reach their harts at `time`. False if the answer comes later.
bool Shire::access_register(Packet& packet, Cycle now, Cycle time) {
  const ShireRegister target = *find_register(packet.address, packet.shire);
  const bool writes = packet.request == Request::write_register;
  const unsigned banks = target.number == ShireRegister::kAllBanks ? kEveryBank : 1U << target.number;
  uint64_t value = 0;
  switch (target.kind) {
    case ShireRegister::barrier: {
      uint8_t& count = context_.barriers.counts[target.number];
      value = writes ? std::exchange(count, packet.operand) : count;
      break;
    }
    case ShireRegister::credit:
      for (uint32_t minions = writes ? packet.operand & started_ : 0; minions != 0; minions &= minions - 1) {
        Packet& credit = context_.new_packet(Request::write_register, Client::credit, packet.address);
        credit.minion = std::countr_zero(minions);
        credit.tag = target.number;
        ports_.deliver(credit, time);
      }
      break;
    case ShireRegister::code_prefetch:
      for (unsigned number = 0; number < kNeighbourhoods && writes; ++number) {
        if (!isa::bit(packet.operand, 48 + number)) continue;
        ports_.instruction_caches[number].prefetch(line_of(isa::bits(packet.operand, 47, 0)),
                                                   isa::bits(packet.operand, 5, 0) + 1, now);
      }
      value = std::ranges::none_of(ports_.instruction_caches, &InstructionCache::prefetches);
      break;
    case ShireRegister::bank_drain:
      if (writes && ShireRegister::asks_to_drain(packet.operand))
        l2_.command(BankCommand::drain, banks, nullptr, now);
      value = l2_.is_draining() ? 0 : ShireRegister::kBankIsIdle;
      break;
    case ShireRegister::bank_counter:
      value = packet.operand == kSampledCycles ? context_.cycles_before_launch + now
                                               : l2_.accesses(target.number)[packet.operand - kSampledReads];
      break;
    case ShireRegister::bank_command: {
      const auto command = static_cast<BankCommand>(packet.operand);
      packet.data = {};
      if (command == BankCommand::flush_l3 || command == BankCommand::evict_l3) {
        home_.clean_slice(packet, banks, command == BankCommand::evict_l3, now);
      } else {
        l2_.command(command, banks, &packet, now);
      }
      return false;
    }
  }
  std::memcpy(packet.data.at(packet.address), &value, sizeof value);
  return true;
}

void Shire::send_message(Packet& packet, Cycle now) {
  const Config& config = context_.config;
  const Config::Neighbourhood& latency = config.neighbourhood;
  const unsigned shire = packet.operand / kMinionsPerShire;
  const Cycle sent = now - cache_lead(config);
  if (shire != context_.id && shire <= kMasterShire) {
    const Cycle at_destination = config.l2.read_buffer_cycles + latency.response_cycles;
    const Cycle departure = std::max(sent + latency.remote_message_cycles, at_destination) - at_destination;
    return ports_.signal(packet, Stage::at_home, shire, now,
                         std::max(departure, now + config.l2.miss_cycles));
  }
  if (shire == context_.id) {
    const bool direct = directly_linked(packet.minion, packet.operand % kMinionsPerShire);
    deliver_message(packet, sent + (direct ? latency.neighbour_message_cycles : latency.message_cycles));
  }
  context_.packets.release(packet);
}

void Shire::deliver_message(const Packet& packet, Cycle time) {
  const unsigned minion = packet.operand % kMinionsPerShire;
  if (!isa::bit(started_, minion)) return;
  Packet& copy = context_.new_packet(Request::message, packet.client, 0);
  copy.minion = minion;
  copy.operand = packet.shire * kMinionsPerShire + packet.minion;
  copy.data = packet.data;
  ports_.deliver(copy, time);
}

void Shire::evict_caches(const L2Cache::DirtyVisitor& visit) {
  for_each_minion([&](Minion& minion) {
    L1Cache& cache = minion.cache();
    for (unsigned index = 0; index < cache.sets(); ++index) {
      // A line whose fill a failed launch cut short holds nothing yet.
      for (unsigned ways = cache.set(index).dirty; ways != 0; ways &= ways - 1) {
        const unsigned way = std::countr_zero(ways);
        if (minion.is_filling(index, way)) continue;
        const uint64_t line = canonical(cache.set(index).lines[way], context_.id);
        in_scratchpad(line) ? visit(line, cache.data(index, way), Copy::l1, kWholeLine)
                            : l2_.absorb(line, cache.data(index, way), visit);
      }
    }
  });
  l2_.empty(visit);
}

}  // namespace etsim::soc
