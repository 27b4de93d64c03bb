#include "soc/minion/tensor_unit.hpp"

#include <algorithm>

namespace etsim::soc {
namespace {

using isa::Wait;
using tensor::Element;

constexpr unsigned kRowsInFlight = 8;

// A float step takes two registers a row, and reads its line of B unless that is streamed. An int8 step takes
// a row a cycle.
Cycle step_cycles(const tensor::Fma& fma) {
  if (fma.element == Element::int8) return fma.rows + (fma.b_in_ten_b ? 0 : 3);
  return 2 * fma.rows + (fma.b_in_ten_b ? 0 : 1);
}

unsigned slot_of(Wait wait) { return static_cast<unsigned>(wait) - static_cast<unsigned>(Wait::fma); }

}  // namespace

Cycle TensorUnit::done_at(Wait wait) const {
  if (wait <= Wait::load1) return loader_.done_at(static_cast<unsigned>(wait));
  if (wait != Wait::store) return done_at_[slot_of(wait)];
  return unacknowledged_rows_ != 0 ? kNever : std::max(done_at_[slot_of(wait)], acknowledged_at_);
}

Cycle TensorUnit::free_at(isa::Csr csr, uint64_t value) const {
  switch (csr) {
    case isa::kTensorLoad: return loader_.free_at(isa::bit(value, 52));
    case isa::kTensorFma: return done_at(Wait::fma);
    case isa::kTensorQuant: return done_at(Wait::quant);
    // They share a sequencer, which does not wait for a store's acknowledgements.
    default: return std::max(done_at_[slot_of(Wait::store)], done_at(Wait::reduce));
  }
}

bool TensorUnit::start(isa::Csr csr, uint64_t value, Cycle now) {
  switch (csr) {
    case isa::kTensorLoad: {
      const tensor::Load load(value, hart());
      const uint16_t error = load.error(has_scratchpad());
      core_.shire.drop_command(hart(), hart().pc, error);
      if (error == 0) loader_.start(load, now);
      return true;
    }
    case isa::kTensorFma: return start_fma(tensor::Fma(value, hart()), now);
    case isa::kTensorQuant: {
      const tensor::Quant quant(value, hart());
      return quant.is_legal() &&
             (quant.steps == 0 || enqueue(quant, quant.error(has_scratchpad()), true, now));
    }
    case isa::kTensorStore: {
      const tensor::Store store(value, hart());
      return enqueue(store, store.error(has_scratchpad()), !store.from_scratchpad, now);
    }
    default: {
      const tensor::Reduce reduce(value, hart());
      const bool takes_part = reduce.role != tensor::Reduce::Role::none || reduce.malformed;
      return reduce.legal && (!takes_part || enqueue(reduce, reduce.error(), true, now));
    }
  }
}

bool TensorUnit::start_fma(const tensor::Fma& fma, Cycle now) {
  if (!fma.is_legal()) return false;
  const uint16_t error = fma.error(has_scratchpad(), loader_.unpaired_lines());
  if (error != 0) loader_.discard_unpaired();
  return enqueue(fma, error, fma.writes_registers(), now,
                 error == 0 && fma.b_in_ten_b ? &loader_.pair() : nullptr);
}

template <class Command>
bool TensorUnit::enqueue(const Command& command, uint16_t error, bool holds_vector_unit, Cycle now,
                         const TensorLoader::Stream* stream) {
  core_.shire.drop_command(hart(), hart().pc, error);
  if (error != 0) return true;
  queue_.push_back({command, hart().pc, now, holds_vector_unit, stream});
  done_at_[queue_.back().command.index()] = kNever;
  advance(now);
  return true;
}

void TensorUnit::advance(Cycle now) {
  while (!queue_.empty()) {
    Operation& operation = queue_.front();
    if (!operation.begun)
      operation.time = std::max(operation.time + kQueuedOverlap, last_end_) - kQueuedOverlap;
    const auto end =
        std::visit([&](const auto& command) { return run(command, operation, now); }, operation.command);
    operation.begun = true;
    if (!end) break;
    last_end_ = done_at_[operation.command.index()] = std::max(*end, now + 1);
    if (operation.holds_vector_unit) vector_held_until_ = last_end_ + kVectorFreeLate;
    queue_.pop_front();
  }
  const bool held = std::ranges::any_of(queue_, &Operation::holds_vector_unit);
  core_.vector_free_at = held ? kNever : vector_held_until_;
  core_.beware_until(vector_held_until_);
  if (!held) core_.unblock(now + 1);
}

std::optional<Cycle> TensorUnit::run(const tensor::Fma& fma, Operation& operation, Cycle now) {
  const bool integer = fma.element == Element::int8;
  if (!operation.begun) core_.fma_reads_from = operation.time + kFirstOperandRead;

  for (unsigned& step = operation.progress; step < fma.steps; ++step) {
    if (operation.stream != nullptr) {
      const Cycle arrival = operation.stream->arrivals[step];
      if (arrival == kNever) {
        core_.fma_reads_until = operation.time + kFirstOperandRead;
        return std::nullopt;
      }
      operation.time = std::max(operation.time + kStreamLead, arrival + 1) - kStreamLead;
      loader_.consume(operation.time + kStreamLead, now);
    }
    // A sum cannot be added to again until it has come through the multiply-add unit.
    const bool chained = !integer && step + 1 < fma.steps;
    operation.time += std::max(step_cycles(fma), chained ? core_.shire.config.core.float_cycles : 0);
  }
  core_.fma_reads_until = operation.time + kFirstOperandRead;
  static const tensor::TenB kUnused{};
  fma.execute(hart(), storage_, operation.stream != nullptr ? operation.stream->lines : kUnused,
              core_.shire.program->ignores_flags());
  core_.shire.log.counters[fma.counter()] += fma.multiply_adds();
  // int8 steps go in pairs.
  return operation.time +
         (integer ? config().integer_fma_cycles + fma.steps % 2 : config().float_fma_cycles - fma.b_in_ten_b);
}

std::optional<Cycle> TensorUnit::run(const tensor::Quant& quant, Operation& operation, Cycle /*now*/) {
  quant.execute(hart(), storage_.scratchpad);
  return operation.time + config().quant_cycles +
         (quant.steps - 1) * std::max(quant.registers(), config().quant_step_cycles) +
         std::max<Cycle>(quant.registers(), kPipelineCycles);
}

std::optional<Cycle> TensorUnit::run(const tensor::Store& store, Operation& operation, Cycle now) {
  ShireContext& shire = core_.shire;
  const Cycle interval =
      store.row_bytes == kLineBytes ? config().store_line_interval : config().store_part_interval;
  if (!operation.begun) operation.time += config().store_start_cycles;
  for (unsigned& row = operation.progress; row < store.rows; ++row) {
    if (unacknowledged_rows_ == kRowsInFlight) return std::nullopt;
    const uint64_t address = store.address_of(row);
    if (!shire.memory.is_memory(address, shire.id)) {
      shire.command_fault(hart(), operation.pc, address);
      break;
    }
    Packet& packet =
        shire.new_packet(Request::write_around, Client::tensor_store, canonical(address, shire.id));
    packet.bytes = store.read_row(row, hart(), storage_.scratchpad, packet.data);
    operation.time = std::max(operation.time, now + config().store_restart_cycles);
    core_.send(packet, operation.time);
    if (shire.observer != nullptr) {
      shire.observer->stored({operation.pc, hart().id}, line_of(packet.address), packet.bytes,
                             {&packet.data, Copy::in_flight}, now);
    }
    operation.time += interval;
    ++unacknowledged_rows_;
  }
  return operation.time;
}

Packet& TensorUnit::send_message(Client client, unsigned partner, Cycle time) {
  Packet& packet = core_.shire.new_packet(Request::message, client, 0);
  packet.operand = partner;
  core_.send(packet, time + kRequestLead);
  return packet;
}

// The receiver says that it is ready, and the sender then sends a register at a time.
std::optional<Cycle> TensorUnit::run(const tensor::Reduce& reduce, Operation& operation, Cycle now) {
  const Cycle time = std::max(operation.time, now);
  if (reduce.role == tensor::Reduce::Role::receive) {
    if (!operation.begun) {
      const Receiver self{operation.pc, hart().id, reduce.in_tree};
      std::memcpy(&send_message(Client::partner_ready, reduce.partner, time).data, &self, sizeof self);
    }
    return operation.progress == reduce.count ? std::optional(now) : std::nullopt;
  }
  const auto partner = std::ranges::find(ready_partners_, reduce.partner * kHartsPerMinion, &Receiver::hart);
  if (partner == ready_partners_.end()) return std::nullopt;
  ready_partners_.erase(partner);
  for (unsigned index = 0; index < reduce.count; ++index) {
    Packet& packet =
        send_message(Client::partner_data, reduce.partner, time + index * config().message_interval);
    std::memcpy(&packet.data, &hart().f[reduce.register_number(index)], isa::kVectorBytes);
  }
  return time + reduce.count * config().message_interval;
}

// The steps of a tree are told apart, but the card has one flag for all other partners.
void TensorUnit::note_ready(const Receiver& receiver) {
  const auto earlier = std::ranges::find(ready_partners_, false, &Receiver::in_tree);
  if (!receiver.in_tree && earlier != ready_partners_.end())
    core_.shire.log.lost_receiver(receiver.hart, receiver.pc, earlier->hart, hart().id);
  ready_partners_.push_back(receiver);
}

void TensorUnit::receive(const Packet& reply, Cycle now) {
  if (reply.client == Client::tensor_load) {
    loader_.receive(reply, now);
  } else if (reply.client == Client::tensor_store) {
    --unacknowledged_rows_;
    acknowledged_at_ = now + config().store_end_cycles;
  } else if (reply.client == Client::partner_ready) {
    note_ready(reply.data.element<Receiver>(0));
  } else if (!queue_.empty()) {
    // A sender with more registers than the receiver asked for sends the rest into the void.
    Operation& operation = queue_.front();
    const auto* reduce = std::get_if<tensor::Reduce>(&operation.command);
    if (reduce != nullptr && reduce->role == tensor::Reduce::Role::receive &&
        reduce->partner == reply.operand) {
      reduce->receive(operation.progress++, reply.data.element<isa::Vector>(0), hart());
    }
  }
  advance(now);
}

}  // namespace etsim::soc
